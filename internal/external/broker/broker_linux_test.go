package broker

import (
	"errors"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
)

const (
	password = "stored-password-42"
	token    = "request-token-42"
)

// bench is a broker, its record, and the sandbox from which it is called.
type bench struct {
	*Broker
	t      *testing.T
	root   string
	mounts sandbox.Mounts

	mu     sync.Mutex
	bound  []event.Binding
	begun  []event.IntegrationCall
	ended  []event.IntegrationEnded
	broken error
}

func newBench(t *testing.T, kind sandbox.Kind, i config.Integration) *bench {
	t.Parallel()
	box, err := sandbox.New(t.Context(), string(kind), sandbox.Limits{})
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	require.NoError(t, err)
	secrets, err := secret.New(map[string]string{"TOKEN": token})
	require.NoError(t, err)
	b := &bench{t: t, root: t.TempDir()}
	b.mounts = sandbox.Mounts{Output: b.root + "/output", Scratch: b.root + "/scratch", Hidden: []string{b.root}}
	b.Broker = &Broker{Integration: i, Sandbox: box, Home: b.root, Scratch: b.mounts.Scratch, Hidden: b.mounts.Hidden, Secrets: secrets, Record: b.record}
	for _, dir := range []string{b.mounts.Output, b.mounts.Scratch, b.home()} {
		require.NoError(t, os.MkdirAll(dir, 0o755))
	}
	return b
}

func (b *bench) record(all ...event.Data) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, data := range all {
		switch d := data.(type) {
		case event.SecretBound:
			b.bound = d.Bindings
		case event.IntegrationCall:
			b.begun = append(b.begun, d)
		case event.IntegrationEnded:
			b.ended = append(b.ended, d)
		}
	}
	return b.broken
}

func (b *bench) run(script string) string {
	exit, err := b.Sandbox.Run(b.t.Context(), sandbox.Command{Script: script, Mounts: b.mounts, Proxies: map[string]sandbox.Proxy{b.Name: b.Serve}})
	require.NoError(b.t, err)
	return string(exit.Output.Head)
}

func (b *bench) write(path, content string) {
	require.NoError(b.t, os.WriteFile(path, []byte(content), 0o600))
}

// gitServer serves a repository with a tag, to those who know the password.
func gitServer(t *testing.T) (url string) {
	dir := t.TempDir()
	out, err := exec.Command("sh", "-ec", `cd "$0"; git init -q shop; cd shop
		git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first; git tag private-tag`, dir).CombinedOutput()
	require.NoError(t, err, "%s", out)
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestGitUsesCredentialsThatTheCommandCannotRead(t *testing.T) {
	for _, kind := range []sandbox.Kind{sandbox.Bubblewrap, sandbox.Landlock} {
		t.Run(string(kind), func(t *testing.T) {
			b := newBench(t, kind, config.Integration{Name: "git", Command: "git", Deny: []string{"config", "-c"}, Mask: []string{".git-credentials"}})
			url := gitServer(t)
			b.write(b.home()+"/.gitconfig", "[credential]\nhelper = store\n")
			b.write(b.home()+"/.git-credentials", strings.Replace(url, "//", "//me:"+password+"@", 1)+"\n")
			b.write(b.root+"/host-file", "the host's own\n")

			assert.Contains(t, b.run("git ls-remote "+url+"/shop"), "refs/tags/private-tag")
			assert.Contains(t, b.run("echo url="+url+" | git credential fill"), "password=[secret:git]\n")
			second := event.Brokered{Integration: "git", Number: 2}
			assert.Equal(t, event.IntegrationCall{Brokered: second, Args: []string{"credential", "fill"}}, b.begun[1])
			assert.Equal(t, event.IntegrationEnded{Brokered: second, Input: "url=" + url + "\n"}, b.ended[1])

			assert.Contains(t, b.run("git --no-pager -C . config --list; echo status $?"), "(integration_refused): the settings deny \"config\"")
			assert.NotEmpty(t, b.begun[2].Refused)
			assert.Len(t, b.ended, 2)

			assert.NotContains(t, b.run("cat "+b.home()+"/.git-credentials; env"), password)
			assert.Contains(t, b.run("git hash-object "+b.root+"/host-file"), "fatal: could not open")
			b.run("git init " + b.root + "/made; git init " + b.mounts.Output + "/made")
			assert.NoDirExists(t, b.root+"/made")
			assert.NoDirExists(t, b.mounts.Output+"/made")
		})
	}
}

func TestWhatComesOfACall(t *testing.T) {
	b := newBench(t, sandbox.None, config.Integration{Name: "tool", Command: "sh", Env: map[string]string{"KEY": "${TOKEN}"}, Mask: []string{"token"}})
	assert.Equal(t, "[secret:TOKEN] 5\n", b.run(`echo "$(tool -c 'echo $KEY; exit 5'; echo $?)" "$KEY" | xargs`))
	assert.Equal(t, []event.Binding{{Name: "TOKEN", Integration: "tool"}}, b.bound)
	assert.Equal(t, "[secret:tool]\n", b.run(`tool -c 'cd; echo renewed-token-$$ | tee token'`))
	assert.Equal(t, "done\n", b.run(`mkfifo open; tool -c 'echo done' <> open`), "input that never ends")
	assert.Contains(t, b.run(`tool -c yes`), "integration_output_too_large")
	assert.Contains(t, b.run(`tool -c : `+token), "an argument holds a secret")
	assert.Equal(t, []string{"-c", ":", "[secret:TOKEN]"}, b.begun[4].Args)

	b.broken = errors.New("the disk is full")
	assert.Contains(t, b.run(`tool -c 'cd; touch ran'`), "could not be recorded")
	assert.NoFileExists(t, filepath.Join(b.home(), "ran"))

	b.broken, b.Timeout = nil, 50*time.Millisecond
	assert.Contains(t, b.run(`tool -c 'sleep 600'`), "integration_timeout")
	b.Secrets = secret.Set{}
	assert.Contains(t, b.run(`tool -c :`), "secret_required")
	b.Command = "no-such-program"
	assert.Contains(t, b.run(`tool`), "integration_unavailable")
}

func TestRules(t *testing.T) {
	denying := &Broker{Integration: config.Integration{Name: "tool", Deny: []string{"auth token", "status --show-token", "-t"}}}
	allowing := &Broker{Integration: config.Integration{Name: "tool", Allow: []string{"issue list", "--help"}, Deny: []string{"--web"}}}
	for broker, calls := range map[*Broker]map[string]bool{
		denying: {
			"": true, "auth status": true, "token auth": true, "--show-token": true, "status --short --": true, "api /v1/~me --to x": true,
			"auth token": false, "--profile work auth -v --as=bot token": false, "-- AUTH Token": false,
			"--show-token status": false, "status --show-token=1": false, "status --show-tok": false, "status -show-token": false,
			"list -t": false, "list -vt": false, "list -tvalue": false,
			"upload ../home/tool.home/token": false, "upload --file=~/token": false, "upload @~/token": false, "upload /proc/self/environ": false,
		},
		allowing: {"issue list --all": true, "--help": true, "": false, "issue": false, "issue close": false, "--repo issue list close": false, "issue list --web": false},
	} {
		for call, permitted := range calls {
			args := strings.Fields(call)
			assert.Equal(t, permitted, broker.permit(args, args) == nil, call)
		}
	}
}

func TestAUserHasTheirOwnCredentialsOrElseTheSharedOnes(t *testing.T) {
	b := newBench(t, sandbox.Bubblewrap, config.Integration{Name: "who", Command: "git"})
	own := filepath.Join(b.root, "users", "ann", "integrations", "who.home")
	require.NoError(t, os.MkdirAll(own, 0o700))
	b.write(filepath.Join(own, ".gitconfig"), "[user]\nname = ann's\n")
	b.write(filepath.Join(b.home(), ".gitconfig"), "[user]\nname = shared\n")
	for user, want := range map[string]string{"ann": "ann's", "bob": "shared", "": "shared", "bob/../ann": "shared"} {
		b.User = user
		assert.Equal(t, want+"\n", b.run("who config user.name"), user)
	}
}
