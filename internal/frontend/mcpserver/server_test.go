package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

var play = modeltest.Play{
	"read": {modeltest.Call("skill", `{"name":"alpha"}`, "exec", `{"command":"yes é | head -n 30000 > long.txt"}`), modeltest.Say("Read."), modeltest.Say("Read again.")},
	"next": {modeltest.Call("read_file", `{"path":"/delegations/D-001/long.txt"}`), modeltest.Say("Next.")},
	"find": {modeltest.Call("exec", `{"command":"seq 999 1003"}`, "report_finding", `{"title":"Counts","severity":"low","place":"seq","remedy":"Stop.","evidence":"1000 1001 1002"}`), modeltest.Say("Found.")},
	"wait": {modeltest.Call("exec", `{"command":"sleep 600"}`), modeltest.Say("Waited.")},
	"hold": {modeltest.Call("exec", `{"command":"touch started; until [ -e go ]; do sleep 0.02; done"}`), modeltest.Say("Held."), modeltest.Say("Again.")},
}

type scripted struct{}

func (scripted) Complete(_ context.Context, req model.Request) (model.Reply, error) {
	return play.Reply(req)
}

func newHome(t *testing.T) *app.App {
	t.Parallel()
	env := map[string]string{"REMIT_HOME": t.TempDir(), "REMIT_MODEL": "script/in-process", "REMIT_SANDBOX": "none"}
	require.NoError(t, os.MkdirAll(filepath.Join(env["REMIT_HOME"], "skills/alpha"), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(env["REMIT_HOME"], "agents"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(env["REMIT_HOME"], "skills/alpha/SKILL.md"), []byte("---\nname: alpha\ndescription: About.\n---\nBody."), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(env["REMIT_HOME"], "agents/reader.yaml"), []byte("description: Reads.\nskills: [alpha]\n"), 0o644))
	a, err := app.Open(app.Options{Getenv: func(name string) string { return env[name] }, Models: func(model.Settings) (model.Client, error) { return scripted{}, nil }})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, a.Close()) })
	return a
}

// peer is the SDK's own client.
type peer struct {
	*mcp.ClientSession
	t        *testing.T
	progress chan *mcp.ProgressNotificationParams
	leave    func()
}

func connect(t *testing.T, a *app.App, over string, caller access.Identity) *peer {
	runs, err := host.ForServer(a, runner.Settings{Workspace: t.TempDir()})
	require.NoError(t, err)
	var transport mcp.Transport
	var served sync.WaitGroup
	if over == "http" {
		server := httptest.NewServer(New(runs).Handler(func(context.Context) access.Identity { return caller }))
		t.Cleanup(server.Close)
		transport = &mcp.StreamableClientTransport{Endpoint: server.URL}
	} else {
		stdin, toServer := io.Pipe()
		fromServer, stdout := io.Pipe()
		served.Go(func() { _ = New(runs).Stdio(t.Context(), stdin, stdout) })
		transport = &mcp.IOTransport{Reader: fromServer, Writer: toServer}
	}
	p := &peer{t: t, progress: make(chan *mcp.ProgressNotificationParams, 1000)}
	p.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "editor"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { p.progress <- req.Params },
	}).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	p.leave = sync.OnceFunc(func() {
		_ = p.Close()
		served.Wait()
		runs.Close()
	})
	t.Cleanup(p.leave)
	return p
}

func (p *peer) try(name, arguments string) (text string, failed bool) {
	params := &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}
	params.SetProgressToken(name)
	result, err := p.CallTool(p.t.Context(), params)
	require.NoError(p.t, err)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func call[Out any](p *peer, name, arguments string) (out Out) {
	text, failed := p.try(name, arguments)
	require.False(p.t, failed, text)
	require.NoError(p.t, json.Unmarshal([]byte(text), &out))
	return out
}

func (p *peer) refusal(name, arguments string) string {
	text, failed := p.try(name, arguments)
	assert.True(p.t, failed, text)
	return text
}

func TestAClientIsTheRoot(t *testing.T) {
	for _, over := range []string{"stdio", "http"} {
		t.Run(over, func(t *testing.T) {
			a := newHome(t)
			p := connect(t, a, over, access.Identity{Name: "ci", User: "ci", Role: access.Operator})
			listed, _ := p.try("list_agents", `{}`)
			assert.Contains(t, listed, `"description":"Reads."`)
			assert.NotContains(t, listed, "alpha", "a root knows nothing of skills")
			assert.Contains(t, p.refusal("await", `{}`), "run_not_found")
			assert.Contains(t, p.refusal("delegate", `{"tasks":[{"agent":"raeder","task":"read"}]}`), "agent_not_found")

			first := call[report](p, "delegate", `{"tasks":[{"agent":"reader","task":"read"}]}`)
			assert.Equal(t, report{first.Run, true, []result{{"D-001", "reader", "completed", "", "Read.", nil, []string{"alpha"}, []string{"long.txt"}, nil, nil}}}, first)
			var last float64
			for note := range p.progress {
				require.Greater(t, note.Progress, last)
				if last = note.Progress; strings.Contains(note.Message, "1 of 1 ended; tool calls: 2; skills loaded: 1") {
					break
				}
			}

			started := call[report](p, "delegate", `{"run":"last","background":true,"tasks":[{"agent":"reader","task":"next"},{"agent":"reader","task":"wait"}]}`)
			assert.Equal(t, first.Run, started.Run)
			assert.Equal(t, "Next.", call[report](p, "await", `{"delegation":"D-002"}`).Delegations[0].Result)
			assert.Contains(t, []string{"starting", "active"}, call[report](p, "await", `{"delegation":"D-003","timeout_s":1}`).Delegations[0].Status)
			call[report](p, "message", `{"delegation":"D-001","text":"Again."}`)
			assert.Equal(t, "cancelled", call[report](p, "cancel", `{"delegation":"D-003"}`).Delegations[0].Status)
			assert.Equal(t, "Read again.", call[report](p, "await", `{}`).Delegations[0].Result)

			got := call[auditOutput](p, "read_audit", `{}`)
			assert.True(t, got.Verified && got.Sealed)
			assert.Equal(t, audited{"D-002", []string{"alpha"}, []string{}, 1, 0, got.Delegations[1].Markdown}, got.Delegations[1])
			head := call[fileOutput](p, "read_output", `{"delegation":"D-001","path":"long.txt"}`)
			require.Equal(t, 65535, head.NextOffset, "a page ends between characters")
			assert.Equal(t, strings.Repeat("é\n", 30000), head.Text+call[fileOutput](p, "read_output", `{"delegation":"D-001","path":"long.txt","offset":65535}`).Text)

			run, err := a.Run(t.Context(), first.Run)
			require.NoError(t, err)
			assert.Equal(t, []string{"editor", map[string]string{"http": "ci"}[over]}, []string{run.Client, run.Actor})
		})
	}
}

func TestWorkOutlastsItsClient(t *testing.T) {
	a := newHome(t)
	p := connect(t, a, "stdio", access.Local)
	id := call[report](p, "delegate", `{"background":true,"tasks":[{"agent":"reader","task":"wait"}]}`).Run
	ctx, seen := context.WithCancel(t.Context())
	defer seen()
	_, err := runner.New(a, runner.Settings{}).Await(ctx, id, nil, func(run *audit.Run) {
		if run.Delegations[0].ToolCalls > 0 {
			seen()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	p.leave()

	client, err := a.Tokens().Issue(t.Context(), access.Identity{Name: "client", Role: access.Viewer}, time.Now())
	require.NoError(t, err)
	_, err = sharing.As(a, access.Local).Share(t.Context(), id, sharing.Share{User: "client", Steer: true})
	require.NoError(t, err)
	viewer := connect(t, a, "http", client.Identity)
	assert.Equal(t, "interrupted", call[report](viewer, "await", `{"run":"last"}`).Delegations[0].Status)
	for name, arguments := range map[string]string{
		"delegate": `{"tasks":[{"agent":"reader","task":"read"}]}`, "message": `{"run":"last","delegation":"1","text":"x"}`, "cancel": `{"run":"last","delegation":"1"}`,
	} {
		assert.Contains(t, viewer.refusal(name, arguments), "forbidden")
	}
	assert.Equal(t, "Waited.", call[report](connect(t, a, "stdio", access.Local), "await", `{"run":"last"}`).Delegations[0].Result)
}

func TestAResultHasItsOwnFindings(t *testing.T) {
	p := connect(t, newHome(t), "stdio", access.Identity{Name: "ci", User: "ci", Role: access.Operator})
	got := call[report](p, "delegate", `{"tasks":[{"agent":"reader","task":"find"},{"agent":"reader","task":"next"}]}`)
	require.Len(t, got.Delegations[0].Findings, 1)
	assert.Equal(t, "1000\n1001\n1002", got.Delegations[0].Findings[0].Evidence[0].Quote)
	assert.Empty(t, got.Delegations[1].Findings)
}
