package runner_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
)

// authority is "openssl ts" on loopback.
type authority struct {
	url, certificate string
	hangs            atomic.Bool
}

func newAuthority(t *testing.T, key ...string) *authority {
	dir := t.TempDir()
	openssl := func(input io.Reader, args ...string) []byte {
		cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "openssl", args...)
		cmd.Dir, cmd.Stdin = dir, input
		out, err := cmd.Output()
		assert.NoError(t, err)
		return out
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tsa.cnf"), []byte("[tsa]\ndefault_tsa = one\n[one]\nserial = serial\nsigner_cert = tsa.pem\nsigner_key = key.pem\n"+
		"signer_digest = sha256\ndefault_policy = 1.2.3.4\ndigests = sha256\n[req]\ndistinguished_name = one\n"), 0o600))
	openssl(nil, append([]string{"req", "-config", "tsa.cnf", "-x509", "-nodes", "-keyout", "key.pem", "-out", "tsa.pem", "-subj", "/CN=Test authority", "-days", "9000",
		"-addext", "extendedKeyUsage=critical,timeStamping", "-newkey"}, key...)...)
	a := &authority{certificate: filepath.Join(dir, "tsa.pem")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.hangs.Load() {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		_, _ = w.Write(openssl(r.Body, "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "/dev/stdin"))
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func (r *rig) stampedBy(a *authority) *rig {
	r.close()
	r.write(filepath.Join(r.dir, "config.yaml"), fmt.Sprintf("time_stamps: {url: %q, trust: %q}\n", a.url, a.certificate))
	return r.open()
}

func TestEachSealIsStampedAndAMissedStampCanBeAdded(t *testing.T) {
	t.Parallel()
	tsa, other := newAuthority(t, "rsa:2048"), newAuthority(t, "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
	r := newRig(t).agent("bare").inProcess(finder.Reply).stampedBy(tsa)
	id := r.run("find", "bare").ID
	verified := func(stamps int) (v *audit.Verification) {
		require.Eventually(t, func() bool {
			v, _ = audit.Verify(t.Context(), r.Record(id))
			return v != nil && len(v.Stamps) == stamps
		}, time.Minute, 10*time.Millisecond)
		require.Empty(t, v.Damage)
		return v
	}
	v := verified(1)
	assert.Equal(t, []any{"CN=Test authority", false, false}, []any{v.Stamps[0].Authority, v.Unstamped, v.Open})
	assert.NoError(t, v.PinAuthority(tsa.certificate))
	assert.Equal(t, "stamp_untrusted", fault.Code(v.PinAuthority(other.certificate)))

	tsa.hangs.Store(true)
	require.NoError(t, failure(r.Triage(id, "").Judge(t.Context(), []string{"1"}, "confirmed", "")))
	r.open()
	assert.Equal(t, []any{1, true}, []any{r.warned("stamp_failed"), verified(1).Unstamped})
	tsa.hangs.Store(false)
	for range 2 {
		require.NoError(t, r.Stamp(t.Context(), id))
	}
	assert.False(t, verified(2).Unstamped)
	r.sound(id)
}
