package main

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/home/workspace"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/secret/relay"
)

const (
	skillHead  = "---\nname: big\ndescription: Big.\n"
	smallSkill = skillHead + "---\nLook.\n"
)

// player is a user whose model gives these replies, and then says what its last call gave.
func player(t *testing.T, replies ...model.Reply) *user {
	return newUser(t, "openai", func(req model.Request) (model.Reply, error) {
		if _, step := (modeltest.Play{}).Step(req); step < len(replies) {
			return replies[step], nil
		}
		return modeltest.Say(req.Messages[len(req.Messages)-1].Text), nil
	})
}

// typing is the step that runs a command in this process.
func (u *user) typing(args ...string) doctest.Step {
	return func(ctx context.Context) string {
		var stdout, stderr strings.Builder
		u.cli(u.home, &stdout, &stderr).main(ctx, args)
		return stdout.String() + stderr.String()
	}
}

// working is the step that gives a task to an agent with those keys.
func (u *user) working(t *testing.T, keys string) doctest.Step {
	write(t, filepath.Join(u.home, "agents", "tester.yaml"), "description: Tests.\n"+keys)
	return u.typing("run", "Look.", "--agent", "tester", "--workspace", u.workspace)
}

// sparse makes a file that takes no room.
func sparse(t *testing.T, path string, size int) {
	if _, err := os.Stat(path); err != nil {
		write(t, path, "")
	}
	require.NoError(t, os.Truncate(path, int64(size)))
}

func engagementOf(text func(n int) string) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		path := write(t, filepath.Join(t.TempDir(), "engagement.yaml"), text(n))
		return func(context.Context) string {
			_, err := engagement.Load(path)
			return doctest.Told(err)
		}
	}
}

func secretsOf(shape func(n int) (count, size int)) doctest.Attempt {
	return func(_ *testing.T, n int) doctest.Step {
		count, size := shape(n)
		values := map[string]string{}
		for i := range count {
			values[fmt.Sprint("KEY", i)] = padded(strconv.Itoa(i), size)
		}
		return func(context.Context) string {
			_, err := secret.New(values)
			return doctest.Told(err)
		}
	}
}

// carriedSecrets come to n bytes as NAME=value, with one byte between any two.
func carriedSecrets(t *testing.T, n int) doctest.Step {
	const count = 32
	values := map[string]string{}
	for i := range count {
		name := fmt.Sprint("KEY", i)
		values[name] = padded(name, (n+1+i)/count-len(name)-2)
	}
	return func(context.Context) string {
		set, err := secret.New(values)
		require.NoError(t, err)
		return doctest.Told(relay.Check(set))
	}
}

func workspaceOf(files int) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		dir := t.TempDir()
		for i := range files {
			sparse(t, filepath.Join(dir, strconv.Itoa(i)), (n+i)/files)
		}
		return func(ctx context.Context) string {
			_, err := workspace.Copy(ctx, dir, nil) // with no store, since nothing may be stored
			return doctest.Told(err)
		}
	}
}

func workspaceFiles(t *testing.T, n int) doctest.Step {
	dir := t.TempDir()
	doctest.Files(t, dir, n)
	return func(ctx context.Context) string {
		_, err := workspace.Copy(ctx, dir, nil)
		return doctest.Told(err)
	}
}

func skillWith(file string, text func(n int) string) doctest.Attempt {
	return examined("ls", file, text)
}

func examined(verb, file string, text func(n int) string) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		u := player(t)
		write(t, filepath.Join(u.workspace, "big", "SKILL.md"), smallSkill)
		write(t, filepath.Join(u.workspace, "big", file), text(n))
		return u.typing("skills", verb, u.workspace, "--json")
	}
}

func bundleFiles(t *testing.T, n int) doctest.Step {
	u := player(t)
	write(t, filepath.Join(u.workspace, "big", "SKILL.md"), smallSkill)
	doctest.Files(t, filepath.Join(u.workspace, "big"), n-1)
	return u.typing("skills", "ls", u.workspace, "--json")
}

func packedBundle(t *testing.T, n int) doctest.Step {
	u := player(t)
	write(t, filepath.Join(u.workspace, "big", "SKILL.md"), smallSkill)
	for i := range 4 {
		sparse(t, filepath.Join(u.workspace, "big", strconv.Itoa(i)), (n-len(smallSkill)+i)/4)
	}
	return u.typing("packs", "build", u.workspace, "--name", "big", "--version", "1.0.0", "-o", filepath.Join(t.TempDir(), "big.zip"))
}

// oneMember only states its size, which must be enough to refuse it.
func oneMember(name string) func(*zip.Writer, int) error {
	return func(w *zip.Writer, n int) error {
		_, err := w.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: uint64(n)})
		return err
	}
}

// largeArchive is too large itself to be refused for how well it is compressed.
func largeArchive(w *zip.Writer, n int) error {
	ballast, err := w.CreateHeader(&zip.FileHeader{Name: "ballast"})
	if err == nil {
		_, err = io.WriteString(ballast, padded("", n/99))
	}
	return errors.Join(err, oneMember("data")(w, n-n/99))
}

func emptyMembers(w *zip.Writer, n int) (err error) {
	for i := 0; i < n && err == nil; i++ {
		_, err = w.CreateRaw(&zip.FileHeader{Name: strconv.Itoa(i)})
	}
	return err
}

func zipOf(members func(*zip.Writer, int) error, verb ...string) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		var content strings.Builder
		w := zip.NewWriter(&content)
		require.NoError(t, members(w, n))
		require.NoError(t, w.Close())
		return player(t).typing(append(verb, write(t, filepath.Join(t.TempDir(), "big.zip"), content.String()))...)
	}
}

func longEvent(t *testing.T, n int) doctest.Step {
	export, err := zip.OpenReader(doctest.Path(t, "fixtures/format1/export.zip"))
	require.NoError(t, err)
	defer export.Close()
	return zipOf(func(w *zip.Writer, n int) error {
		for _, member := range export.File {
			if member.Name != "events.jsonl" {
				require.NoError(t, w.Copy(member))
			}
		}
		events, err := w.Create("events.jsonl")
		require.NoError(t, err)
		_, err = io.WriteString(events, padded("", n)+"\n")
		return err
	}, "verify")(t, n)
}

func loads(shape func(n int) (skills, characters int)) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		skills, characters := shape(n)
		var calls []string
		for i := range skills {
			calls = append(calls, "skill", fmt.Sprintf(`{"name":"s%d"}`, i))
		}
		u := player(t, modeltest.Call(calls...))
		for i := range skills {
			write(t, filepath.Join(u.home, "skills", fmt.Sprint("s", i), "SKILL.md"), "---\ndescription: Big.\n---\n"+padded("", (characters+i)/skills))
		}
		return u.working(t, "skills:\n"+numbered("- s%d\n", skills))
	}
}

// answering is the step that asks a model server with that handler.
func answering(t *testing.T, handler http.HandlerFunc) doctest.Step {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	u := player(t)
	u.env = append(u.env, "OPENAI_BASE_URL="+server.URL)
	return u.working(t, "")
}

func replyOf(t *testing.T, n int) doctest.Step {
	return answering(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for n, piece := n, padded("", 256<<10); n > 0; n -= len(piece) {
			for _, part := range []string{`data: {"choices":[{"delta":{"content":"`, piece[:min(n, len(piece))], "\"}}]}\n\n"} {
				_, _ = io.WriteString(w, part) // what this server allocates counts too
			}
		}
		fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
	})
}

func waitOf(t *testing.T, seconds int) doctest.Step {
	return answering(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		w.WriteHeader(http.StatusTooManyRequests)
	})
}

func callsOf(t *testing.T, n int) doctest.Step {
	return player(t, modeltest.Call(strings.Fields(strings.Repeat("glob {} ", n))...)).working(t, "")
}

func repeats(t *testing.T, n int) doctest.Step {
	var replies []model.Reply
	for range 1 + n {
		replies = append(replies, modeltest.Call("glob", `{"pattern":"*"}`))
	}
	return player(t, append(replies, modeltest.Say("Done."))...).working(t, "")
}

func garbles(t *testing.T, n int) doctest.Step {
	var replies []model.Reply
	for i := range n {
		replies = append(replies, modeltest.Call(fmt.Sprint("glob", i), "{}"))
	}
	return player(t, append(replies, modeltest.Say("Done."))...).working(t, "")
}

func tasksOf(t *testing.T, n int) doctest.Step {
	u := player(t, delegate(strings.Fields(numbered("task%d ", n))...))
	return u.typing("run", "Look.", "--workspace", u.workspace)
}

func findingWith(field string) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		var words event.Wording
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"title":"Flaw","severity":"low","place":"a.py:1",%q:%q}`, field, strings.Repeat("é", n)), &words))
		return func(context.Context) string {
			_, err := finding.Tidy(words)
			if field == "quote" {
				_, err = finding.ReadQuote(strings.Repeat("é", n))
			}
			return doctest.Told(err)
		}
	}
}

func noteOf(t *testing.T, n int) doctest.Step {
	u := player(t)
	require.Zero(t, u.in(u.home, "import", doctest.Path(t, "fixtures/format1/export.zip")).status)
	return u.typing("findings", "dismiss", "last", "F-001", "--note", padded("", n))
}

func configOf(format string) doctest.Attempt {
	return func(_ *testing.T, n int) doctest.Step {
		return func(context.Context) string {
			_, err := config.Parse(config.File, fmt.Appendf(nil, format, n))
			return doctest.Told(err)
		}
	}
}

func temperatureOf(t *testing.T, n int) doctest.Step {
	u := player(t)
	write(t, filepath.Join(u.home, "agents", "tester.yaml"), fmt.Sprintf("description: Tests.\ntemperature: %d\n", n))
	return u.typing("agents", "show", "tester", "--workspace", u.workspace)
}

func replicasOf(t *testing.T, n int) doctest.Step {
	nats := httptest.NewServer(nil) // it is never asked
	t.Cleanup(nats.Close)
	return player(t).typing("serve", "--nats", "nats://"+nats.Listener.Addr().String(), "--replicas", strconv.Itoa(n))
}

func foldersOf(t *testing.T, n int) doctest.Step {
	u := player(t)
	for i := range n {
		require.NoError(t, os.Mkdir(filepath.Join(u.workspace, strconv.Itoa(i)), 0o700))
	}
	return u.typing("skills", "ls", u.workspace, "--json")
}

func quoteOf(_ *testing.T, n int) doctest.Step {
	return func(context.Context) string {
		_, err := finding.ReadQuote(strings.Repeat("é ", n))
		return doctest.Told(err)
	}
}

// compactionsOf has a provider find one request too long n times.
func compactionsOf(t *testing.T, n int) doctest.Step {
	var asked atomic.Int64
	return newUser(t, "openai", func(req model.Request) (model.Reply, error) {
		if len(req.Tools) == 0 {
			return modeltest.Say("A summary."), nil
		}
		if before := int(asked.Add(1)) - 1; before == 0 {
			return modeltest.Call("glob", `{"pattern":"*"}`), nil
		} else if before <= n {
			return model.Reply{}, errors.New("prompt is too long: it exceeds the maximum context length")
		}
		return modeltest.Say("Done."), nil
	}).working(t, "")
}

// unapproved checks the default, and outwaits a shorter time.
func unapproved(t *testing.T, seconds int) doctest.Step {
	const text = "objective: Look.\nworkspace: .\napprovals: {require: [{tool: glob}], %s}\nsteps: [{id: s, agent: web, task: Look.}]\n"
	u := player(t, modeltest.Call("glob", `{"pattern":"*"}`))
	path := filepath.Join(u.workspace, "engagement.yaml")
	usual, err := engagement.Load(write(t, path, fmt.Sprintf(text, "")))
	require.NoError(t, err)
	require.EqualValues(t, 1000*(seconds-1), usual.Rules.Approvals.TimeoutMS)
	return u.typing("run", "--json", "-f", write(t, path, fmt.Sprintf(text, "timeout: 50ms")))
}

// delegationsOf holds each worker's request until all but one have come, and then a little longer.
func delegationsOf(t *testing.T, n int) doctest.Step {
	var arrived, together atomic.Int64
	gate := make(chan struct{})
	u := newUser(t, "openai", func(req model.Request) (model.Reply, error) {
		switch _, step := (modeltest.Play{}).Step(req); {
		case req.Tools[0].Name != "delegate":
			if arrived.Add(1) == int64(n-1) {
				time.Sleep(200 * time.Millisecond)
				together.Store(arrived.Load())
				close(gate)
			}
			select {
			case <-gate:
			case <-t.Context().Done():
			}
		case step == 0:
			return delegate(strings.Fields(numbered("task%d ", n))...), nil
		}
		return modeltest.Say("Done."), nil
	})
	return func(ctx context.Context) string {
		said := u.typing("run", "Look.", "--workspace", u.workspace)(ctx)
		require.Equal(t, []int64{int64(n - 1), int64(n)}, []int64{together.Load(), arrived.Load()}, said)
		return "The rest wait"
	}
}

// leaving is the step that runs an agent which leaves n bytes in /output.
func leaving(t *testing.T, n int) (*user, doctest.Step) {
	u := player(t, modeltest.Call(command(fmt.Sprintf("truncate -s %d big", n))...))
	return u, u.working(t, "")
}

func outputOf(t *testing.T, n int) doctest.Step {
	u, work := leaving(t, n)
	return func(ctx context.Context) string {
		work(ctx)
		return u.typing("show", "last", "--json")(ctx)
	}
}

func traceOf(t *testing.T, n int) doctest.Step {
	u, work := leaving(t, n)
	work(t.Context())
	return u.tracing(t)
}

func tracedTextOf(t *testing.T, n int) doctest.Step {
	u := player(t, modeltest.Say(padded("", n)))
	u.working(t, "")(t.Context())
	return u.tracing(t)
}

// tracing is the step that writes an offline page, and gives the run as it carries it.
func (u *user) tracing(t *testing.T) doctest.Step {
	page := filepath.Join(t.TempDir(), "trace.html")
	return func(ctx context.Context) string {
		said := u.typing("trace", "last", "--html", page)(ctx)
		html, err := os.ReadFile(page)
		require.NoError(t, err, said)
		_, saved, _ := strings.Cut(string(html), `id="saved">`)
		saved, _, _ = strings.Cut(saved, "</script>")
		return saved
	}
}

// opinionOf has a model review a skill whose files have n bytes together.
func opinionOf(files int) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		u := player(t, modeltest.Say(`{"summary":"Fine.","concerns":[]}`))
		write(t, filepath.Join(u.workspace, "big", "SKILL.md"), smallSkill)
		for i := range files {
			write(t, filepath.Join(u.workspace, "big", fmt.Sprint(i, ".md")), strings.Repeat("a word ", n)[:(n+i)/files])
		}
		return u.typing("skills", "review", u.workspace, "--json", "--model", "openai/test-model")
	}
}
