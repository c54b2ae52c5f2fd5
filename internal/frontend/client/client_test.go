package client

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/api"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/service"
)

func TestOptionsAreCheckedBeforeAnythingIsSent(t *testing.T) {
	for code, cases := range map[string][]Options{
		"": {
			{URL: "http://127.0.0.1:7420/#token=abc"}, {URL: "http://localhost", Token: "t"}, {URL: "http://[::1]:1", Token: "t"},
			{URL: "https://remit.example/team/", Token: "t"},
		},
		"tls_off":        {{URL: "http://remit.example", Token: "t"}, {URL: "http://127.0.0.1.example#token=hidden"}},
		"server_invalid": {{URL: "remit.example:8443#token=hidden"}, {URL: "https://ann:hidden@remit.example", Token: "t"}},
		"token_missing":  {{URL: "https://remit.example"}, {URL: "https://remit.example", Token: "hidden\nline"}},
		"tls_invalid":    {{URL: "https://remit.example", Token: "t", CA: os.DevNull}},
	} {
		for _, opts := range cases {
			_, err := New(opts)
			if assert.Equal(t, code, fault.Code(err), opts.URL) && err != nil {
				assert.NotContains(t, fault.From(err).Text(), "hidden")
			}
		}
	}
}

func TestAnAdvertCountsOnlyWhileItIsLocked(t *testing.T) {
	home := t.TempDir()
	withdraw, err := Advertise(home, &net.TCPAddr{IP: net.IPv6unspecified, Port: 1}, nil, "first")
	require.NoError(t, err)
	c := Shared(home, Options{})
	require.NotNil(t, c)
	assert.Equal(t, "http://127.0.0.1:1", c.URL())
	files, _ := filepath.Glob(filepath.Join(home, "servers", "*"))
	require.Len(t, files, 1)
	info, err := os.Stat(files[0])
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	content, err := os.ReadFile(files[0])
	require.NoError(t, err)
	withdraw()
	require.NoError(t, os.WriteFile(files[0], content, 0o600)) // as a killed server leaves it
	assert.Nil(t, Shared(home, Options{}))
	assert.NoFileExists(t, files[0])

	withdraw, err = Advertise(home, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 2}, nil, "second")
	require.NoError(t, err)
	defer withdraw()
	at, err := c.endpoint()
	require.NoError(t, err)
	assert.Equal(t, "second", at.token)
}

// relayed returns a client of a real server, with meddle between the two.
func relayed(t *testing.T, meddle func(w http.ResponseWriter, r *http.Request, server http.Handler)) (*Client, *app.App) {
	models := modeltest.Start("openai", modeltest.Play{"quick": {modeltest.Say("Quick.")}}.Reply)
	t.Cleanup(models.Close)
	env := map[string]string{"REMIT_HOME": t.TempDir(), "REMIT_MODEL": "openai/test"}
	for _, pair := range models.Env() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	a, err := app.Open(app.Options{Getenv: func(name string) string { return env[name] }})
	require.NoError(t, err)
	runs, err := host.ForServer(a, runner.Settings{Workspace: t.TempDir(), Sandbox: "none"})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		assert.NoError(t, api.Serve(t.Context(), listener, api.Options{Host: runs, Secrets: map[string]access.Identity{"token": access.Local}}))
	})
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: listener.Addr().String()})
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, server) }))
	t.Cleanup(func() {
		relay.Close()
		serving.Wait()
		runs.Close()
		assert.NoError(t, a.Close())
	})
	c, err := New(Options{URL: relay.URL, Token: "token"})
	require.NoError(t, err)
	return c, a
}

// cutOff breaks the connection once so many bytes have gone through.
type cutOff struct {
	http.ResponseWriter
	left int
}

func (w *cutOff) Write(p []byte) (int, error) {
	n, _ := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	w.ResponseWriter.(http.Flusher).Flush()
	if w.left -= n; w.left == 0 {
		return n, errors.New("cut off")
	}
	return n, nil
}

func TestLostAnswersAndBrokenStreamsRepeatNothing(t *testing.T) {
	t.Parallel()
	var starts, streams, requests atomic.Int32
	c, a := relayed(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case r.Method == http.MethodPost && starts.Add(1) < 3:
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case requests.Add(1)%4 == 0:
			http.Error(w, `{"error":{"code":"log_unavailable","message":"no quorum"}}`, http.StatusServiceUnavailable)
		case strings.HasSuffix(r.URL.Path, "/events"):
			server.ServeHTTP(&cutOff{w, 500 << streams.Add(1)}, r)
		default:
			server.ServeHTTP(w, r)
		}
	})
	job, err := service.StartRun.Call(t.Context(), c, service.StartRequest{Request: runner.Request{Objective: "quick", Agent: "web"}})
	require.NoError(t, err)
	var got, want []string
	into := func(all *[]string) func(event.Event) error {
		return func(e event.Event) error {
			*all = append(*all, e.Cursor.String()+string(e.Line()))
			return nil
		}
	}
	require.NoError(t, c.Follow(t.Context(), job.ID, into(&got)))
	require.NoError(t, a.Log.FollowRun(t.Context(), job.ID, into(&want)))
	assert.Equal(t, want, got)
	assert.Greater(t, streams.Load(), int32(2))
	ids, err := a.IDs(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{job.ID}, ids)
}

// shown is a client of a server that shows a run in these states, and then stays at the last.
func shown(t *testing.T, states ...string) (*Client, *[]string) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status, reason, _ := strings.Cut(states[min(int(asked.Add(1)), len(states))-1], " ")
		if status == "down" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		run := audit.Run{Status: audit.Status(status), Reason: reason}
		if reason == "secret_required" {
			run.Stranded = &event.Failure{Code: reason}
		}
		_, _ = w.Write(event.Marshal(run))
	}))
	t.Cleanup(server.Close)
	var warned []string
	c, err := New(Options{URL: server.URL, Token: "token", Warn: func(err error) { warned = append(warned, fault.Code(err)) }})
	require.NoError(t, err)
	return c, &warned
}

func TestAwaitWaitsOnlyForWhatMayPass(t *testing.T) {
	t.Parallel()
	c, warned := shown(t, "running", "down", "down", "down", "interrupted", "interrupted", "waiting server", "completed")
	run, err := c.Await(t.Context(), "run", nil)
	require.NoError(t, err)
	assert.Equal(t, audit.Completed, run.Status)
	assert.Equal(t, []string{"server_unreachable", "run_interrupted"}, *warned)

	c, warned = shown(t, "interrupted", "completed")
	run, err = c.Await(t.Context(), "run", nil)
	require.NoError(t, err)
	assert.Equal(t, audit.Interrupted, run.Status)
	assert.Empty(t, *warned)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, last := range []string{"interrupted", "waiting secret_required", "down"} {
		c, _ := shown(t, "running", last)
		c.takeover, c.outage = time.Millisecond, time.Millisecond
		if run, err := c.Await(ctx, "run", nil); last == "down" {
			assert.Equal(t, "server_unreachable", fault.Code(err))
		} else {
			require.NoError(t, err)
			assert.Equal(t, last, strings.TrimSpace(string(run.Status)+" "+run.Reason))
		}
	}
}

func TestPlainHTTPIsAllowedByTheVariableThatItsRefusalNames(t *testing.T) {
	for value, code := range map[string]string{"1": "", "0": "tls_off", "maybe": "tls_off"} {
		t.Setenv("REMIT_PLAIN_HTTP", value)
		_, err := New(Options{URL: "http://remit.example", Token: "t"})
		assert.Equal(t, code, fault.Code(err), value)
	}
}
