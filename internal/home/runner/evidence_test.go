package runner_test

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/record/report"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/orchestrator"
)

type claimed = map[string]any

func flaw(words claimed) string {
	all := claimed{"severity": "high", "remedy": "Mend it."}
	maps.Copy(all, words)
	return string(event.Marshal(all))
}

func reporting(all ...claimed) model.Reply {
	var pairs []string
	for _, words := range all {
		pairs = append(pairs, "report_finding", flaw(words))
	}
	return Call(pairs...)
}

// citingRequests plays, but for an empty reply reports a flaw. In any call, REQUEST stands for the last one that the agent was told of.
func citingRequests(play Play, words claimed) clientFunc {
	return func(req model.Request) (model.Reply, error) {
		task, step := play.Step(req)
		if step >= len(play[task]) {
			return Say("Done."), nil
		}
		reply := play[task][step]
		if reply.Text == "" && len(reply.Calls) == 0 {
			reply = reporting(words)
		}
		reply.Calls = slices.Clone(reply.Calls)
		for _, id := range slices.Backward(regexp.MustCompile(`D-\d+:\d+`).FindAllString(strings.Join(toolResults(req), " "), -1)) {
			for i := range reply.Calls {
				reply.Calls[i].Arguments = strings.ReplaceAll(reply.Calls[i].Arguments, "REQUEST", id)
			}
		}
		return reply, nil
	}
}

func TestEvidenceIsFromThePlaceThatIsNamed(t *testing.T) {
	t.Parallel()
	const line = "verify_tls = False"
	play := Play{"find": {
		Call("read_file", `{"path":"a.py"}`, "read_file", `{"path":"b.py"}`, "grep", fmt.Sprintf(`{"pattern":%q}`, line)),
		reporting(
			claimed{"title": "In the first", "place": "a.py:2", "evidence": line},
			claimed{"title": "Shortened", "place": "b.py:1-2", "evidence": "```\nverify_tls ... = 'changeme'\n```"},
			claimed{"title": "No file", "place": "ap.py:910", "severity": "info"}, claimed{"title": "No line", "place": "a.py:910", "severity": "info"},
			claimed{"title": "An OWASP id", "place": "app.py:1", "cwe": "API1:2023", "severity": "critical"},
			claimed{"title": "Old ciphers", "place": "app.py:1", "cwe": "327", "severity": "low"}, claimed{"title": "No cipher", "place": "app.py:1", "cwe": "327", "severity": "critical"},
			claimed{"title": "Bare", "place": "b.py", "cwe": "798"},
		),
		reporting(claimed{"title": "A key in the source", "place": "b.py:3", "cwe": "798"}), Say("Done."),
	}}
	r := newRig(t).agent("bare").inProcess(play.Reply).open()
	r.write(filepath.Join(r.workspace, "a.py"), "import ssl\n"+line+"\n")
	r.write(filepath.Join(r.workspace, "b.py"), line+"\nword = 'changeme'\nsigner = 'tulips-in-march'\n")
	run := r.run("find", "bare")
	texts, codes := r.resultsOf(run)
	assert.Equal(t, []string{"", "", "place_not_found", "place_not_found", "", "", "", "evidence_missing", ""}, codes[3:])
	assert.Contains(t, texts[3], "Recorded as F-001.")
	assert.Contains(t, texts[5], "the nearest is a")
	assert.Contains(t, texts[6], "it ends at line 2")
	got := map[string]string{}
	for _, f := range run.Findings {
		got[f.Title] = strings.TrimSpace(f.Severity + " " + f.Evidence[0].Label() + " " + f.OWASP)
	}
	assert.Equal(t, map[string]string{
		"In the first": "high a.py:2", "Shortened": "high b.py:1-2", "An OWASP id": "critical app.py:1 API1:2023",
		"Old ciphers": "low app.py:1", "No cipher": "critical app.py:1", "A key in the source": "high b.py:3",
	}, got)
	assert.NotContains(t, string(event.Marshal(run.Findings)), "tulips")
	var lost []string
	for _, g := range r.reportOf(run.ID).NotCovered {
		lost = append(lost, g.Kind+" "+g.What)
	}
	assert.Equal(t, []string{"unproven No file", "unproven No line"}, lost, "the one that was retried under a new title is found")
	r.sound(run.ID)
}

func TestTheGateFailsWhereAFlawMayHaveBeenMissed(t *testing.T) {
	t.Parallel()
	var many []claimed
	for i := range 200 {
		many = append(many, claimed{"title": fmt.Sprint("Flaw ", i), "place": "app.py:1", "severity": "info"})
	}
	play := Play{
		"review": {delegating("bare", "fail"), Say("All is well.")}, "fail": {}, "idle": {Say("Done.")},
		"flood": {reporting(many[:50]...), reporting(many[50:100]...), reporting(many[100:150]...), reporting(many[150:]...), reporting(claimed{"title": "Last", "place": "app.py:1", "severity": "critical"}), Say("Done.")},
	}
	r := newRig(t).agent("bare").inProcess(play.Reply).open()
	assert.Equal(t, "review_incomplete", fault.Code(r.reportOf(r.run("review", "").ID).Gate("critical")))
	assert.Equal(t, "findings_lost", fault.Code(r.reportOf(r.run("flood", "bare").ID).Gate("high")))
	assert.NoError(t, r.reportOf(r.run("idle", "bare").ID).Gate("info"), "unread files do not fail it")
}

func TestCoverageIsCountedFromTheLog(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NotFound)
	play := Play{
		"review": {delegating("bare", "look"), Call("coverage", "{}"), Say("Done.")},
		"look": {Call("read_file", readApp, "read_file", `{"path":"long.txt","limit":1}`, "grep", `{"pattern":"x","path":"lib"}`, "exec", shell(`cd "$WORKSPACE"; cat named.txt | wc; cat -n shown.txt`),
			"web_fetch", fmt.Sprintf(`{"url":"%s/users/ann"}`, site.URL), "note_coverage", `{"leads":["The cache"]}`), Say("Done.")},
	}
	r := newRig(t).agent("bare").serve("openai", play.Reply)
	r.env["REMIT_SANDBOX"] = "bubblewrap"
	for _, name := range []string{"long.txt", "lib/a.py", "named.txt", "other.txt", "shown.txt"} {
		r.write(filepath.Join(r.workspace, name), "a\nb\n")
	}
	r.write(filepath.Join(r.workspace, "openapi.yaml"), "paths:\n  /users/{name}: {get: {}, delete: {}}\n")
	run := r.open().engaged(fmt.Sprintf("scope: {allow: %q}", site.address()))
	made := r.reportOf(run.ID)
	c := made.Coverage
	assert.Equal(t, [][]string{{"app.py", "shown.txt"}, {"long.txt"}, {"lib/a.py", "named.txt"}, {"lib/a.py", "named.txt", "openapi.yaml", "other.txt"}}, [][]string{c.Read, c.Partly, c.Searched, c.Unread})
	page, _ := report.FormatOf("md")
	for _, text := range []string{toolResults(r.lastRequest(play, "review"))[1], string(page.Render(made))} {
		for _, want := range []string{"Of 7 files, 2 read whole", "other.txt", "1 requested and 1 not", "DELETE /users/{name}", "The cache"} {
			assert.Contains(t, text, want)
		}
	}
	r.sound(run.ID)
}

func (r *rig) git(dir string, args ...string) {
	out, err := exec.CommandContext(r.t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"}, args...)...).CombinedOutput()
	require.NoError(r.t, err, "%s", out)
}

func TestGitWorksInAWorktreeAndInAFolderOfARepository(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"bubblewrap", "landlock", "none"} {
		play := func(req model.Request) (model.Reply, error) {
			if len(toolResults(req)) > 0 {
				return Say(strings.Join(toolResults(req), "")), nil
			}
			return Call("exec", shell(`git -C "$WORKSPACE" diff --stat main; cd "$WORKSPACE"; git log --format=%s; git status --short; cd "$TMPDIR"; git init -q own && echo apart`)), nil
		}
		r := newRig(t).agent("bare").inProcess(play)
		r.env["REMIT_SANDBOX"] = kind
		top := r.open().workspace
		r.write(filepath.Join(top, "part", "a.py"), "one\n")
		r.git(top, "init", "-qb", "main")
		r.git(top, "add", ".")
		r.git(top, "commit", "-qm", "first")
		r.git(top, "worktree", "add", "-qb", "side", top+"-tree")
		for _, dir := range []string{top + "-tree", top + "-tree/part", top + "/part"} {
			req := asking("look", "bare", runner.Choices{Workspace: dir})
			req.Base = "main"
			file := filepath.Join(strings.TrimSuffix(dir, "/part"), "part", "a.py")
			r.write(file, "one\n")
			assert.Equal(t, "nothing_changed", fault.Code(failure(r.Start(t.Context(), req))))
			r.write(file, "two\n")
			job, err := r.Start(t.Context(), req)
			require.NoError(t, err)
			run := r.finish(job)
			assert.Regexp(t, `(?s)a.py \| 2 \+-.*first\n M [^\n]*a.py\napart`, run.Result, "%s, %s", kind, dir)
			assert.Regexp(t, `The files:\n- "(part/)?a.py"$`, run.Delegations[0].Task)
			assert.Contains(t, fmt.Sprint(r.reportOf(run.ID).Notices), "uncommitted changes to 1 file")
			req.Base = "--output=x"
			assert.Equal(t, "base_not_found", fault.Code(failure(r.Start(t.Context(), req))))
		}
	}
}

func TestAFolderCannotClaimAnotherRepository(t *testing.T) {
	t.Parallel()
	play := Play{"look": {Call("exec", shell(`git -C "$WORKSPACE" log --format=%s`)), Say("Done.")}}
	r, other := newRig(t).agent("bare").inProcess(play.Reply).open(), t.TempDir()
	r.git(other, "init", "-q")
	r.git(other, "commit", "-qm", "confidential", "--allow-empty")
	r.write(filepath.Join(r.workspace, ".git"), "gitdir: "+other+"/.git\n")
	texts, codes := r.resultsOf(r.run("look", "bare"))
	assert.Equal(t, []string{"command_failed"}, codes)
	assert.NotContains(t, texts[0], "confidential")
}

func TestAChangeDuringTheRunIsTold(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare")
	run := r.inProcess(func(model.Request) (model.Reply, error) {
		r.write(filepath.Join(r.workspace, "app.py"), "other\n")
		return Say("Done."), nil
	}).open().run("look", "bare")
	assert.Contains(t, fmt.Sprint(r.reportOf(run.ID).Notices), "changed while the run was at work")
}

func states(all []audit.Finding) (lines []string) {
	for _, f := range all {
		lines = append(lines, f.ID+" "+f.Severity+" "+report.State(f))
	}
	return lines
}

func TestTriageAndRetest(t *testing.T) {
	t.Parallel()
	site := newSite(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "another customer's order") })
	fetch := Call("web_fetch", fmt.Sprintf(`{"url":"%s/orders/7"}`, site.URL))
	verdict := func(id, verdict string, cite ...string) string {
		return string(event.Marshal(claimed{"id": id, "verdict": verdict, "reason": "I looked.", "cite": cite}))
	}
	checks := []model.Reply{fetch, Call(
		"assess_finding", verdict("1", "fixed", "app.py:1"), "assess_finding", verdict("2", "fixed"), "assess_finding", verdict("4", "fixed", "app.py:1"),
		"assess_finding", verdict("4", "holds", "REQUEST"),
	)}
	play := Play{
		"find": {fetch, reporting(
			claimed{"title": "One", "place": "app.py:1", "severity": "low"}, claimed{"title": "Two", "place": "app.py:1", "severity": "info"}, claimed{"title": "Three", "place": "app.py:1"},
			claimed{"title": "Orders", "place": site.URL + "/orders/7", "cite": []string{"REQUEST"}},
		)},
		"doubt": {Call("findings", `{"ids":["F-004"]}`, "assess_finding", verdict("F-003", "refuted", "app.py:1"), "write_summary", `{"summary":"Mend the orders."}`)},
		"Check whether these findings have been fixed, and give your verdict on each: F-001, F-004, F-005, F-002.": checks,
	}
	r := newRig(t).agent("bare").inProcess(citingRequests(play, nil))
	r.env["REMIT_SANDBOX"] = "bubblewrap"
	first := r.open().engaged(fmt.Sprintf("project: acme\nscope: {allow: %q}\nsteps: [{id: a, agent: bare, task: find}, {id: b, agent: second-look, task: doubt, needs: a}]", site.address()))
	ctx, lead := t.Context(), r.Triage(first.ID, "lead")
	require.NoError(t, failure(lead.Judge(ctx, []string{"2"}, "dismissed", "")))
	assert.Equal(t, "finding_merged", fault.Code(failure(lead.Merge(ctx, []string{"2", "3"}))))
	require.NoError(t, failure(lead.Judge(ctx, []string{"2"}, "open", "")))
	require.NoError(t, failure(lead.Merge(ctx, []string{"1", "2", "3"})))
	require.NoError(t, failure(lead.Split(ctx, []string{"2"})))
	require.NoError(t, failure(lead.Edit(ctx, []string{"4"}, runner.Rewording{Title: new("Any order"), CVSS: new("CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:U/C:H/I:N/A:N")})))
	for range 2 {
		require.NoError(t, failure(lead.Add(ctx, runner.Rewording{Title: new("Own"), Severity: new("low"), Place: new("the office")})))
	}
	require.NoError(t, failure(r.Narrow(ctx, first.ID, orchestrator.Narrowing{Deny: []string{site.URL + "/admin"}}, event.Author{})))
	made := r.reportOf(first.ID)
	assert.Equal(t, []string{"F-001 high open", "F-004 medium open", "F-005 low confirmed", "F-002 info open"}, states(made.Findings))
	orders := made.Findings[1]
	assert.Equal(t, []string{"Mend the orders.", "refuted", "Orders", "lead"}, []string{made.Summary, made.Findings[0].Merged[0].Assessments[0].Verdict, orders.Original.Title, orders.Editor})
	assert.Contains(t, orders.Evidence[0].Received, "another customer's order")

	retest := func() *audit.Run {
		job, err := r.Start(ctx, runner.Request{Retests: first.ID})
		require.NoError(t, err)
		return r.finish(job)
	}
	assert.Equal(t, "not-checked", retest().Findings[0].Retest, "no file has changed")
	r.write(filepath.Join(r.workspace, "app.py"), "pass\n")
	second := retest()
	assert.Equal(t, []string{"F-001 high fixed", "F-004 medium still open", "F-005 low confirmed, not checked", "F-002 info not checked"}, states(second.Findings))
	assert.Equal(t, r.view(first.ID).ScopeNow, second.Rules.Scope)
	project, err := service.ProjectReport(ctx, r.as(""), "Acme", false)
	require.NoError(t, err)
	assert.Equal(t, "3 findings: 1 medium, 1 low, 1 info; 1 still open; 2 not checked; 1 fixed", report.Tally(project.Findings))
	assert.Equal(t, first.ID[:8]+"-F-001", project.Findings[0].ID)
	for _, id := range []string{first.ID, second.ID} {
		r.sound(id)
		out, err := secondVerifier(t, exported(t, r, id))
		require.NoError(t, err, out)
	}
}

// BenchmarkReport makes every format from a record.
func BenchmarkReport(b *testing.B) {
	for _, findings := range []int{200, 2000} {
		b.Run(fmt.Sprintf("findings=%d,files=%d", findings, 50*findings), func(b *testing.B) {
			play, steps := Play{}, "steps:\n"
			r := newRig(b).agent("bare").inProcess(play.Reply)
			for i := range 50 * findings {
				name := fmt.Sprintf("d%d/f%d.py", i/100, i)
				if r.write(filepath.Join(r.workspace, name), "run(sql + name)\n"); i%50 == 0 {
					task := fmt.Sprint("t", i/1000)
					play[task] = append(play[task], Call("read_file", fmt.Sprintf(`{"path":%q}`, name), "report_finding", flaw(claimed{"title": name, "place": name + ":1", "cwe": "89"})))
				}
			}
			for task := range play {
				play[task], steps = append(play[task], Say("Done.")), steps+fmt.Sprintf("- {id: %s, agent: bare, task: %[1]s}\n", task)
			}
			run := r.open().engaged(steps)
			require.Len(b, run.Findings, findings)
			for b.Loop() {
				made, err := report.Make(b.Context(), r.Record(run.ID))
				require.NoError(b, err)
				for _, name := range []string{"md", "html", "csv", "sarif", "json"} {
					format, _ := report.FormatOf(name)
					format.Render(made)
				}
			}
		})
	}
}
