package runner_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

// certificate writes the one that Go's own test servers have, which is good for 127.0.0.1.
func certificate(t *testing.T) (cert, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	cert, key = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	require.NoError(t, os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return cert, key
}

func TestClusterWorksWithTheExampleAccountsOverTLS(t *testing.T) {
	t.Parallel()
	accounts, err := os.ReadFile("../../../examples/cluster/accounts.conf")
	require.NoError(t, err)
	cert, key := certificate(t)
	site := newSite(t, http.NotFound)
	f := newFleet(t, Play{"work": {fetch(site.URL), Call("exec", shell("touch made")), Say("Done.")}},
		"SERVER_PASSWORD: s3rver\nWORKER_PASSWORD: w0rker", string(accounts), fmt.Sprintf("tls { cert_file: %q, key_file: %q }", cert, key))
	as := func(user, ca string) *member {
		m := f.member(user[:6])
		m.options.Cluster.URL, m.options.Cluster.CA = strings.Replace(m.link.URL(), "nats://", "tls://"+user+"@", 1), ca
		m.options.Cluster.Monitors = []string{f.nats.Monitor()}
		return m
	}
	for want, m := range map[string]*member{"refused the credentials": as("server:wr0ng", cert), "no TLS connection": as("server:wr0ng", ""), "cannot be used": as("server:wr0ng", key)} {
		_, err := app.Open(m.options)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, fault.From(err).Text(), "wr0ng")
		assert.False(t, app.InCluster(m.options))
	}

	s, w := as("server:s3rver", cert).serving(), as("worker:w0rker", cert).working(host.Duty{})
	assert.True(t, s.told("durability_at_risk"), "it does not sync each write")
	id := s.hosted(s.host, runner.Request{
		Engagement: fmt.Sprintf("objective: Test.\nbudget: {requests: 50}\nscope: {allow: [%q], rate: 10/s}\n", site.address()) + oneStep,
		Choices:    runner.Choices{Secrets: s.supplying("TOKEN").Secrets},
	})
	assert.Equal(t, "Done.", s.atRest(id).Result)
	assert.Len(t, site.opened, 1)
	removal, err := s.Remove(t.Context(), id, "")
	require.NoError(t, err)
	assert.Positive(t, removal.Erased.Objects)
	w.stop()
	assert.Empty(t, w.warnings)
}

func TestClusterThatSyncsGetsNoWarning(t *testing.T) {
	t.Parallel()
	f := newFleet(t, Play{}, "jetstream { sync_interval: always }")
	assert.True(t, f.server("blind").told("durability_unknown"))
	s := f.member("s")
	s.options.Cluster.Monitors = []string{f.nats.Monitor()}
	assert.Empty(t, s.serving().warnings)
}
