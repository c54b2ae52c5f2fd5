package tool

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
)

func heldAsAWrite(name string, arguments map[string]string) bool {
	encoded, _ := json.Marshal(arguments)
	_, held := NeedsApproval([]event.ApprovalRule{{Tool: "*", HTTP: event.HTTPWrite}}, name, string(encoded))
	return held
}

// The real curl is the judge: a command is held if, and only if, the server gets more than a read from it.
func TestTheWritesOfCurlAreHeld(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	var asked, written atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if asked.Store(true); len(body) > 0 || !slices.Contains([]string{"GET", "HEAD", "OPTIONS"}, r.Method) {
			written.Store(true)
		}
	}))
	defer site.Close()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), []byte("data = a\n"), 0o600))

	writes := 0
	for _, script := range []string{
		`curl $U`, `curl -sS -D - $U`, `curl -fsSL -o -d $U`, `curl -I $U`, `curl -sX OPTIONS $U`, `curl --request GET $U`,
		`curl -G --data-urlencode 'q=a b' $U`, `curl -sGd q=a $U`, `curl -H 'X-Test: -d' -Aod $U`, `curl --dump-header - --fail $U`,
		`curl -s $U | tr -d '\r' | cut -d: -f2 | grep -F x`, `echo "it's curl that asks"; curl $U`, `sh -c "curl -s $U | cut -d: -f1"`,

		`curl -X POST $U`, `curl -sX POST $U`, `curl -sXPUT $U`, `curl --request DELETE $U`, `curl $U -d a=b`, `curl -sd@file $U`,
		`curl --data-raw a $U`, `curl --data a $U`, `curl --data-binary @file $U`, `curl -F a=b $U`, `curl --form-string a=b $U`, `curl -T file $U/`,
		`curl --upload-file file $U/`, `curl -K file $U`, `curl -G -X POST -d a $U`, `curl -X GET -d a $U`, `curl -G -d a $U --next -d a $U`,
		`curl "$U/?a=1&b=2;c" -d a`, "curl \\\n  -s \\\n  -d a $U", `c\url '-'"d" a $U`, `cd . && env A=b curl -d a $U`, `echo $U | xargs curl -d a`,
		`for m in GET PUT; do curl -X "$m" $U; done`, `a=$(curl -d a $U)`, `echo "$(curl -d a $U)"`, `f() { curl -d a "$1"; }; f $U`,
		`sh -c 'curl -d a $U'`, `sh -c "sh -c 'curl -d a $U'"`, `eval "curl -d a $U"`, "sh <<'END'\ncurl -d a $U\nEND", "curl -d a $U\nif",
	} {
		asked.Store(false)
		written.Store(false)
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "U=" + site.URL}
		out, _ := cmd.CombinedOutput()
		require.True(t, asked.Load(), "%s: %s", script, out)
		assert.Equal(t, written.Load(), heldAsAWrite(Exec, map[string]string{"command": script}), script)
		if written.Load() {
			writes++
		}
	}
	assert.Equal(t, 31, writes)
}

func TestWhatElseIsAWrite(t *testing.T) {
	for script, want := range map[string]bool{
		`/usr/bin/curl --json {} U`: true, `curl --expand-data {{a}} U`: true, `curl --upload f U`: true, `curl -X`: true,
		`wget -qO- U`: false, `wget -nd -r -e robots=off U`: false, `wget --method=HEAD U`: false, `wget -d -T 5 U`: false,
		`wget --post-data=a U`: true, `wget --post-f file U`: true, `wget --method DELETE U`: true, `wget -qe post_data=a U`: true,
		`ls -d -X`: false, `python3 -c 'print("curl (")'`: false, `python3 -c 'system("x"); os.system( "curl -d a U")'`: true,
		"curl U; " + strings.Repeat("(", maxScript):   true,
		"curl U; " + strings.Repeat("(", maxScript-8): true,
	} {
		assert.Equal(t, want, heldAsAWrite(Exec, map[string]string{"command": script}), "%.60s", script)
	}
	assert.False(t, heldAsAWrite(WebFetch, map[string]string{"url": "U"}))
	assert.False(t, heldAsAWrite(WebFetch, map[string]string{"method": "head"}))
	assert.True(t, heldAsAWrite(WebFetch, map[string]string{"Method": "post"}))
	assert.True(t, heldAsAWrite(WebFetch, map[string]string{"body": "a=b"}))
	assert.False(t, heldAsAWrite("write_file", map[string]string{"command": "curl -d a U", "body": "a"}))
}
