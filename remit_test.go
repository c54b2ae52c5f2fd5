package remit_test

import (
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit"
	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/frontend/api"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
)

func serve(t *testing.T, home string) remit.Options {
	a, err := app.Open(app.Options{Getenv: func(name string) string { return map[string]string{"REMIT_HOME": home}[name] }})
	require.NoError(t, err)
	runs, err := host.ForServer(a, runner.Settings{Workspace: t.TempDir()})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		assert.NoError(t, api.Serve(t.Context(), listener, api.Options{Host: runs, Secrets: map[string]access.Identity{"token": access.Local}}))
	})
	t.Cleanup(func() {
		serving.Wait()
		runs.Close()
		assert.NoError(t, a.Close())
	})
	return remit.Options{Server: "http://" + listener.Addr().String(), Token: "token"}
}

func TestCloseInterruptsOnlyTheRunsOfThisProcess(t *testing.T) {
	script := filepath.Join(t.TempDir(), "replies.yaml")
	require.NoError(t, os.WriteFile(script, []byte(`sessions: [{agent: web, replies: [{calls: [{tool: exec, args: {command: sleep 600}}]}, {say: Woken.}]}]`), 0o600))
	for name, afterClose := range map[string]audit.Status{"home": audit.Interrupted, "server": audit.Running} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, opts := t.Context(), remit.Options{Home: t.TempDir()}
			if name == "server" {
				opts = serve(t, opts.Home)
			}
			r, err := remit.Open(opts)
			require.NoError(t, err)
			request := remit.Request{Objective: "Sleep.", Agent: "web", Choices: remit.Choices{Model: "script/" + script, Workspace: t.TempDir()}}
			id, err := r.Start(ctx, request)
			require.NoError(t, err)
			assert.ErrorIs(t, r.Follow(ctx, id, func(e remit.Event) error { return map[bool]error{true: assert.AnError}[e.Type == "tool/call"] }), assert.AnError)
			require.NoError(t, r.Close())

			r, err = remit.Open(opts)
			require.NoError(t, err)
			defer r.Close()
			run, err := r.Show(ctx, "last")
			require.NoError(t, err)
			assert.Equal(t, afterClose, run.Status)
			run, err = r.Stop(ctx, id)
			require.NoError(t, err)
			assert.Equal(t, audit.Cancelled, run.Status)
			require.NoError(t, r.Resume(ctx, id[:8], remit.Resumption{}))
			run, err = r.Wait(ctx, id)
			require.NoError(t, err)
			assert.Equal(t, "Woken.", run.Result)

			request.Agent = "nobody"
			_, err = r.Start(ctx, request)
			assert.Equal(t, "agent_not_found", remit.Code(err))
		})
	}
}

func TestDecodeFetchesWhatIsStoredApart(t *testing.T) {
	for _, where := range []string{"home", "server"} {
		t.Run(where, func(t *testing.T) {
			t.Parallel()
			ctx, opts := t.Context(), remit.Options{Home: t.TempDir()}
			if where == "server" {
				opts = serve(t, opts.Home)
			}
			r, err := remit.Open(opts)
			require.NoError(t, err)
			defer r.Close()
			script, err := filepath.Abs("testdata/replies.yaml")
			require.NoError(t, err)
			id, err := r.Start(ctx, remit.Request{Objective: "Look.", Agent: "code-review", Choices: remit.Choices{Model: "script/" + script, Workspace: t.TempDir()}})
			require.NoError(t, err)
			var results []remit.Event
			require.NoError(t, r.Follow(ctx, id, func(e remit.Event) error {
				if e.Type == "tool/result" {
					results = append(results, e)
				}
				return nil
			}))
			require.NotEmpty(t, results)
			_, err = results[0].Decode(nil)
			require.ErrorContains(t, err, "is in object")
			data, err := r.Decode(ctx, results[0])
			require.NoError(t, err)
			assert.Contains(t, data.(event.ToolResult).Text, `<skill_content name="injection-tracing">`)
		})
	}
}
