package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/frontend/client"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/orchestrator"
)

type outcome struct {
	status         int
	stdout, stderr string
}

// cli is a command in this process, which costs far less than a new one.
func (u *user) cli(home string, stdout, stderr io.Writer) *cli {
	c := newCLI(stdout, stderr)
	c.home.Options.Getenv = func(name string) (value string) {
		for _, pair := range append([]string{"REMIT_HOME=" + home}, u.env...) {
			if v, ok := strings.CutPrefix(pair, name+"="); ok {
				value = v
			}
		}
		return value
	}
	return c
}

func (u *user) in(home string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := u.cli(home, &stdout, &stderr).main(u.t.Context(), args)
	return outcome{status, stdout.String(), stderr.String()}
}

// at runs a command against the server, with a home that cannot be made.
func (u *user) at(s *server, args ...string) outcome {
	return u.in(filepath.Join(os.DevNull, "home"), append(args, "--server", s.base+"/#token="+s.secret)...)
}

func write(t *testing.T, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAServerAnswersAsTheHomeDoes(t *testing.T) {
	t.Parallel()
	u, dir := newUser(t, "openai", nil), t.TempDir()
	s := u.serve(t, "serve")
	defer s.stop()
	remote := func(line string) outcome { return u.at(s, strings.Fields(line)...) }
	does := func(line, says string) {
		got := remote(line)
		require.Zero(t, got.status, "%s: %s", line, got.stderr)
		assert.Contains(t, got.stdout+got.stderr, says, line)
	}
	does("demo", "completed, 1 skill loaded")
	id := parse[audit.Run](t, remote("show last --json").stdout).ID

	skill := filepath.Dir(write(t, filepath.Join(dir, "set", "knots", "SKILL.md"), "---\nname: knots\ndescription: Ties knots. Use for rope.\n---\nTie.\n"))
	does("packs install "+filepath.Dir(skill)+" --name rope --version 1.2.0", "rope 1.2.0, with 1 skill")
	does("packs disable rope", "now off")
	does("packs rm rope", "Removed")
	does("skills install "+skill, "Installed knots")
	does("agents new sailor --description Sails.", "sailor.yaml")
	does("agents grant sailor knots", "It now has 1 skill")
	does("skills withdraw knots --reason frayed", "now withdrawn")
	does("skills new hitches", "SKILL.md")
	does("skills disable hitches", "now off")
	does("skills reload", "Reloaded")
	does("trust "+u.workspace, "now trusted")
	does("tokens new ci --role operator", "not shown again")
	does("tokens revoke ci", "revoked")
	does("findings dismiss last F-002 --note Unused.", "dismissed")

	for _, line := range []string{
		"ls", "trace last", "events last", "events last --follow", "await last", "await last 2", "scope last", "diff last 1", "findings last", "findings last F-002",
		"report last", "report last --format html", "report last --format sarif --fail-on low", "replay last", "replay last --at D-001:2",
		"resume last --dry-run", "resume last", "check", "cancel last 1",
		"skills ls", "skills show knots", "skills search sql injection", "skills search rope --in knots", "share last", "skills validate knots", "skills review knots hitches", "skills usage", "skills usage knots",
		"skills withdrawals", "agents ls", "agents show web", "agents suggest web", "packs ls", "plugins ls", "trust", "tokens ls", "workers",
		"show nothing", "diff last 9", "approve last", "findings last F-9", "skills show ..", "agents show a/b", "rm last", "message last 9 Hello",
	} {
		for _, line := range []string{line, line + " --json"} {
			want, got := u.in(u.home, strings.Fields(line)...), remote(line)
			assert.Equal(t, want.status, got.status, "%s: %s", line, got.stderr)
			if assert.Equal(t, want.stdout, got.stdout, line); want.status == 0 {
				assert.Equal(t, want.stderr, got.stderr, line)
			}
		}
	}
	for _, line := range []string{"show last", "verify last", "export last -o " + dir + "/run.zip", "backup -o " + dir + "/all.zip", "restore " + dir + "/all.zip", "import " + dir + "/run.zip"} {
		want := u.in(u.home, strings.Fields(line+" --json")...)
		require.Zero(t, want.status, want.stderr)
		assert.Equal(t, want.stdout, remote(line+" --json").stdout, line)
	}
	does("import "+dir+"/run.zip", "already imported")
	does("trace last --html "+dir+"/trace.html", "trace.html")
	does("skills reinstate knots", "may be used again")
	does("skills rm knots", "Removed")

	for _, line := range []string{"run x --sandbox none", "resume last --workers 2", "mcp", "serve", "skills ls --workspace .", "trust .", "import " + dir, "skills new x --dir ."} {
		got := remote(line)
		assert.Equal(t, 2, got.status, line)
		assert.Contains(t, got.stderr, "(server_unsupported)", line)
	}
	does("rm last --yes", "Removed run "+id)
	s.secret = "not-the-token"
	assert.Contains(t, remote("ls").stderr, "set REMIT_TOKEN")
}

func TestAWatcherOutlastsItsServer(t *testing.T) {
	t.Parallel()
	const token = "an-admin-token-from-the-environment"
	u := newUser(t, "openai", waitingPlay.Reply)
	u.env = append(u.env, "REMIT_TOKEN="+token)
	s := u.serve(t, "serve")
	away := &user{t: t, home: filepath.Join(os.DevNull, "home"), workspace: t.TempDir(), env: slices.Concat(u.env, []string{"REMIT_SERVER=" + s.base})}

	starter := away.start("run", "wait", "--agent", "web")
	u.awaitFile("D-001/output/started")
	require.NoError(t, starter.Process.Signal(syscall.SIGINT))
	assert.Equal(t, 130, starter.status())
	assert.Contains(t, starter.stderr.String(), "stop it with: remit stop ")
	run := parse[audit.Run](t, u.at(s, "show", "last", "--json").stdout)
	assert.Equal(t, []any{audit.Running, u.workspace}, []any{run.Status, run.Workspace.Path})

	follower := &process{Cmd: away.command("events", "last", "--follow", "--json")}
	said, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer said.Close()
	follower.Stderr = said
	pipe, err := follower.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, follower.Start())
	events := bufio.NewReader(pipe)
	_, err = events.Peek(1)
	require.NoError(t, err)
	require.NoError(t, s.Process.Kill())
	s.status()
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(said.Name())
		return strings.Contains(string(text), "waiting for it")
	}, time.Minute, 10*time.Millisecond)

	again := &server{process: u.start("serve", "--resume", "--listen", strings.TrimPrefix(s.base, "http://")), t: t, client: s.client, base: s.base, secret: token}
	defer again.stop()
	followed, err := io.ReadAll(events)
	require.NoError(t, err)
	assert.Zero(t, follower.status())
	assert.Equal(t, u.in(u.home, "events", "last", "--json").stdout, string(followed))
	assert.Contains(t, string(followed), `"type":"run/completed"`)
}

// tlsPair writes a certificate for 127.0.0.1, with its key.
func tlsPair(t *testing.T) string {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	return write(t, filepath.Join(t.TempDir(), "pair.pem"), string(append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)))
}

func TestAServerOfTheHomeTakesItsWork(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("A task too long to stay in its event. ", 3000) + "End."
	u := newUser(t, "openai", modeltest.Play{long: {modeltest.Say("Quick."), modeltest.Say("Again.")}}.Reply)
	pair := tlsPair(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, stdout := io.Pipe()
	c, ended := u.cli(u.home, stdout, io.Discard), make(chan error)
	c.home.Settings = runner.Settings{Workspace: t.TempDir(), Sandbox: "none"}
	go func() {
		ended <- c.withHome(func(a *app.App) error {
			defer stdout.Close()
			return c.serveHome(ctx, a, serving{listen: "0", cert: pair, key: pair, clustered: true})
		})
	}()
	url, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)

	// The command has no key for the model, so only the server can have done the work.
	keyless := &user{t: t, home: u.home, workspace: u.workspace, env: []string{"GORACE=" + quickExit, "TEAM_KEY=a-value-to-mask"}}
	first := keyless.start("run", long, "--agent", "web", "--secret", "TEAM_KEY")
	require.Zero(t, first.status(), &first.stderr)
	assert.Equal(t, "Quick.\n", first.stdout.String())
	assert.Contains(t, first.stderr.String(), "task: A task too long")
	run := parse[audit.Run](t, u.in(u.home, "show", "last", "--json").stdout)
	assert.Equal(t, []any{u.workspace, "", []string{"TEAM_KEY"}}, []any{run.Workspace.Path, run.Actor, run.Secrets})
	second := keyless.start("message", "last", "1", "More.", "--secret", "TEAM_KEY")
	require.Zero(t, second.status(), &second.stderr)
	assert.Equal(t, "Again.\n", second.stdout.String())
	assert.Contains(t, second.stderr.String(), "D-001 web  completed")
	assert.NotContains(t, second.stderr.String(), "task: ")

	file := write(t, filepath.Join(u.workspace, "plan", "e.yaml"), "objective: Look.\nworkspace: .\nsteps: [{id: one, agent: web, task: quick}]\n")
	assert.Equal(t, filepath.Dir(file), parse[orchestrator.Preview](t, u.in(u.home, "run", "-f", file, "--dry-run", "--json").stdout).Workspace)

	assert.Contains(t, u.in(u.home, "ls", "--server", url).stderr, "(tls_invalid)")
	assert.Contains(t, u.in(u.home, "ls", "--server", url, "--server-ca", pair).stdout, run.ID[:8])

	stop()
	require.NoError(t, <-ended)
	assert.Nil(t, client.Shared(u.home, c.server))
}
