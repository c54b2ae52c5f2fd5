package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

const adminSecret = "the-admin-secret-of-a-test"

// play has a worker that ends at once, and one that waits for the file "go".
var play = modeltest.Play{
	"review": {modeltest.Call("delegate", `{"tasks":[{"agent":"reader","task":"read"}]}`), modeltest.Say("Done."), modeltest.Say("Done again.")},
	"read": {
		modeltest.Call("skill", `{"name":"alpha"}`, "write_file", `{"path":"made/SKILL.md","content":"---\nname: made\ndescription: Made.\n---\nBody."}`),
		modeltest.Call("exec", `{"command":"yes $(seq -s '' 0 9) | head -c 200000"}`, "report_finding", `{"title":"Digits","severity":"low","place":"the output","remedy":"Fewer.","evidence":"0123456789 0123456789 0123456789"}`), modeltest.Say("Read."), modeltest.Say("Read again."), modeltest.Say("And again."),
	},
	"leak [secret:TOKEN]": leakingRoot, "leak": leakingWorker,
	"fetch": {modeltest.Call("web_fetch", `{"url":"http://shop.example/closed"}`), modeltest.Say("Refused.")},
	"wait":  {modeltest.Call("exec", `{"command":"touch started; until [ -e go ]; do sleep 0.02; done"}`), modeltest.Say("Waited.")},
}

// The task "flood" waits too, and then makes far more events than a socket holds.
func init() {
	play["flood"] = play["wait"][:1:1]
	for i := range 40 {
		play["flood"] = append(play["flood"], modeltest.Call("glob", fmt.Sprintf(`{"pattern":"*","n":"%60000d"}`, i)))
	}
	play["flood"] = append(play["flood"], modeltest.Say("Flooded."))
}

type scripted struct{ requests io.Writer }

func (s scripted) Complete(_ context.Context, req model.Request) (model.Reply, error) {
	_ = json.NewEncoder(s.requests).Encode(req)
	if req.Agent == "skill-review" { // the opinion is what the skill says it should be
		_, answer, _ := strings.Cut(req.Messages[0].Text, "ANSWER ")
		answer, _, _ = strings.Cut(answer, "\n")
		return model.Reply{Text: answer}, nil
	}
	return play.Reply(req)
}

// rig is a real server on a real home.
type rig struct {
	t                        *testing.T
	url, home, workspace     string
	app                      *app.App
	host                     *host.Host
	cluster                  *eventlog.ClusterOptions
	warnings, logs, requests lockedBuffer
	stop                     func()
	starter                  []string // the headers of whoever starts a run unless a test says; else it is the admin
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func newRig(t *testing.T, adjust ...func(*Options)) *rig {
	t.Parallel()
	return startRig(t, adjust...)
}

func startRig(t *testing.T, adjust ...func(*Options)) *rig {
	dir := t.TempDir()
	r := &rig{t: t, home: filepath.Join(dir, "home"), workspace: filepath.Join(dir, "shop")}
	r.write(filepath.Join(r.workspace, "part", "app.py"), "print('hello')\n")
	r.write(filepath.Join(r.home, "agents", "reader.yaml"), "description: Reads.\nskills: [alpha]\n")
	r.skill("alpha")
	r.start(adjust...)
	return r
}

func (r *rig) start(adjust ...func(*Options)) {
	env := map[string]string{"REMIT_HOME": r.home, "REMIT_MODEL": "script/in-process", "REMIT_SANDBOX": "bubblewrap"}
	var err error
	r.app, err = app.Open(app.Options{
		Getenv: func(name string) string { return env[name] }, Cluster: r.cluster,
		Models: func(model.Settings) (model.Client, error) { return scripted{&r.requests}, nil },
		Warn:   func(err error) { fmt.Fprintln(&r.warnings, fault.Code(err), err) },
	})
	require.NoError(r.t, err)
	r.host, err = host.ForServer(r.app, runner.Settings{Workspace: r.workspace})
	require.NoError(r.t, err)
	require.NoError(r.t, r.host.Join(host.Duty{}))
	opts := Options{
		Host: r.host, Secrets: map[string]access.Identity{adminSecret: {Name: "@env", Role: access.Admin}},
		Log: slog.New(slog.NewJSONHandler(&r.logs, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Trace: func(_ context.Context, w io.Writer, _ *app.App, run string) error {
			_, err := io.WriteString(w, run)
			return err
		},
	}
	for _, change := range adjust {
		change(&opts)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	r.url = "http://" + listener.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- Serve(ctx, listener, opts) }()
	r.stop = sync.OnceFunc(func() {
		client.CloseIdleConnections()
		cancel()
		assert.NoError(r.t, <-served)
		r.host.Close()
		assert.NoError(r.t, r.app.Close())
	})
	r.t.Cleanup(r.stop)
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}}

func (r *rig) write(path, content string) {
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o644))
}

func skillText(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: About %[1]s.\n---\nBody of %[1]s.\n", name)
}

func (r *rig) skill(name string) {
	r.write(filepath.Join(r.home, "skills", name, "SKILL.md"), skillText(name))
}

func (r *rig) token(name string, role access.Role) string {
	issued, err := r.app.Tokens().Issue(r.t.Context(), access.Identity{Name: name, Role: role}, time.Now())
	require.NoError(r.t, err)
	return issued.Secret
}

// open sends "METHOD /path" as the admin. Headers come in pairs; the caller closes the body.
func (r *rig) open(line, body string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(line, " ")
	if !strings.HasPrefix(path, "//") {
		path = "/" + prefix + path
	}
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path[1:], strings.NewReader(body))
	require.NoError(r.t, err)
	req.Header.Set("Authorization", "Bearer "+adminSecret)
	if len(body) > 1<<10 { // as the command does, so that a refusal is read and not a broken pipe
		req.Header.Set("Expect", "100-continue")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	reply, err := client.Do(req)
	require.NoError(r.t, err)
	return reply
}

func as(secret string) []string { return []string{"Authorization", "Bearer " + secret} }

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (r *rig) do(line, body string, headers ...string) answer {
	reply := r.open(line, body, headers...)
	defer reply.Body.Close()
	out := answer{status: reply.StatusCode, header: reply.Header}
	if reply.Header.Get("Content-Type") != eventStream {
		var err error
		out.body, err = io.ReadAll(reply.Body)
		require.NoError(r.t, err)
	}
	return out
}

// refusal is the status and the code.
func (a answer) refusal() string {
	var f failure
	_ = json.Unmarshal(a.body, &f)
	return fmt.Sprint(a.status, " ", f.Error.Code)
}

func decoded[T any](r *rig, a answer) (out T) {
	require.Less(r.t, a.status, 300, string(a.body))
	require.NoError(r.t, json.Unmarshal(a.body, &out))
	return out
}

func (r *rig) begin(body string, headers ...string) string {
	return decoded[audit.Run](r, r.do("POST /runs", body, slices.Concat(r.starter, headers)...)).ID
}

func (r *rig) atRest(id string) *audit.Run {
	run, err := r.host.Await(r.t.Context(), id, nil, nil)
	require.NoError(r.t, err)
	return run
}

func (r *rig) reviewed() *audit.Run { return r.atRest(r.begin(`{"objective":"review"}`)) }

// waiting starts a run whose one command waits until release is called.
func (r *rig) waiting() (id string, release func()) { return r.waitingAt("wait") }

func (r *rig) waitingAt(task string) (id string, release func()) {
	id = r.begin(fmt.Sprintf(`{"objective":%q,"agent":"reader"}`, task))
	output := filepath.Join(r.app.Folder(id), "D-001", "output")
	require.Eventually(r.t, func() bool {
		_, err := os.Stat(filepath.Join(output, "started"))
		return err == nil
	}, time.Minute, 5*time.Millisecond)
	return id, func() { r.write(filepath.Join(output, "go"), "") }
}

type frame struct{ id, event, data string }

// frames opens a stream. next returns the zero frame at its end.
func (r *rig) frames(path string, headers ...string) (next func() frame, hangUp func()) {
	reply := r.open("GET "+path, "", headers...)
	hangUp = func() { _ = reply.Body.Close() }
	r.t.Cleanup(hangUp)
	require.Equal(r.t, http.StatusOK, reply.StatusCode)
	lines := bufio.NewScanner(reply.Body)
	lines.Buffer(nil, 1<<20)
	return func() (f frame) {
		for lines.Scan() && (lines.Text() != "" || f.data == "") {
			field, value, _ := strings.Cut(lines.Text(), ": ")
			if into := map[string]*string{"id": &f.id, "event": &f.event, "data": &f.data}[field]; into != nil {
				*into = value
			}
		}
		return f
	}, hangUp
}

// fetched returns the route of a request that was refused.
func (r *rig) fetched(headers ...string) string {
	id := r.atRest(r.begin(`{"engagement":"{objective: fetch, scope: {allow: shop.example, deny: 'http://shop.example/closed'}}","agent":"reader"}`, headers...)).ID
	return "/runs/" + id + "/requests/" + regexp.MustCompile(`D-001:\d+`).FindString(string(r.must("GET /runs/"+id+"/requests", "").body))
}
