package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/sandbox"
)

// rig is a home, a workspace and a strict model server.
type rig struct {
	*runner.Runner
	t         testing.TB
	dir       string
	workspace string
	env       map[string]string
	options   app.Options
	server    *modeltest.Server

	mu       sync.Mutex
	warnings []error
}

// anySandbox is the strongest kind here, for tests that are not about the sandbox.
var anySandbox = sync.OnceValue(func() string {
	if box, err := sandbox.New(context.Background(), "auto", sandbox.Limits{}); err == nil {
		return string(box.Kind())
	}
	return "none"
})

func newRig(t testing.TB) *rig {
	dir := t.TempDir()
	r := &rig{t: t, dir: filepath.Join(dir, "home"), workspace: filepath.Join(dir, "shop")}
	r.env = map[string]string{"REMIT_HOME": r.dir, "HOME": filepath.Join(dir, "user"), "REMIT_SANDBOX": anySandbox()}
	r.options = app.Options{
		Getenv: func(name string) string { return r.env[name] },
		Warn: func(err error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.warnings = append(r.warnings, err)
		},
	}
	r.write(filepath.Join(r.workspace, "app.py"), "print('hello')\n")
	t.Cleanup(r.close)
	return r
}

func (r *rig) serve(api string, reply func(model.Request) (model.Reply, error)) *rig {
	r.server = modeltest.Start(api, reply)
	r.t.Cleanup(r.server.Close)
	for _, pair := range r.server.Env() {
		name, value, _ := strings.Cut(pair, "=")
		r.env[name] = value
	}
	r.env["REMIT_MODEL"] = api + "/test-model"
	return r
}

func (r *rig) open() *rig {
	r.close()
	a, err := app.Open(r.options)
	require.NoError(r.t, err)
	r.Runner = runner.New(a, runner.Settings{})
	return r
}

func (r *rig) close() {
	if r.Runner != nil {
		require.NoError(r.t, r.Close())
		r.Runner = nil
	}
}

func (r *rig) write(path, content string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o644))
}

func (r *rig) skillFile(name string) string { return filepath.Join(r.dir, "skills", name, "SKILL.md") }

// agent adds an agent that is granted new skills, whose bodies are "Body of NAME.".
func (r *rig) agent(id string, skills ...string) *rig {
	for _, name := range skills {
		r.write(r.skillFile(name), fmt.Sprintf("---\nname: %s\ndescription: About %[1]s.\n---\nBody of %[1]s.\n", name))
	}
	r.write(filepath.Join(r.dir, "agents", id+".yaml"), fmt.Sprintf("description: The %s agent.\nskills: [%s]\n", id, strings.Join(skills, ", ")))
	return r
}

func (r *rig) run(objective, agent string) *audit.Run {
	job, err := r.Start(r.t.Context(), asking(objective, agent, runner.Choices{Workspace: r.workspace}))
	require.NoError(r.t, err)
	return r.finish(job)
}

func (r *rig) resume(resumption runner.Resumption) *audit.Run {
	job, _, err := r.Resume(r.t.Context(), resumption)
	require.NoError(r.t, err)
	if job == nil {
		return r.view(resumption.Run)
	}
	return r.finish(job)
}

func (r *rig) finish(job *runner.Job) *audit.Run {
	require.NoError(r.t, job.Do(r.t.Context()))
	return r.view(job.ID())
}

func (r *rig) view(id string) *audit.Run {
	run, err := r.Run(r.t.Context(), id)
	require.NoError(r.t, err)
	return run
}

func (r *rig) events(run string) (all []event.Event) {
	require.NoError(r.t, r.Record(run).Events(r.t.Context(), func(e event.Event) error {
		all = append(all, e)
		return nil
	}))
	return all
}

// dataOf returns the data of a session's events of one type.
func dataOf[D event.Data](r *rig, run, session string) []D {
	return decoded[D](r, r.events(run), session)
}

func decoded[D event.Data](r *rig, events []event.Event, session string) (found []D) {
	var zero D
	for _, e := range events {
		if e.Session == session && e.Type == zero.Type() {
			data, err := e.Decode(r.Log.Fetch(r.t.Context()))
			require.NoError(r.t, err)
			found = append(found, data.(D))
		}
	}
	return found
}

// sound checks what must hold of any run that has finished.
func (r *rig) sound(run string) {
	v, err := audit.Verify(r.t.Context(), r.Record(run))
	require.NoError(r.t, err)
	require.Empty(r.t, v.Damage)
	require.False(r.t, v.Open)
	replayed, err := audit.Replay(r.t.Context(), r.Record(run))
	require.NoError(r.t, err)
	require.Equal(r.t, replayed.Requests, replayed.Matched)
	if r.server != nil {
		require.Empty(r.t, r.server.Rejections())
	}
}

// lastRequest is the last one that the server had for a task.
func (r *rig) lastRequest(play modeltest.Play, task string) (last model.Request) {
	for _, req := range r.server.Requests() {
		if of, _ := play.Step(req); of == task {
			last = req
		}
	}
	require.NotEmpty(r.t, last.Messages, "no request for %q", task)
	return last
}

// delegating gives each task to the agent that is named before it.
func delegating(pairs ...string) model.Reply {
	var tasks []map[string]string
	for i := 0; i < len(pairs); i += 2 {
		tasks = append(tasks, map[string]string{"agent": pairs[i], "task": pairs[i+1]})
	}
	arguments, _ := json.Marshal(map[string]any{"tasks": tasks})
	return modeltest.Call("delegate", string(arguments))
}

func shell(command string) string {
	return string(event.Marshal(map[string]string{"command": command}))
}

func named(name string) string { return fmt.Sprintf(`{"name":%q}`, name) }

func toolResults(req model.Request) (texts []string) {
	for _, m := range req.Messages {
		if m.Role == model.RoleTool {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func offered(req model.Request) (names []string) {
	for _, t := range req.Tools {
		names = append(names, t.Name)
	}
	return names
}

// clientFunc is a model with no server.
type clientFunc func(model.Request) (model.Reply, error)

func (f clientFunc) Complete(_ context.Context, req model.Request) (model.Reply, error) {
	return f(req)
}

func (r *rig) inProcess(reply clientFunc) *rig {
	r.env["REMIT_MODEL"] = "script/in-process"
	r.options.Models = func(model.Settings) (model.Client, error) { return reply, nil }
	return r
}
