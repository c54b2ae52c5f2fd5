package web

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/api"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/service"
)

// team is the user whose runs they are, and whom the token of each role names.
var team = access.Identity{User: "team", Role: access.Admin}

// rig is a home, its server, and a model that a test can hold at any step.
type rig struct {
	*app.App
	t               testing.TB
	host            *host.Host
	home, workspace string
	url             string
	wire            *wire

	play modeltest.Play
	// answer, if set, gives the replies that the play has not.
	answer func(model.Request) (model.Reply, error)
	mu     sync.Mutex
	holds  map[string]*hold
}

func newRig(t testing.TB, play modeltest.Play) *rig { return newRigIn(t, "none", play) }

func newRigIn(t testing.TB, sandbox string, play modeltest.Play) *rig {
	return newRigOf(t, nil, sandbox, play)
}

func newRigOf(t testing.TB, cluster *eventlog.ClusterOptions, sandbox string, play modeltest.Play) *rig {
	dir := t.TempDir()
	r := &rig{t: t, home: filepath.Join(dir, "home"), workspace: filepath.Join(dir, "shop"), play: play, holds: map[string]*hold{}}
	r.write(filepath.Join(r.workspace, "app.py"), "print('hello')\n")
	r.write(filepath.Join(r.home, "config.yaml"), "allow_loopback: [localhost]\n")
	env := map[string]string{"REMIT_HOME": r.home, "HOME": filepath.Join(dir, "user"), "REMIT_SANDBOX": sandbox, "REMIT_MODEL": "script/play"}
	var err error
	r.App, err = app.Open(app.Options{
		Getenv: func(name string) string { return env[name] }, Cluster: cluster,
		Models: func(s model.Settings) (model.Client, error) {
			if s.Provider != "script" {
				return nil, fault.New("model_key_missing", "there is no key for %s", s.Provider)
			}
			return r, nil
		},
	})
	require.NoError(t, err)
	r.host, err = host.ForServer(r.App, runner.Settings{Workspace: r.workspace})
	require.NoError(t, err)
	require.NoError(t, r.host.Join(host.Duty{}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r.url, r.wire = "http://"+listener.Addr().String(), &wire{Listener: listener}

	// Each role's token is its name.
	secrets := map[string]access.Identity{}
	for _, role := range []access.Role{access.Viewer, access.Operator, access.Admin} {
		secrets[string(role)] = access.Identity{Name: "the-" + string(role), User: team.User, Role: role}
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() {
		served <- api.Serve(ctx, r.wire, api.Options{Host: r.host, Secrets: secrets, Pages: Handler(), Trace: WriteTrace})
	}()
	t.Cleanup(func() {
		stop()
		r.wire.cut()
		require.NoError(t, <-served)
		r.host.Close()
		require.NoError(t, r.Close())
	})
	return r
}

// hold keeps the model from giving one reply until it is released.
type hold struct{ reached, released chan struct{} }

// hold takes a step that counts from 0.
func (r *rig) hold(task string, step int) *hold {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := &hold{make(chan struct{}, 1), make(chan struct{})}
	r.holds[fmt.Sprint(step, " ", task)] = h
	return h
}

func (h *hold) release() { close(h.released) }

func (h *hold) await(t testing.TB) {
	t.Helper()
	select {
	case <-h.reached:
	case <-time.After(patience):
		t.Fatal("the model was never asked")
	}
}

func (r *rig) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	task, step := r.play.Step(req)
	r.mu.Lock()
	h := r.holds[fmt.Sprint(step, " ", task)]
	r.mu.Unlock()
	if h != nil {
		select {
		case h.reached <- struct{}{}:
		default:
		}
		select {
		case <-h.released:
		case <-ctx.Done():
			return model.Reply{}, context.Cause(ctx)
		}
	}
	if task == "" && r.answer != nil {
		return r.answer(req)
	}
	return r.play.Reply(req)
}

// wire is a listener whose connections can be cut.
type wire struct {
	net.Listener
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func (w *wire) Accept() (net.Conn, error) {
	conn, err := w.Listener.Accept()
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conns = append(w.conns, conn); w.down {
		_ = conn.Close()
	}
	return conn, nil
}

// cut closes every connection, and each new one until mend.
func (w *wire) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.conns {
		_ = conn.Close()
	}
	w.down, w.conns = true, nil
}

func (w *wire) mend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.down = false
}

// through returns another address of the server, at which each request passes through meddle.
func (r *rig) through(meddle func(w http.ResponseWriter, req *http.Request, server http.Handler)) string {
	target, err := url.Parse(r.url)
	require.NoError(r.t, err)
	server := &httputil.ReverseProxy{FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(out *httputil.ProxyRequest) {
		out.SetURL(target)
		out.Out.Header.Del("Origin")
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { meddle(w, req, server) }))
	r.t.Cleanup(func() {
		proxy.CloseClientConnections()
		_ = proxy.Config.Close()
	})
	return proxy.URL
}

func (r *rig) write(path, content string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o644))
}

func skillText(name, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: About %[1]s.\n---\n%s\n", name, body)
}

func (r *rig) skill(name, body string) {
	r.write(filepath.Join(r.home, "skills", name, "SKILL.md"), skillText(name, body))
}

// agent adds an agent that is granted new skills, whose bodies are "Body of NAME.".
func (r *rig) agent(id string, skills ...string) *rig {
	for _, name := range skills {
		r.skill(name, "Body of "+name+".")
	}
	r.write(filepath.Join(r.home, "agents", id+".yaml"), fmt.Sprintf("description: The %s agent.\nskills: [%s]\n", id, strings.Join(skills, ", ")))
	return r
}

func (r *rig) start(objective, agent string) string {
	taken, err := r.host.Start(r.t.Context(), runner.Request{Objective: objective, Agent: agent, Choices: runner.Choices{By: team}})
	require.NoError(r.t, err)
	return taken.Run
}

// finish waits until the run has finished.
func (r *rig) finish(id string) *audit.Run {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	run, err := r.host.Await(ctx, id, nil, nil)
	require.NoError(r.t, err)
	return run
}

// total counts a run's events in the log itself.
func (r *rig) total(id string) (n int) {
	require.NoError(r.t, r.Record(id).Events(r.t.Context(), func(event.Event) error {
		n++
		return nil
	}))
	return n
}

// showsAll waits until the transcript holds every event of the log, each once.
func (r *rig) showsAll(p *tab, id string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		shown, err := evaluate[[]int](p, shownNumbers)
		require.NoError(c, err)
		assert.Equal(c, between(1, r.total(id)), shown)
	}, patience, 20*time.Millisecond)
}

// open signs a new tab in as remit serve's address does.
func (r *rig) open(role access.Role, path string) *tab {
	p := newTab(r.t)
	p.visit(r.url + path + "#token=" + string(role))
	becomes(p, true, `document.querySelector(".who") !== null`) // only then is the token kept
	return p
}

// delegating gives each task to the agent that is named before it.
func delegating(pairs ...string) model.Reply {
	var tasks []map[string]string
	for i := 0; i < len(pairs); i += 2 {
		tasks = append(tasks, map[string]string{"agent": pairs[i], "task": pairs[i+1]})
	}
	return modeltest.Call("delegate", string(event.Marshal(map[string]any{"tasks": tasks})))
}

func loading(names ...string) model.Reply {
	var pairs []string
	for _, name := range names {
		pairs = append(pairs, "skill", string(event.Marshal(map[string]string{"name": name})))
	}
	return modeltest.Call(pairs...)
}

func reading(file string) model.Reply {
	return modeltest.Call("read_file", fmt.Sprintf(`{"path":"/workspace/%s"}`, file))
}

func writing(file, content string) model.Reply {
	return modeltest.Call("write_file", string(event.Marshal(map[string]string{"path": "/output/" + file, "content": content})))
}

var say = modeltest.Say

// review is a run in which one agent loads two skills, repeats one, asks for one that it lacks, and leaves a file.
func review(t testing.TB) *rig {
	return newRig(t, modeltest.Play{
		"Review the shop.": {delegating("checker", "Check the login."), say("The shop is sound.")},
		"Check the login.": {loading("jwt-review"), loading("cors-review", "jwt-review", "sql-review"), writing("notes.md", "Tokens expire."), say("The login is sound."), say("Cookies too.")},
	}).agent("checker", "jwt-review", "cors-review", "csrf-review")
}

func (r *rig) admin(name string) *service.Local {
	return (&service.Home{Host: r.host}).As(access.Identity{Name: name, Role: access.Admin})
}
