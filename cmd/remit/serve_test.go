package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/model/modeltest"
)

type server struct {
	*process
	t            *testing.T
	client       *http.Client
	base, secret string
	page         string
}

// serve starts a command that prints a URL to sign in with.
func (u *user) serve(t *testing.T, args ...string) *server {
	s := &server{process: &process{Cmd: u.command(append(args, "--listen", "0")...)}, t: t, client: http.DefaultClient}
	s.Stderr = &s.stderr
	stdout, err := s.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, s.Start())
	for lines := bufio.NewScanner(stdout); s.secret == "" && lines.Scan(); {
		s.page, s.secret, _ = strings.Cut(lines.Text(), "#token=")
	}
	if s.secret == "" {
		require.Failf(t, "no URL", "status %d: %s", s.status(), &s.stderr)
	}
	s.base = strings.Join(strings.SplitN(s.page, "/", 4)[:3], "/")
	return s
}

func (s *server) RoundTrip(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+s.secret)
	return s.client.Do(req)
}

func (s *server) get(path string) string {
	req, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.base+path, nil)
	require.NoError(s.t, err)
	reply, err := s.RoundTrip(req)
	require.NoError(s.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	return string(body)
}

func (s *server) stop() {
	s.client.CloseIdleConnections()
	require.NoError(s.t, s.Process.Signal(syscall.SIGTERM))
	require.Zero(s.t, s.status(), s.stderr.String())
}

func TestTheDemoEndsByServingWhatTheCommandsShow(t *testing.T) {
	t.Parallel()
	u := newUser(t, "openai", nil)
	s := u.serve(t, "demo")
	assert.Equal(t, s.base+"/runs/"+u.show("last").ID, s.page)
	assert.Contains(t, s.get("/runs/last"), "<html")
	for path, command := range map[string]string{
		"/runs": "ls", "/runs/last": "show last", "/runs/last/verify": "verify last", "/runs/last/replay": "replay last",
		"/runs/last/delegations/D-001/diff": "diff last D-001", "/skills": "skills ls", "/skills/injection-tracing": "skills show injection-tracing",
		"/agents": "agents ls", "/packs": "packs ls",
	} {
		assert.JSONEq(t, u.succeed(append(strings.Fields(command), "--json")...), s.get("/api/v1"+path), path)
	}

	s.secret = strings.TrimSpace(u.succeed("tokens", "new", "client"))
	assert.Contains(t, s.get("/api/v1/whoami"), `"name":"client","role":"viewer"`)
	u.succeed("tokens", "revoke", "client")
	assert.Contains(t, s.get("/api/v1/whoami"), "unauthorized")
	assert.Contains(t, u.succeed("tokens", "ls"), "revoked")
	s.stop()
}

var waitingPlay = modeltest.Play{"wait": {modeltest.Call(command("touch started; sleep 600")...), modeltest.Say("Waited.")}}

func TestAServerOverTLSResumesWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	u := newUser(t, "openai", waitingPlay.Reply)
	u.env = append(u.env, "REMIT_TOKEN=an-admin-token-from-the-environment")
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	pair := tlsPair(t)

	s := u.serve(t, "serve", "--tls-cert", pair, "--tls-key", pair)
	s.client, s.secret = lender.Client(), "an-admin-token-from-the-environment"
	require.True(t, strings.HasPrefix(s.base, "https://127.0.0.1:"), s.base)
	callTool(t, &mcp.StreamableClientTransport{Endpoint: s.base + "/mcp", HTTPClient: &http.Client{Transport: s}},
		"delegate", `{"background":true,"tasks":[{"agent":"web","task":"wait"}]}`)
	u.awaitFile("D-001/output/started")
	require.NoError(t, s.Process.Kill())
	s.status()
	run := u.show("last")
	assert.Equal(t, []any{audit.Interrupted, "@env"}, []any{run.Status, run.Actor})

	s = u.serve(t, "serve", "--resume")
	assert.Equal(t, "D-001 web: Waited.\n", u.succeed("await", "last"))
	s.stop()
	for line := range strings.Lines(s.stderr.String()) {
		assert.NotEmpty(t, parse[map[string]any](t, line)["msg"])
	}
	assert.Contains(t, s.stderr.String(), `"msg":"run resumed"`)
}

func callTool(t *testing.T, transport mcp.Transport, name, arguments string) string {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	require.NoError(t, err)
	require.NoError(t, session.Close())
	text := result.Content[0].(*mcp.TextContent).Text
	require.False(t, result.IsError, text)
	return text
}

func TestMCPOnStdio(t *testing.T) {
	t.Parallel()
	u := newUser(t, "anthropic", modeltest.Play{"quick": {modeltest.Say("Quick.")}}.Reply)
	assert.Contains(t, callTool(t, &mcp.CommandTransport{Command: u.command("mcp"), TerminateDuration: time.Minute}, "delegate", `{"tasks":[{"agent":"web","task":"quick"}]}`), `"result":"Quick."`)
	assert.Equal(t, audit.Completed, u.show("last").Status)
}

func TestOneProcessSteersAnothersRun(t *testing.T) {
	t.Parallel()
	u := newUser(t, "anthropic", waitingPlay.Reply)
	p := u.start("run", "wait", "--agent", "web")
	u.awaitFile("D-001/output/started")
	assert.Contains(t, u.succeed("message", "last", "1", "Hurry."), "D-001 has the message")
	assert.Contains(t, u.succeed("stop", "last"), "cancelled")
	assert.Equal(t, 1, p.status())
	assert.Contains(t, p.stderr.String(), "was cancelled (cancelled)")
	assert.Contains(t, u.succeed("verify", "last"), "verified and sealed")
	assert.Equal(t, "D-001 cancelled\n", u.succeed("cancel", "last", "D-001"))

	assert.Equal(t, "Waited.\n", u.succeed("resume", "last"))
	messages := u.server.Requests()[1].Messages
	assert.Equal(t, "Hurry.", messages[len(messages)-1].Text)
}

func TestAServerWarnsOfAWorkspaceThatNoRunCanHave(t *testing.T) {
	t.Parallel()
	u := newUser(t, "openai", nil)
	s := u.serve(t, "serve", "--workspace", filepath.Dir(u.home))
	s.stop()
	assert.Contains(t, s.stderr.String(), `"code":"workspace_invalid"`)
}
