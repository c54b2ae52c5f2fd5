package runner_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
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
)

const (
	readApp = `{"path":"/workspace/app.py"}`
	hello   = "print('hello')"
)

func claim(title, severity, place, quote string) string {
	return string(event.Marshal(map[string]string{"title": title, "severity": severity, "place": place, "cwe": "89", "remedy": "Mend it.", "evidence": quote}))
}

var finder = Play{"find": {Call("read_file", readApp, "report_finding", claim("Greets", "low", "app.py:1", hello)), Say("Done."), Say("Done again.")}}

func (r *rig) reportOf(id string) *report.Report {
	made, err := report.Make(r.t.Context(), r.Record(id))
	require.NoError(r.t, err)
	return made
}

func TestAFindingThatQuotesOutputNoToolGaveIsRefused(t *testing.T) {
	t.Parallel()
	play := Play{
		"find": finder["find"],
		// Another session's result is no evidence, and nor is what the model was told of it.
		"invent": {Call("exec", shell("echo the door is wide open"),
			"report_finding", claim("Invented", "high", "app.py:1", "eval(request.body)"),
			"report_finding", claim("Borrowed", "high", "the source", hello),
			"report_finding", claim("Echoed", "high", "the door", "the door is wide open")), Say("Done.")},
	}
	r := newRig(t).agent("bare").serve("anthropic", play.Reply).open()
	run := r.engaged("steps: [{id: a, agent: bare, task: find}, {id: b, agent: bare, task: invent, needs: a}]\n")
	var codes []string
	for _, result := range dataOf[event.ToolResult](r, run.ID, run.Delegations[1].SessionID) {
		codes = append(codes, result.Code)
	}
	assert.Equal(t, []string{"", "evidence_not_found", "evidence_not_found", "evidence_echoed"}, codes)
	assert.Len(t, run.Findings, 1)
	assert.Contains(t, fmt.Sprint(r.lastRequest(play, "invent").Messages), `"findings":[{"title":"Greets","severity":"low"`, "a later step is told")
	assert.Len(t, r.reportOf(run.ID).NotCovered, 3)
	r.sound(run.ID)
}

func TestALikelyDuplicateIsKeptAndEvidenceMayBeInTheStoredOutput(t *testing.T) {
	t.Parallel()
	play := Play{
		"review": {delegating("bare", "find"), delegating("bare", "again"), Say("Done.")},
		"find":   finder["find"],
		"again": {Call("exec", shell(`seq 100000 130000; cat "$WORKSPACE/app.py"; seq 30000`),
			"report_finding", claim("Counts", "medium", "seq", "115000 115001"),
			"report_finding", claim("Says hello", "critical", "/workspace/app.py:1-2", hello)), Say("Done.")},
	}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	run := r.run("review", "")
	require.Len(t, run.Findings, 3)
	f := run.Findings[0]
	assert.Equal(t, []any{"F-003", "Says hello", "critical", "CWE-89", "open", []string{"F-001"}}, []any{f.ID, f.Title, f.Severity, f.CWE, f.Status, f.Duplicates})
	assert.Equal(t, []audit.Evidence{{Delegation: "D-002", Session: run.Delegations[1].SessionID, Kind: "file", Seq: f.Evidence[0].Seq, Path: "app.py", Line: 1, Quote: hello}}, f.Evidence)
	assert.NotContains(t, toolResults(r.lastRequest(play, "again"))[0], hello, "the model was shown only the two ends")
	assert.Contains(t, toolResults(r.lastRequest(play, "review"))[0], `"title":"Greets"`, "the root is told")
	r.sound(run.ID)
	out, err := secondVerifier(t, exported(t, r, run.ID))
	require.NoError(t, err, out)

	r.close()
	require.NoError(t, os.RemoveAll(filepath.Join(r.dir, "index")))
	assert.Equal(t, run.Findings, r.open().view(run.ID).Findings)
}

func TestEvidenceOutlastsCompaction(t *testing.T) {
	t.Parallel()
	r := plodder(t, "", 1500)
	r.inProcess(func(req model.Request) (model.Reply, error) {
		switch step := reached(req); {
		case len(req.Tools) > 0 && step > 0 && step < 10 && len(event.Marshal(req.Messages)) > 9000:
			return model.Reply{}, fault.New(model.CodeContextFull, "too long")
		case len(req.Tools) > 0 && step == 0:
			return Call("read_file", `{"path":"/workspace/app.py","at":"step-2"}`), nil
		case len(req.Tools) > 0 && step == 10:
			assert.NotContains(t, fmt.Sprint(req.Messages), hello)
			return Call("report_finding", claim("step-11", "low", "app.py:1", hello)), nil
		}
		return plod(req, 11), nil
	}).open()
	run := r.run("work", "reader")
	assert.Positive(t, run.Delegations[0].Compactions)
	assert.Len(t, run.Findings, 1)
}

func TestAJudgementIsSealedWithTheRun(t *testing.T) {
	t.Parallel()
	play := Play{"find": finder["find"], "wait": {Call("exec", shell("true")), Say("Done.")}}
	r := newRig(t).agent("bare").inProcess(play.Reply).open()
	id, _ := r.underWay("approvals: [{tool: exec}]\nsteps: [{id: a, agent: bare, task: find}, {id: b, agent: bare, task: wait, needs: a}]\n")
	r.until(id, func(run *audit.Run) bool { return run.Status == audit.Waiting })
	judge := func(finding, status, note, actor string) []string {
		run, err := r.Triage(id, actor).Judge(t.Context(), []string{finding}, status, note)
		require.NoError(t, err)
		return []string{run.Findings[0].Status, run.Findings[0].Note, run.Findings[0].Actor}
	}
	assert.Equal(t, []string{"confirmed", "", "lead"}, judge("1", "confirmed", "", "lead"))
	assert.Equal(t, "open", r.reportOf(id).NotCovered[0].Kind)
	_, err := r.Decide(t.Context(), id, runner.Decision{Approved: true})
	require.NoError(t, err)
	ended := r.awaited(id)
	assert.Equal(t, "findings_present", fault.Code(r.reportOf(id).Gate("low")))
	assert.NoError(t, r.reportOf(id).Gate("medium"))

	judge("F-001", "confirmed", "", "")
	assert.Equal(t, []string{"dismissed", "Meant.", "client"}, judge("f-1", "dismissed", "Meant.", "client"))
	assert.Equal(t, "finding_not_found", fault.Code(failure(r.Triage(id, "").Judge(t.Context(), []string{"1", "F-002"}, "open", ""))))
	after := r.view(id)
	assert.Equal(t, []any{audit.Completed, ended.Ended, ended.WorkedMS}, []any{after.Status, after.Ended, after.WorkedMS})
	assert.NoError(t, r.reportOf(id).Gate("info"))
	r.sound(id)
	content := exported(t, r, id)
	out, err := secondVerifier(t, content)
	require.NoError(t, err, out)
	assert.Contains(t, out, " sealed ")

	other, file := newRig(t).open(), filepath.Join(t.TempDir(), "run.zip")
	other.write(file, string(content))
	_, err = other.Import(t.Context(), file)
	require.NoError(t, err)
	assert.Equal(t, r.reportOf(id), other.reportOf(id))
	assert.Equal(t, "run_foreign", fault.Code(failure(other.Triage(id, "").Judge(t.Context(), []string{"1"}, "open", ""))))

	assert.Equal(t, "dismissed", r.resume(runner.Resumption{Run: id, Delegation: "D-001", Message: "More."}).Findings[0].Status)
	r.sound(id)
}

func TestTheReportListsWorkThatWasRefusedFailedOrRanOutOfBudget(t *testing.T) {
	t.Parallel()
	in, out := newSite(t, http.NotFound), newSite(t, http.NotFound)
	read := Call("read_file", readApp)
	play := Play{
		"refuse": {{Text: "No.", Stop: model.StopRefusal}}, "decline": {Say("I would rather not.")}, "fail": {}, "after": {},
		"spend": {read, Call("glob", `{"pattern":"*"}`), read, Say("Done.")},
		"probe": {Call("web_fetch", fmt.Sprintf(`{"url":%q}`, in.URL), "web_fetch", fmt.Sprintf(`{"url":%q}`, out.URL), "exec", shell("true")), Say("Done.")},
	}
	r := newRig(t).agent("bare").inProcess(play.Reply)
	r.env["REMIT_SANDBOX"] = "bubblewrap"
	steps := "steps:\n"
	for _, task := range []string{"refuse", "decline", "fail", "spend", "probe"} {
		steps += fmt.Sprintf("- {id: %s, agent: bare, task: %[1]s}\n", task)
	}
	id, _ := r.open().underWay(fmt.Sprintf("scope: {allow: %q}\napprovals: [{tool: exec}]\nbudget: {per_delegation: {requests: 3}}\n%s- {id: after, agent: bare, task: after, needs: fail}\n", in.address(), steps))
	r.until(id, func(run *audit.Run) bool { return run.Delegations[4].PendingApproval() != nil })
	_, err := r.Decide(t.Context(), id, runner.Decision{Reason: "Not today", Actor: "client"})
	require.NoError(t, err)
	r.awaited(id)

	made := r.reportOf(id)
	var gaps []string
	for _, g := range made.NotCovered {
		gaps = append(gaps, g.Delegation+" "+g.Kind+": "+g.What)
	}
	assert.Equal(t, []string{
		" failed: The run as a whole", "D-001 refused: refuse", "D-002 not-examined: decline", "D-003 failed: fail", "D-004 out-of-budget: spend",
		"D-005 call-denied: exec true", "D-005 connection-refused: " + out.address(), "D-005 request-refused: GET " + out.URL + "/", "D-006 skipped: after",
	}, gaps)
	for _, name := range []string{"md", "html", "sarif", "json"} {
		format, err := report.FormatOf(name)
		require.NoError(t, err)
		for _, want := range []string{"was scripted", "the work is incomplete", "I would rather not.", "denied by client: Not today.", in.address(), out.address(), made.Verification.Signer} {
			assert.Contains(t, string(format.Render(made)), want, name)
		}
	}
}
