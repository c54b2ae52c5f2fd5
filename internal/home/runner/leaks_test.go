package runner_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/web"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/service"
)

// These are made up, and are joined here so that no scanner takes this file for a leak.
var (
	ownKey      = "Qm7vTz2L" + "xw9RkP4dHs"
	envPassword = "Vb8#qLm2" + "Zr5xT"
	gitToken    = "Jd3kW9pX" + "c6Tn1Ry8Mf4H"
	shapedToken = "ghp_" + "R7mK2xV9qL4tZ8bN3cW6yH1dF5gJ0sPaE2uQ"
	cookie      = "s9Xq4Lm7" + "Tz2Rv8Kd"
	bearer      = "Hn5Wc1Yb" + "6Jf3Gp9Ue7"
)

// leaving returns all that can leave the home of a run, by what it is.
func (r *rig) leaving(id string, withCredentials bool) map[string]string {
	t, ctx := r.t.(*testing.T), r.t.Context()
	path := filepath.Join(t.TempDir(), "run.zip")
	_, err := service.Export(ctx, r.as(""), service.ExportRequest{RunRef: service.RunRef{Run: id}, WithCredentials: withCredentials}, path)
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	out, err := secondVerifier(t, content)
	require.NoError(t, err, out)
	all := map[string]string{"file": path}
	for _, member := range unzipped(t, content) {
		all["export"] += string(member)
	}
	for _, format := range []string{"md", "html", "sarif", "json"} {
		var text strings.Builder
		file, err := service.ReportRun.Call(ctx, r.as(""), service.ReportRequest{RunRef: service.RunRef{Run: id}, ReportOptions: service.ReportOptions{Format: format, WithCredentials: withCredentials}})
		require.NoError(t, err)
		require.NoError(t, file.Write(&text))
		all["report"] += text.String()
	}
	var page bytes.Buffer
	require.NoError(t, web.WriteTrace(ctx, &page, r.App, id))
	all["page"] = page.String()
	files, err := r.Output(ctx, id, "D-001")
	if err == nil { // the page has them in base64
		all["page"] += string(files.Encode())
	}
	return all
}

func TestEachKindOfCredentialGoesOnlyWhereItMay(t *testing.T) {
	t.Parallel()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/login" {
			w.Header().Set("Set-Cookie", "sid="+cookie+"; HttpOnly")
			fmt.Fprintf(w, `{"access_token": %q}`, bearer)
		} else if req.Header.Get("Cookie") == "sid="+cookie && req.Header.Get("Authorization") == "Bearer "+bearer {
			_, _ = io.WriteString(w, "welcome back")
		}
	}))
	defer target.Close()
	play := Play{"work": {
		Call("skill", named("open"), "read_file", `{"path":"/workspace/.env"}`, "grep", `{"pattern":"TOKEN","path":"/workspace"}`),
		Call("exec", shell(`cd $WORKSPACE; cat .git/config notes.txt settings.py; base64 .env; echo $OPEN; cp .env settings.py $OUTPUT; tar czf $OUTPUT/all.tgz notes.txt`)),
		Call("report_finding", claim("A token in the code", "high", "settings.py:1", `TOKEN = "[secret:github-pat:40]"`)),
		curl("-i -c jar " + target.URL + "/login"),
		curl(fmt.Sprintf("-H 'Cookie: sid=%s' -H 'Authorization: Bearer %s' %s/me; tar czf jar.tgz jar", cookie, bearer, target.URL)),
		Call("report_finding", claim("The cookie is not Secure", "low", target.URL, "sid="+cookie+"; HttpOnly")),
		Say("The session is " + cookie + "."),
		Call("exec", shell("cat jar")), Say("Again."),
	}}
	r := newRig(t).agent("bare", "open").serve("anthropic", play.Reply)
	r.declaring("open", "required-secrets: [OPEN]")
	r.write(r.skillFile("open"), "---\nname: open\ndescription: Opens.\nrequired-secrets: [OPEN]\n---\nBody.\n")
	r.workspace = filepath.Join(filepath.Dir(r.dir), "clients", "OtherClient", "shop")
	r.write(r.workspace+"/.env", "DB_USER=shop\nDB_PASSWORD='"+envPassword+"'\nADMIN_PASSWORD=changeme\n")
	r.write(r.workspace+"/.git/config", "[remote \"origin\"]\n\turl = https://ci:"+gitToken+"@git.example/shop.git\n")
	r.write(r.workspace+"/notes.txt", "the key is "+ownKey+"\n")
	r.write(r.workspace+"/settings.py", "TOKEN = \""+shapedToken+"\"\n")
	r.env["REMIT_SANDBOX"], r.env["OPENAI_API_KEY"], r.env["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "bubblewrap", ownKey, "true"
	spans := r.collect()
	job, err := r.open().Start(t.Context(), runner.Request{
		Engagement: fmt.Sprintf("objective: x\nscope: {allow: [%q]}\n%s", target.URL, sideBySide(1)), Choices: r.supplying("OPEN"),
	})
	require.NoError(t, err)
	run := r.finish(job)
	r.sound(run.ID)
	require.Len(t, run.Findings, 2, "a marker, and a value that is kept apart, can be quoted")
	assert.Equal(t, r.workspace, run.Workspace.Path, "the operator still sees it")

	requests := string(event.Marshal(r.server.Requests()))
	for _, seen := range []string{cookie, bearer, "welcome back", "changeme", "DB_USER=shop", "[secret:db_password:13]", "[secret:password:20]", "[secret:OPENAI_API_KEY]", "[secret:OPEN]", "all.tgz was moved"} {
		assert.Contains(t, requests, seen)
	}
	leaving := r.leaving(run.ID, false)
	leaving["spans"] = spans.bytes
	require.Contains(t, spans.bytes, "welcome back", "the spans have the text")
	export := leaving["file"]
	delete(leaving, "file")
	for _, value := range []string{ownKey, "value-of-OPEN", envPassword, gitToken, shapedToken} {
		assert.NotContains(t, requests, value)
		assert.Empty(t, r.holding(value), value)
	}
	for what, text := range leaving {
		for _, value := range []string{ownKey, "value-of-OPEN", envPassword, gitToken, shapedToken, cookie, bearer, "OtherClient", filepath.Dir(r.dir)} {
			assert.Empty(t, regexp.MustCompile(".{0,80}"+regexp.QuoteMeta(value)).FindString(text), what)
		}
	}
	assert.Equal(t, []string{".env", "jar", "settings.py"}, run.Delegations[0].Output.Files)
	assert.Regexp(t, "jar.tgz: it is packed", run.Delegations[0].Output.Skipped)
	assert.NotEmpty(t, r.holdingIn("log", cookie), "the home keeps a target's")

	// Without them an export still replays and reports, but cannot go on.
	elsewhere := newRig(t).serve("anthropic", play.Reply).open()
	_, err = elsewhere.Import(t.Context(), export)
	require.NoError(t, err)
	elsewhere.sound(run.ID)
	more := runner.Resumption{Run: run.ID, Delegation: "D-001", Message: "More.", Choices: elsewhere.supplying("OPEN")}
	_, _, err = elsewhere.Resume(t.Context(), more)
	assert.Equal(t, "value_withheld", fault.Code(err))
	assert.NotContains(t, elsewhere.leaving(run.ID, true)["export"], cookie)
	assert.Zero(t, elsewhere.warned("log_repaired"))

	asked := r.leaving(run.ID, true)
	assert.Contains(t, asked["report"], "sid="+cookie)
	assert.NotContains(t, asked["export"]+asked["report"], "OtherClient")
	backup := filepath.Join(t.TempDir(), "backup.zip")
	_, err = r.Backup(t.Context(), backup)
	require.NoError(t, err)
	restored := newRig(t).serve("anthropic", play.Reply).open()
	_, err = restored.Restore(t.Context(), backup)
	require.NoError(t, err)
	assert.Equal(t, r.workspace, restored.view(run.ID).Workspace.Path, "a backup has every value")
	_, err = elsewhere.Import(t.Context(), asked["file"])
	require.NoError(t, err)
	for _, home := range []*rig{elsewhere, restored} {
		home.env["REMIT_SANDBOX"], more.Choices = "bubblewrap", home.supplying("OPEN")
		require.Equal(t, "Again.", home.resume(more).Delegations[0].Result)
		results := toolResults(home.lastRequest(play, "work"))
		assert.Contains(t, results[len(results)-1], cookie, "/output has the value again")
		home.sound(run.ID)
	}
}

func TestNoLocalPathLeavesTheHome(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare")
	top := filepath.Dir(r.dir)
	script := filepath.Join(top, "OtherClient", "play.yaml")
	r.write(script, "sessions:\n- agent: bare\n  replies:\n  - calls: [{tool: exec, args: {command: 'echo $WORKSPACE $OUTPUT $TMPDIR | tee where'}}]\n"+
		"  - calls: [{tool: read_file, args: {path: app.py}}, {tool: report_finding, args: "+claim("In "+r.workspace, "low", r.workspace+"/app.py:1", hello)+"}]\n  - say: Done.\n")
	r.env["REMIT_SANDBOX"], r.env["REMIT_MODEL"] = "none", "script/"+script
	run := r.open().run("look at "+r.workspace+"/app.py", "bare")
	require.Equal(t, "Done.", run.Result, run.Error)
	require.NoError(t, failure(r.Triage(run.ID, "").Judge(t.Context(), []string{"F-001"}, "confirmed", "")))
	r.sound(run.ID)
	where, err := os.ReadFile(r.outputFile(run.ID, "D-001", "where"))
	require.NoError(t, err)
	assert.Contains(t, string(where), r.workspace)

	// A failure names a file that is no part of the run.
	r.options.Models = func(model.Settings) (model.Client, error) {
		return clientFunc(func(model.Request) (model.Reply, error) {
			return model.Reply{}, fault.New("model_invalid", "open /usr/OtherClient/key: no such file")
		}), nil
	}
	run = r.open().resume(runner.Resumption{Run: run.ID, Message: "More."})
	assert.Contains(t, r.holdingIn("runs", "/usr/OtherClient/key")[0], "runs/", "the operator still sees it")
	leaving := r.leaving(run.ID, false)
	delete(leaving, "file")
	for what, text := range leaving {
		assert.Empty(t, regexp.MustCompile(".{0,60}("+regexp.QuoteMeta(top)+"|OtherClient).{0,20}").FindString(text), what)
	}
}

// inWorkspace runs one step with that setting of the workspace on.
func (r *rig) inWorkspace(setting string) *audit.Run {
	job, err := r.Start(r.t.Context(), runner.Request{Engagement: fmt.Sprintf("objective: x\nworkspace: {path: %q, %s: true}\n%s", r.workspace, setting, sideBySide(1))})
	require.NoError(r.t, err)
	return r.finish(job)
}

func TestAnEditNeverWritesAMarkerOverItsValue(t *testing.T) {
	t.Parallel()
	const marker = "[secret:db_password:13]"
	edit := func(old, replacement string) []string {
		return []string{"str_replace", string(event.Marshal(map[string]string{"path": "/workspace/.env", "old_str": old, "new_str": replacement}))}
	}
	write := func(path, content string) []string {
		return []string{"write_file", string(event.Marshal(map[string]string{"path": path, "content": content}))}
	}
	play := Play{"work": {
		Call(edit("DB_PASSWORD='"+marker+"'", "# rotate\nDB_PASSWORD='"+marker+"'")...),
		Call(write("/workspace/.env", "DEBUG=0\nDB_PASSWORD='"+marker+"'\n")...),
		Call(edit(marker[:9], "x")...),
		Call(edit(envPassword[:5], "x")...),
		Call(write("/workspace/other.env", marker)...),
		Call("exec", shell("echo '"+marker+"' > $WORKSPACE/.env")),
		Call(write("/output/report.md", marker)...),
		Say("Done."),
	}}
	r := newRig(t).agent("bare").serve("openai", play.Reply)
	r.write(r.workspace+"/.env", "DEBUG=1\nDB_PASSWORD='"+envPassword+"'\n")
	run := r.open().inWorkspace("writable")
	var codes []string
	for _, result := range dataOf[event.ToolResult](r, run.ID, run.Delegations[0].SessionID) {
		codes = append(codes, result.Code)
	}
	assert.Equal(t, []string{"", "", "secret_masked", "text_not_found", "secret_masked", "secret_masked", ""}, codes)
	content, err := os.ReadFile(r.workspace + "/.env")
	require.NoError(t, err)
	assert.Equal(t, "DEBUG=0\nDB_PASSWORD='"+envPassword+"'\n", string(content))
	assert.Empty(t, r.holding(envPassword))
}

func TestAnEngagementCanShowTheWorkspacesCredentials(t *testing.T) {
	t.Parallel()
	play := Play{"work": {Call("exec", shell("cat $WORKSPACE/.env")), Say("Done.")}}
	r := newRig(t).agent("bare").serve("openai", play.Reply)
	r.env["GEMINI_API_KEY"] = ownKey
	r.write(r.workspace+"/.env", "DB_PASSWORD="+envPassword+"\nKEY="+ownKey)
	run := r.open().inWorkspace("show_credentials")
	require.Equal(t, audit.Completed, run.Status)
	assert.Equal(t, []string{"DB_PASSWORD=" + envPassword + "\nKEY=[secret:GEMINI_API_KEY]"}, toolResults(r.lastRequest(play, "work")))
}

func TestOnlyAnAdminLetsAScopeNameTheServer(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").inProcess(Play{"work": {Say("Done.")}}.Reply)
	r.write(r.dir+"/config.yaml", "allow_loopback: ['localhost:3000']\n")
	r.env["REMIT_SANDBOX"] = "bubblewrap"
	h := r.open().host(1)
	for entry, code := range map[string]string{
		"localhost:3000": "", "127.0.0.1:3000": "", "shop.example": "", "192.0.2.0/24": "",
		"localhost": "forbidden", "127.0.0.1:5432": "forbidden", "127.0.0.2:3000": "forbidden", "[::1]:22": "forbidden", "127.0.0.0/8": "forbidden", "fe80::1": "forbidden",
	} {
		order := runner.Request{Engagement: fmt.Sprintf("objective: x\nscope: {allow: [%q]}\n%s", entry, sideBySide(1))}
		_, err := h.Preview(t.Context(), by(access.Identity{Name: "ann", Role: access.Operator}, order))
		assert.Equal(t, code, fault.Code(err), entry)
		_, err = h.Preview(t.Context(), by(access.Local, order))
		assert.NoError(t, err, entry)
	}
}
