package main

import (
	"archive/zip"
	"bufio"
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
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/courier"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/finding"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/promise"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/workspace"
)

const (
	skillHead  = "---\nname: big\ndescription: Big.\n"
	smallSkill = skillHead + "---\nLook.\n"
)

func told(err error) string {
	if err == nil {
		return ""
	}
	return fault.Code(err) + ": " + fault.From(err).Text()
}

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
func (u *user) typing(args ...string) func(context.Context) string {
	return func(ctx context.Context) string {
		var stdout, stderr strings.Builder
		u.cli(u.home, &stdout, &stderr).main(ctx, args)
		return stdout.String() + stderr.String()
	}
}

// working is the step that gives a task to an agent with those keys.
func (u *user) working(t *testing.T, keys string) func(context.Context) string {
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

func engagementOf(text func(n int) string) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
		path := write(t, filepath.Join(t.TempDir(), "engagement.yaml"), text(n))
		return func(context.Context) string {
			_, err := engagement.Load(path)
			return told(err)
		}
	}
}

func secretsOf(shape func(n int) (count, size int)) attempt {
	return func(_ *testing.T, n int) func(context.Context) string {
		count, size := shape(n)
		values := map[string]string{}
		for i := range count {
			values[fmt.Sprint("KEY", i)] = padded(strconv.Itoa(i), size)
		}
		return func(context.Context) string {
			set, err := secret.New(values)
			if err == nil {
				err = courier.Check(set)
			}
			return told(err)
		}
	}
}

func workspaceOf(files int) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
		dir := t.TempDir()
		for i := range files {
			sparse(t, filepath.Join(dir, strconv.Itoa(i)), (n+i)/files)
		}
		return func(ctx context.Context) string {
			_, err := workspace.Copy(ctx, dir, nil) // with no store, since nothing may be stored
			return told(err)
		}
	}
}

func workspaceFiles(t *testing.T, n int) func(context.Context) string {
	dir := t.TempDir()
	for i := range n {
		if name := filepath.Join(dir, strconv.Itoa(i)); i%1000 == 0 {
			write(t, name, "")
		} else {
			require.NoError(t, os.Link(filepath.Join(dir, strconv.Itoa(i-i%1000)), name))
		}
	}
	return func(ctx context.Context) string {
		_, err := workspace.Copy(ctx, dir, nil)
		return told(err)
	}
}

func skillWith(file string, text func(n int) string) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
		u := player(t)
		write(t, filepath.Join(u.workspace, "big", "SKILL.md"), smallSkill)
		write(t, filepath.Join(u.workspace, "big", file), text(n))
		return u.typing("skills", "ls", u.workspace, "--json")
	}
}

func bundleFiles(t *testing.T, n int) func(context.Context) string {
	u := player(t)
	first := write(t, filepath.Join(u.workspace, "big", "SKILL.md"), smallSkill)
	for i := range n - 1 {
		require.NoError(t, os.Link(first, filepath.Join(u.workspace, "big", strconv.Itoa(i))))
	}
	return u.typing("skills", "ls", u.workspace, "--json")
}

func packedBundle(t *testing.T, n int) func(context.Context) string {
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

func zipOf(members func(*zip.Writer, int) error, verb ...string) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
		var content strings.Builder
		w := zip.NewWriter(&content)
		require.NoError(t, members(w, n))
		require.NoError(t, w.Close())
		return player(t).typing(append(verb, write(t, filepath.Join(t.TempDir(), "big.zip"), content.String()))...)
	}
}

func longEvent(t *testing.T, n int) func(context.Context) string {
	export, err := zip.OpenReader(promise.Path(t, "fixtures/format1/export.zip"))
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

func legacyWith(file string) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
		u := player(t)
		dir := filepath.Join(u.workspace, "D-003")
		require.NoError(t, os.CopyFS(dir, os.DirFS(promise.Path(t, "fixtures/legacy/D-003"))))
		sparse(t, filepath.Join(dir, file), n)
		return u.typing("import", dir)
	}
}

func legacyBundles(t *testing.T, n int) func(context.Context) string {
	const skills = 20
	u := player(t)
	dir := filepath.Join(u.workspace, "D-001")
	write(t, filepath.Join(dir, "input", "task.md"), "Look.")
	for i := range skills {
		sparse(t, write(t, filepath.Join(dir, "input", "skills", fmt.Sprint("s", i), "SKILL.md"), smallSkill)+".data", (n+i)/skills-len(smallSkill))
	}
	return u.typing("import", dir)
}

const logHeader = `{"type":"session","version":0,"id":"s%d","createdAt":1772442000000%s}` + "\n"

func logsOf(t *testing.T, n int) func(context.Context) string {
	const logs = 8
	u := player(t)
	for i, parent := 0, ""; i < logs; i, parent = i+1, `,"parentSession":"s0","origin":"subagent"` {
		sparse(t, write(t, filepath.Join(u.workspace, fmt.Sprint("s", i), "session.jsonl"), fmt.Sprintf(logHeader, i, parent)), (n+i)/logs)
	}
	return u.typing("import", u.workspace)
}

func messagesOf(t *testing.T, n int) func(context.Context) string {
	u := player(t)
	messages := numbered(`{"type":"user/message","seq":%d,"time":1772442000200,"data":{"content":[{"type":"text","text":"Go on."}],"source":{"kind":"user"}}}`+"\n", n)
	return u.typing("import", write(t, filepath.Join(u.workspace, "session.jsonl"), fmt.Sprintf(logHeader, 0, "")+messages))
}

func loads(shape func(n int) (skills, characters int)) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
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

func resourceOf(t *testing.T, n int) func(context.Context) string {
	u := player(t, modeltest.Call("skill", `{"name":"big"}`, "skill", `{"name":"big","resource":"notes.md"}`))
	write(t, filepath.Join(u.home, "skills", "big", "SKILL.md"), smallSkill)
	write(t, filepath.Join(u.home, "skills", "big", "notes.md"), padded("", n))
	return u.working(t, "skills: [big]\n")
}

// answering is the step that asks a model server with that handler.
func answering(t *testing.T, handler http.HandlerFunc) func(context.Context) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	u := player(t)
	u.env = append(u.env, "OPENAI_BASE_URL="+server.URL)
	return u.working(t, "")
}

func replyOf(t *testing.T, n int) func(context.Context) string {
	return answering(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for piece := padded("", 256<<10); n > 0; n -= len(piece) {
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":\"%s\"}}]}\n\n", piece[:min(n, len(piece))])
		}
		fmt.Fprint(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
	})
}

func waitOf(t *testing.T, seconds int) func(context.Context) string {
	return answering(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		w.WriteHeader(http.StatusTooManyRequests)
	})
}

func callsOf(t *testing.T, n int) func(context.Context) string {
	return player(t, modeltest.Call(strings.Fields(strings.Repeat("glob {} ", n))...)).working(t, "")
}

func repeats(t *testing.T, n int) func(context.Context) string {
	var replies []model.Reply
	for range 1 + n {
		replies = append(replies, modeltest.Call("glob", `{"pattern":"*"}`))
	}
	return player(t, append(replies, modeltest.Say("Done."))...).working(t, "")
}

func tasksOf(t *testing.T, n int) func(context.Context) string {
	u := player(t, delegate(strings.Fields(numbered("task%d ", n))...))
	return u.typing("run", "Look.", "--workspace", u.workspace)
}

func commandOf(t *testing.T, n int) func(context.Context) string {
	return player(t, modeltest.Call(command(padded("#", n))...)).working(t, "")
}

func editOf(t *testing.T, n int) func(context.Context) string {
	return player(t, modeltest.Call(append(command(fmt.Sprintf("truncate -s %d big", n)), "str_replace", `{"path":"big","old_str":"a","new_str":"b"}`)...)).working(t, "")
}

func findingWith(field string) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
		var report event.FindingReported
		require.NoError(t, json.Unmarshal(fmt.Appendf(nil,
			`{"title":"Flaw","severity":"low","place":"a.py:1","remedy":"Mend it.","quote":"a line of some length",%q:%q}`, field, strings.Repeat("é", n)), &report))
		return func(context.Context) string {
			_, err := finding.Tidy(report)
			return told(err)
		}
	}
}

func findingsOf(t *testing.T, n int) func(context.Context) string {
	calls := []string{"read_file", `{"path":"/workspace/db.py"}`}
	for i := range n {
		calls = append(calls, "report_finding", fmt.Sprintf(`{"title":"Flaw %d","severity":"low","place":"%d.py:1","remedy":"Mend it.","evidence":"SELECT * FROM orders"}`, i, i))
	}
	u := player(t, modeltest.Call(calls[:2]...), modeltest.Call(calls[2:]...))
	write(t, filepath.Join(u.workspace, "db.py"), flawedLine)
	return u.working(t, "")
}

func noteOf(t *testing.T, n int) func(context.Context) string {
	u := player(t)
	require.Zero(t, u.in(u.home, "import", promise.Path(t, "fixtures/format1/export.zip")).status)
	return u.typing("findings", "dismiss", "last", "F-001", "--note", padded("", n))
}

func toolsOf(shape func(n int) (tools, schemaBytes int)) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
		tools, size := shape(n)
		offers := mcp.NewServer(&mcp.Implementation{Name: "many"}, nil)
		for i := range tools {
			schema := json.RawMessage(padded(`{"type":"object","properties":{},"description":"`, size-2) + `"}`)
			offers.AddTool(&mcp.Tool{Name: fmt.Sprint("tool", i), InputSchema: schema}, nil)
		}
		server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return offers }, nil))
		t.Cleanup(server.Close)
		u := player(t)
		write(t, filepath.Join(u.home, "config.yaml"), "mcp_servers: {many: {url: '"+server.URL+"'}}\n")
		return u.working(t, "mcp_servers: [many]\n")
	}
}

func maskOf(t *testing.T, n int) func(context.Context) string {
	u := player(t, modeltest.Call(command("tracker")...))
	write(t, filepath.Join(u.home, "config.yaml"), "integrations: {tracker: {command: 'true', mask: [token]}}\n")
	write(t, filepath.Join(u.home, "integrations", "tracker.home", "token"), padded("", n))
	return u.working(t, "integrations: [tracker]\n")
}

// asking starts a server in this process, and returns a way to ask it. That gives the
// text of a refusal, and leaves any other answer open until the test ends.
func asking(t *testing.T) func(ctx context.Context, method, route string, body *io.SectionReader) string {
	u := player(t)
	printed, stdout := io.Pipe()
	ended := make(chan int)
	go func() {
		status := u.cli(u.home, stdout, io.Discard).main(t.Context(), []string{"serve", "--listen", "0", "--workspace", u.workspace})
		_ = stdout.Close()
		ended <- status
	}()
	t.Cleanup(func() { _ = printed.Close(); assert.Zero(t, <-ended) })
	var base, token string
	for lines := bufio.NewScanner(printed); token == "" && lines.Scan(); {
		base, token, _ = strings.Cut(lines.Text(), "/#token=")
	}
	return func(ctx context.Context, method, route string, body *io.SectionReader) string {
		req, err := http.NewRequestWithContext(ctx, method, base+"/api/v1"+route, http.NoBody)
		require.NoError(t, err)
		if body != nil {
			req.Body, req.ContentLength = io.NopCloser(body), body.Size()
			req.Header.Set("Expect", "100-continue") // as curl does
		}
		req.Header.Set("Authorization", "Bearer "+token)
		reply, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		t.Cleanup(func() { _ = reply.Body.Close() })
		if reply.StatusCode == http.StatusOK {
			return ""
		}
		text, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		return string(text)
	}
}

func bodyOf(route string) attempt {
	return func(t *testing.T, n int) func(context.Context) string {
		ask, path := asking(t), filepath.Join(t.TempDir(), "body")
		sparse(t, path, n)
		return func(ctx context.Context) string {
			file, err := os.Open(path)
			require.NoError(t, err)
			defer file.Close()
			body := io.NewSectionReader(file, 0, int64(n))
			said := ask(ctx, http.MethodPost, route, body)
			sent, _ := body.Seek(0, io.SeekCurrent)
			assert.Zero(t, sent, "its stated length is enough to refuse it")
			return said
		}
	}
}

func streamsOf(t *testing.T, n int) func(context.Context) string {
	ask := asking(t)
	return func(ctx context.Context) (said string) {
		for range n {
			said += ask(ctx, http.MethodGet, "/notices", nil)
		}
		return said
	}
}
