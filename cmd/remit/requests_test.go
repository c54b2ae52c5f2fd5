package main

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/service"
)

func TestTheTargetsLogEqualsTheRequestsAcrossAKill(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var log []string
	busy := make(chan struct{})
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if log = append(log, "https://"+r.Host+r.RequestURI); len(log) == 40 {
			close(busy)
		}
		fmt.Fprint(w, "\x1b[2Jpage ", r.URL.Path)
	}))
	defer site.Close()
	u := newUser(t, "openai", modeltest.Play{"Look.": {
		modeltest.Call(command("curl -sZ --parallel-max 4 '" + site.URL + "/[1-100000]' >/dev/null")...),
		modeltest.Call(command("curl -s " + site.URL + "/after " + site.URL + "/reset")...), modeltest.Say("Done."),
	}}.Reply)
	require.NoError(t, os.WriteFile(filepath.Join(u.workspace, "site.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(u.workspace, "e.yaml"), fmt.Appendf(nil, "objective: Look.\nscope: {allow: %q, deny: /reset, trust: site.pem}", site.URL), 0o600))
	p := u.start("run", "-f", "e.yaml", "--agent", "web")
	<-busy
	require.NoError(t, p.Process.Kill())
	p.status()
	u.succeed("resume", "last")
	u.succeed("export", "last", "-o", "run.zip")

	var stored []string
	listed := parse[service.Requests](t, u.succeed("requests", "last", "--status", "sent", "--json"))
	for _, x := range listed.Requests {
		// One that the kill met between the log and the wire says that its outcome is unknown.
		if x.Response != nil || slices.Contains(log, x.Request.URL) {
			stored = append(stored, x.Request.URL)
		}
	}
	assert.ElementsMatch(t, log, stored)
	assert.LessOrEqual(t, listed.Total-len(stored), 4)

	assert.Equal(t, u.succeed("requests", "last"), u.succeed("requests", "run.zip"))
	assert.Regexp(t, `refused +GET +\S+/reset +\(scope_denied\)`, u.succeed("requests", "last", "--status", "refused"))
	one := u.succeed("requests", "run.zip", listed.Requests[listed.Total-1].ID)
	assert.Regexp(t, `(?s)TLS 1.3.*GET https://\S+/after HTTP/1.1\nHost: .*200 OK.*page /after`, one)
	assert.NotContains(t, one, "\x1b")
	u.succeed("requests", "last", "--har", "run.har")
	har, err := os.ReadFile(filepath.Join(u.workspace, "run.har"))
	require.NoError(t, err)
	assert.Len(t, parse[struct{ Log struct{ Entries []any } }](t, string(har)).Log.Entries, listed.Total+1)
	assert.Contains(t, u.succeed("report", "run.zip"), fmt.Sprintf("It sent %d HTTP requests, and refused 1", listed.Total))
	assert.True(t, strings.HasSuffix(log[len(log)-1], "/after"))
}
