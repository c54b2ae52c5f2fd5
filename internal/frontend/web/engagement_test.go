package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func (r *rig) engage(engagement string) string {
	taken, err := r.host.Start(r.t.Context(), runner.Request{Engagement: engagement, Choices: runner.Choices{By: team}})
	require.NoError(r.t, err)
	return taken.Run
}

func calling(tool string, arguments map[string]string) model.Reply {
	return modeltest.Call(tool, string(event.Marshal(arguments)))
}

// fitsAPhone checks the page as it stands, and leaves it at a phone's width.
func (p *tab) fitsAPhone() {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(375, 800))
	assert.Empty(p.t, value[[]string](p, overlaps))
}

func TestCallsAreApprovedAndDeniedInTheBrowser(t *testing.T) {
	long := "<b>bold</b>\n" + strings.Repeat("filler ", 3000) + "the very end"
	r := newRig(t, modeltest.Play{"Write.": {writing("yes.txt", long), writing("no.txt", "No."), writing("never.txt", "Never."), say("Written.")}}).agent("writer")
	id := r.engage(`
objective: Take notes.
approvals: [{tool: write_file}]
steps:
  - {id: notes, agent: writer, task: Write.}
  - {id: summary, agent: writer, task: Sum up., needs: [notes]}`)

	viewer := r.open(access.Viewer, "/?status=waiting")
	viewer.shows("tbody .status", "Waiting")
	viewer.says("tbody .badge", "Needs approval")
	viewer.click("tbody a", "Take notes.")
	viewer.shows("[data-note=root]", "Step notes", "Step summary, needs notes")
	viewer.says("[data-of=D-002] .node-tags", "for notes")
	viewer.says(".approval", "An operator must answer it.")
	viewer.shows(".approval button, .approval input")

	p := r.open(access.Operator, "/runs/"+id+"/transcript")
	p.says(".approval pre", long)
	p.says(".approval", "tool: write_file")
	p.click(".approval button", "Approve")
	p.says(".approval pre", "no.txt")
	p.click(".tabs a", "Rules")
	p.says("[aria-label=Approvals]", "approved by the-operator")
	p.enter(".approval input", "Not that one.")
	p.click(".approval button", "Deny")
	p.says(".approval pre", "never.txt")
	p.fitsAPhone()

	p.shows(".meta .status", "Waiting")
	p.click(".run-head button", "Stop")
	p.click("dialog button", "Stop run")
	p.shows(".meta .status", "Cancelled")
	p.shows("[aria-label=Approvals] .badge", "approved by the-operator", "denied by the-operator", "abandoned")
	p.shows(".approvals-title, .approval")
	d := r.finish(id).Delegations[0]
	assert.Equal(t, []string{"yes.txt"}, d.Output.Files)
	assert.Equal(t, "Not that one.", d.Approvals[1].Reason)
	p.click(".tabs a", "Transcript")
	p.says("[data-type='approval/decided']", "denied by the-operator: Not that one.")
}

func TestAFindingIsJudgedAndLeadsToItsEvidence(t *testing.T) {
	const quote = `run("<img src=x>" + name)`
	reporting := func(title, severity, place string) model.Reply {
		return calling("report_finding", map[string]string{"title": title, "severity": severity, "place": place, "cwe": "CWE-78", "remedy": "Pass a list.", "evidence": quote})
	}
	r := newRig(t, modeltest.Play{
		"Look.": {reading("app.py"), reporting("Loose name", "low", "app.py:1"), reporting("Shell <i>injection</i>", "high", "app.py:2"), say("Two flaws.")},
	}).agent("looker")
	r.write(filepath.Join(r.workspace, "app.py"), "name = input()\n"+quote+"\n")
	id := r.finish(r.start("Look.", "looker")).ID

	p := r.open(access.Operator, "/runs/"+id)
	p.shows(".delivery.found .badge", "1 high", "1 low")
	p.click(".delivery.found", "")
	p.shows(".flaw h3", "Shell <i>injection</i>", "Loose name")
	p.click("button", "Report")
	p.shows("[aria-label='Download the report'] button", "HTML", "Markdown", "CSV", "SARIF", "JSON")
	p.click("dialog button", "Edit the title")
	p.enter("dialog [name=client]", "Acme")
	p.click("dialog button", "Save")
	p.shows("dialog")
	p.click("[data-finding=F-001] input", "")
	p.click("[data-finding=F-002] input", "")
	p.click(".selection button", "Merge")
	p.click("dialog button", "Merge")
	p.shows(".flaw h3", "Shell <i>injection</i>")
	p.click("[data-finding=F-001] button", "Split off")
	p.click("li[data-finding=F-001] button", "Edit")
	p.enter("dialog [name=impact]", "None.")
	p.click("dialog button", "Save")
	p.says("[data-finding=F-001] .facts", "None.")
	assert.Equal(t, "Acme", r.finish(id).Heading.Client)
	p.click("[data-finding=F-001] button", "Dismiss")
	p.enter("dialog textarea", "Only a test uses it.")
	p.click("dialog button", "Dismiss")
	p.shows(".dismissed .judgement", "dismissed by the-operator Only a test uses it.")
	p.shows("dialog")
	p.click("[data-finding=F-002] button", "Confirm")
	p.click("dialog button", "Confirm")
	p.shows("[aria-label=Findings] .judgement", "confirmed by the-operator")
	p.shows(".tabs .count, .counts .badge", "1", "1 high")
	p.fitsAPhone()
	assert.Equal(t, audit.FindingConfirmed, r.finish(id).Findings[0].Status)

	p.click("[data-finding=F-002] .evidence a", "app.py:2")
	p.shows(".row.marked details[open] mark", quote)

	p.expectRefusals() // the offline page cuts the server off
	saved := r.offline(id, maxSaved)
	saved.click(".tabs a", "Findings")
	saved.says(".dismissed", "Loose name")
	saved.shows(".page button")
	saved.click("[data-finding=F-002] .evidence a", "app.py:2")
	saved.shows(".row.marked details[open] mark", quote)
}

func TestALiveScopeIsNarrowed(t *testing.T) {
	var reached atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer site.Close()
	host := site.Listener.Addr().String()
	fetching := func(path string) model.Reply { return calling("web_fetch", map[string]string{"url": site.URL + path}) }
	r := newRigIn(t, bubblewrap(t), modeltest.Play{"Probe.": {fetching("/a"), fetching("/b"), say("Probed.")}}).agent("prober")
	second := r.hold("Probe.", 1)
	id := r.engage(fmt.Sprintf("objective: Probe the site.\nscope: {allow: [%q], rate: 5/s}\nbudget: {requests: 2}\nsteps: [{id: probe, agent: prober, task: Probe.}]", host))
	second.await(t)

	p := r.open(access.Operator, "/runs/"+id+"/rules")
	p.shows("[data-measure=Requests], [data-measure=Cost]", "Requests 1 of 2", "Cost unknown, no limit")
	p.click("button", "Narrow the scope")
	p.enter("dialog [name=deny]", host)
	p.enter("dialog [name=rate]", "1/s")
	p.click("dialog button", "Narrow")
	p.shows("[aria-label=Scope] dd", host, host, "1 request a second")
	p.says("[aria-label=Narrowings]", "by the-operator")
	p.shows("dialog")
	second.release()
	p.shows("[aria-label=Connections] tbody .badge", "scope_denied", "allowed")
	assert.EqualValues(t, 1, reached.Load())

	require.Equal(t, "budget_exhausted", r.finish(id).Delegations[0].Error.Code)
	p.click("button", "Resume with a higher budget")
	p.says("dialog .plan", "tries its last turn again")
	p.enter("dialog [name=budget]", "requests=1,000, time=30 minutes")
	p.click("dialog button", "Resume")
	p.shows(".meta .status", "Completed")
	p.shows("[data-measure=Requests]", "Requests 3 of 1,000")
	p.says("[data-measure=Time]", "of 30m")
	p.fitsAPhone()
	p.click("[aria-label=Connections] a", host)
	p.says(".row.marked", "Connection refused to "+host)
}

func TestAnEngagementStartsWithASecretOfWhichOnlyTheNameShows(t *testing.T) {
	const token = "Zq7x-never-shown"
	r := newRig(t, modeltest.Play{"Export.": {calling("exec", map[string]string{"command": `echo "got $ERP_TOKEN"`}), say("Exported."), say("Exported again.")}}).agent("clerk", "erp")
	r.write(filepath.Join(r.home, "skills", "erp", "SKILL.md"), "---\nname: erp\ndescription: Exports.\nallowed-tools: Bash\nrequired-secrets: [ERP_TOKEN, ERP_TENANT]\n---\nExport.\n")
	const engagement = "objective: Export the orders.\nsteps:\n  - {id: export, agent: clerk, task: Export., skills: [erp]}\n"

	p := r.open(access.Operator, "/").expectRefusals()
	p.click("button", "New run")
	p.enter("dialog [aria-label='Start from']", "engagement")
	p.enter("dialog [name=engagement]", engagement+"budgte: {}")
	p.click("dialog button", "Check")
	p.says(".checked .callout", "Line 4: ")
	p.shows(".checked pre", "4 budgte: {}")
	p.enter("dialog [name=engagement]", engagement)
	p.click("dialog button", "Check")
	p.says(".checked .facts", "export clerk")
	p.click("dialog button", "Add a secret")
	p.enter(".secrets input.mono", "ERP_TOKEN")
	p.enter(".secrets [type=password]", token)
	p.click("dialog button", "Start run")

	p.shows(".meta .status", "Completed")
	p.shows(".branch [data-note=key]", "Given ERP_TOKEN", "Not given ERP_TENANT")
	p.shows(".branch [data-note=skill]", "Activated erp")
	p.says(".branch [data-note=narrow]", "exec")
	r.finish(value[string](p, `location.pathname.split("/")[2]`))
	p.click(".branch .node", "")
	p.says("[aria-label=Secrets]", "given to skill erp")

	p.enter("textarea", "Again.")
	p.click("form button", "Resume")
	p.says("form [role=alert]", "secret_required")
	p.enter("[aria-label='Value of ERP_TOKEN']", token)
	p.click("form button", "Resume")
	p.says("[aria-label='Task and result']", "Exported again.")
	p.shows("[type=password]")
	p.click(".tabs a", "Transcript")
	p.says("[data-type='secret/bound']", "Secret ERP_TOKEN given to skill erp")
	p.click(".call summary", "exec")
	p.says(".call pre", "got [secret:ERP_TOKEN]")
	assert.NotContains(t, value[string](p, `JSON.stringify([document.body.outerHTML, localStorage, sessionStorage, performance.getEntries()])`), token)
}

// liveTest is a run on a site of the test's own, whose third request is held.
func liveTest(t *testing.T, play modeltest.Play) (r *rig, engagement string) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "sid", Value: "k9Lm2xQ47ZpW81rTy"})
		fmt.Fprint(w, "<h1>The page ", r.URL.Path, "</h1>")
	}))
	t.Cleanup(site.Close)
	send := func(method, path, body string) model.Reply {
		return calling("web_fetch", map[string]string{"url": site.URL + path, "method": method, "body": body})
	}
	play["Probe."] = []model.Reply{send("GET", "/account", ""), send("GET", "/reset", ""), send("POST", "/orders", "item=7"), send("POST", "/orders", "item=8"), say("Done.")}
	return newRigIn(t, "bubblewrap", play).agent("prober"),
		fmt.Sprintf("objective: Test the shop.\nscope: {allow: %q, deny: /reset, headers: {X-Engagement: A-17}}\napprovals: [http: write]\nsteps: [{id: s, agent: prober, task: Probe.}]", site.URL)
}

func TestRequestsAreApprovedListedAndRead(t *testing.T) {
	r, engagement := liveTest(t, modeltest.Play{})
	id := r.engage(engagement)
	p := r.open(access.Operator, "/runs/"+id)
	p.click(".tabs a", "Requests")
	p.says(".approval .verbatim", "item=7")
	p.shows("tbody .badge", "200", "refused")
	p.click(".approval button:not([aria-disabled])", "Approve all like it")
	p.shows("tbody .badge", "200", "refused", "200", "200")
	p.enter("[aria-label='In headers and bodies']", "item=8")
	p.shows("tbody .badge", "200")
	p.click("tbody a", "/orders")
	p.says("dialog .verbatim", "<h1>The page /orders</h1>")
	p.says("dialog .verbatim", "sid=[credential:")
	p.click("dialog label", "cookies")
	p.says("dialog .verbatim", "sid=k9Lm2xQ47ZpW81rTy")
	p.click("dialog a", "a call of D-001")
	p.click(".row a", "/reset")
	p.says("dialog .verbatim", "not sent (scope_denied)")
}
