package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/sandbox"
)

func TestATranscriptFollowsThoughEventsComeWhileItLoads(t *testing.T) {
	for slow := range int32(3) { // each of the three requests with which it opens
		r := newRig(t, modeltest.Play{"Read on.": steps(30)}).agent("reader")
		before, during := r.hold("Read on.", 10), r.hold("Read on.", 20)
		id := r.start("Read on.", "reader")
		before.await(t)
		var asked atomic.Int32
		address := r.through(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
			if strings.HasSuffix(req.URL.Path, "/transcript") && strings.HasPrefix(req.URL.Path, "/api/") && asked.Add(1)-1 == slow {
				before.release()
				time.Sleep(1500 * time.Millisecond)
			}
			server.ServeHTTP(w, req)
		})
		p := newTab(t).expectRefusals()
		p.visit(address + "/runs/" + id + "/transcript#token=viewer")
		during.await(t)
		r.showsAll(p, id)
		during.release()
		r.finish(id)
		r.showsAll(p, id)
		becomes(p, true, `((e) => e.scrollHeight - e.scrollTop - e.clientHeight < 5)(document.querySelector("[aria-label=Transcript]"))`)
	}
}

// busy is a run whose agent makes a step every 20 ms, for as long as the test lasts.
func busy(t *testing.T) (*rig, string) {
	r := newRig(t, nil).agent("reader", "jwt-review")
	r.answer = func(req model.Request) (model.Reply, error) {
		time.Sleep(20 * time.Millisecond)
		return modeltest.Call("skill", `{"name":"jwt-review"}`, "glob", pattern(len(req.Messages))), nil
	}
	return r, r.start("Go on.", "reader")
}

func TestALivePageKeepsClicksFocusTextAndOpenRows(t *testing.T) {
	r, id := busy(t)
	p := r.open(access.Operator, "/runs/"+id)
	p.click(".branch .node", "")
	p.click("summary", "jwt-review")
	p.click("textarea", "")
	p.press("Half a")
	events := r.total(id)
	require.Eventually(t, func() bool { return r.total(id) > events+40 }, patience, 20*time.Millisecond)
	p.press(" thought")
	assert.Equal(t, "Half a thought", value[string](p, `document.activeElement.value`))
	p.says("details[open]", "Frozen files")
	p.click(".tabs a", "Transcript")
	p.says(".row", "")
	p.click("[aria-label='Previous event']", "")
	p.says("button", "Leave the replay")
	value[any](p, `(history.back(), null)`)
	becomes(p, "Half a thought", `document.querySelector("textarea")?.value`)
	p.click("button", "Stop")
	p.click("dialog button", "Stop run")
	p.shows(".meta .status", "Cancelled")
}

func TestAClickThatWasMeantForOneCallApprovesNoOther(t *testing.T) {
	r := newRig(t, modeltest.Play{"One.": {writing("one.txt", "1"), say("Done.")}, "Two.": {writing("two.txt", "2"), say("Done.")}}).agent("writer")
	id := r.engage("objective: Write.\napprovals: [{tool: write_file}]\nsteps: [{id: a, agent: writer, task: One.}, {id: b, agent: writer, task: Two.}]")
	mine, colleagues := r.open(access.Operator, "/runs/"+id), r.open(access.Admin, "/runs/"+id)
	mine.shows(".approval .primary:not([aria-disabled])", "Approve", "Approve")
	at := value[[]float64](mine, aim, ".approval button", "Approve")
	// The other tab's call returns as soon as the second request has taken the place of the first.
	value[bool](mine, `(window.moved = new Promise((resolve) => new MutationObserver(() => document.querySelectorAll(".approval").length === 1 && resolve(true))
		.observe(document.body, {childList: true, subtree: true})), true)`)
	colleagues.click(".approval button", "Deny")
	value[bool](mine, `moved`)
	assert.Equal(t, "Approve", value[string](mine, `document.elementFromPoint(...%s).textContent`, at))
	require.NoError(t, mine.hold(at[0], at[1]))

	mine.shows(".approval .primary:not([aria-disabled])", "Approve")
	run, err := r.Run(t.Context(), id)
	require.NoError(t, err)
	assert.ElementsMatch(t, []audit.Verdict{audit.Denied, audit.Pending}, []audit.Verdict{run.Delegations[0].Approvals[0].Verdict, run.Delegations[1].Approvals[0].Verdict})
}

func TestEachTurnHasItsOwnAnswerAndOnlyWorkIsTimed(t *testing.T) {
	r := newRig(t, modeltest.Play{"Look.": {say("Seen."), say("Seen again.")}}).agent("looker")
	id := r.finish(r.start("Look.", "looker")).ID
	time.Sleep(2 * time.Second)
	p := r.open(access.Operator, "/runs/"+id)
	for _, question := range []string{"And now?", "And at last?"} {
		p.click("button", "Follow up")
		p.enter("dialog textarea", question)
		p.click("dialog button", "Send")
		p.says(".outcome", question)
		r.finish(id)
	}
	p.shows(".meta .status", "Failed")
	p.shows(".turns .prose:not(.callout *)", "Look.", "Seen.", "And now?", "Seen again.", "And at last?")
	run := r.finish(id)
	assert.Less(t, run.WorkedMS, run.Ended.Sub(run.Started).Milliseconds()-2000)
	worked := fmt.Sprint(run.WorkedMS, " ms")
	if run.WorkedMS >= 1000 {
		worked = fmt.Sprintf("%.1f s", float64(run.WorkedMS/100)/10)
	}
	p.shows(".meta .worked", worked)
	p.click(".branch .node", "")
	p.shows("[aria-label='Task and result'] .prose:not(.callout *)", "Look.", "Seen.", "And now?", "Seen again.", "And at last?")
}

func TestASavedPageOfALiveRunStandsStill(t *testing.T) {
	r, id := busy(t)
	require.Eventually(t, func() bool { return r.total(id) > 20 }, patience, 20*time.Millisecond)
	p := r.offline(id, maxSaved)
	p.says(".meta .worked", "s")
	first := value[string](p, `document.body.textContent`)
	time.Sleep(1200 * time.Millisecond)
	assert.Equal(t, first, value[string](p, `document.body.textContent`))
}

func TestOnlyWhatCanWorkIsOffered(t *testing.T) {
	r := newRig(t, modeltest.Play{
		"Lead.": {delegating("reader", "Read."), say("It did not finish."), say("Now it has.")}, "Read.": steps(2), "Write.": {writing("a", "b"), say("Denied.")},
	}).agent("reader")
	p := r.open(access.Operator, "/runs/"+r.finish(r.engage("objective: Go.\nsteps: [{id: a, agent: reader, task: Read.}]")).ID)
	p.shows(".run-head button", "Verify", "Export", "Share") // a run with steps takes no follow-up

	id := r.finish(r.engage("objective: Go.\nbudget: {per_delegation: {requests: 1}}\nsteps: [{id: a, agent: reader, task: Read.}]")).ID
	p.visit(r.url + "/runs/" + id + "/D-001")
	p.shows(".run-head button", "Verify", "Export", "Share", "Resume with a higher budget")
	p.says("[aria-label=Message]", "it has run out of budget")
	p.says("[aria-label='Task and result']", "resume the run with “Budget”")

	id = r.finish(r.engage("objective: Lead.\nbudget: {per_delegation: {requests: 1}}")).ID
	p.visit(r.url + "/runs/" + id + "/rules")
	p.shows(".meta .status.warn", "Completed in part")
	p.says(".alerts", "D-001 ran out of budget")
	p.click(".alerts button", "Resume with a higher budget")
	p.enter("dialog [name=budget]", "per_delegation.requests=9")
	p.click("dialog [type=submit]", "")
	p.shows(".meta .status.good", "Completed")
	p.says("[aria-label='Changes to the budget']", "9 requests for each delegationSet by the-operator")

	id = r.engage("objective: Go.\napprovals: {timeout: 2s, require: [{tool: write_file}]}\nsteps: [{id: a, agent: reader, task: Write.}]")
	p.visit(r.url + "/runs/" + id + "/rules")
	p.says(".approval", "write_file")
	r.host.Close() // so no process records that its time is up
	p.shows(".meta .status", "Interrupted")
	p.shows(".approval, [aria-label=Approvals] .badge", "timed out")
	p.click(".run-head button", "Resume")
	p.says("dialog .plan", "goes on")
	p.shows("dialog textarea")
}

func TestAMessageWhoseAnswerWasLostIsDeliveredOnce(t *testing.T) {
	r := newRig(t, modeltest.Play{"Look.": {say("Seen."), say("Noted."), say("Again."), say("Once too often.")}}).agent("looker")
	first := r.hold("Look.", 0)
	id := r.start("Look.", "looker")
	first.await(t)
	var lose atomic.Bool
	address := r.through(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if req.Method == http.MethodPost && lose.Load() {
			server.ServeHTTP(httptest.NewRecorder(), req)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		server.ServeHTTP(w, req)
	})
	p := newTab(t).expectRefusals()
	p.visit(address + "/runs/" + id + "/D-001#token=operator")
	sendTwice := func(text string) {
		lose.Store(true)
		p.enter("textarea", text)
		p.click("form [type=submit]", "")
		p.says("form [role=alert]", "502")
		lose.Store(false)
		p.click("form [type=submit]", "")
		becomes(p, "", `document.querySelector("textarea").value`)
	}
	sendTwice("Mind the cookies.")
	p.shows(".queued .prose", "Mind the cookies.")
	first.release()
	r.finish(id)
	p.shows(".queued")
	sendTwice("And now?")
	assert.Equal(t, "Again.", r.finish(id).Result)
}

func TestACheckSaysWhatADryRunSays(t *testing.T) {
	r := newRigIn(t, bubblewrap(t), nil).agent("reader")
	p := r.open(access.Operator, "/")
	p.click("button", "New run")
	p.enter("dialog [aria-label='Start from']", "engagement")
	p.enter("dialog [name=engagement]", "objective: Go.\nmodel: openai/gpt\nscope:\n  allow: [shop.example]\n  window: {until: 2020-01-01, zone: UTC}\napprovals: [{tool: mcp__none__x}]\n")
	p.click("dialog button", "Check")
	p.shows(".checked .code", "approval_unused", "model_key_missing", "scope_closed")
	p.shows(".checked pre", "6 approvals: [{tool: mcp__none__x}]", "2 model: openai/gpt", "5 window: {until: 2020-01-01, zone: UTC}")
	p.enter("dialog [name=engagement]", "objective: Go.")
	p.click("dialog button", "Check")
	p.says(".checked", "can run")
	p.enter("dialog [name=model]", "openai/gpt")
	p.shows(".checked *")
}

func bubblewrap(t *testing.T) string {
	if _, err := sandbox.New(t.Context(), "bubblewrap", sandbox.Limits{}); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	return "bubblewrap"
}

func TestATabFollowsItsUserAndItsShare(t *testing.T) {
	r := review(t)
	id := r.finish(r.start("Review the shop.", "")).ID
	bob, err := r.Tokens().Issue(t.Context(), access.Identity{Name: "bob", Role: access.Operator}, time.Now())
	require.NoError(t, err)
	share := func(steer bool) {
		_, err := sharing.As(r.App, access.Local).Share(t.Context(), id, sharing.Share{User: "bob", Steer: steer})
		require.NoError(t, err)
	}
	share(false)
	one := r.open(access.Admin, "/runs/"+id)
	one.shows(".run-head button", "Verify", "Export", "Share", "Follow up")
	two := one.another()
	two.visit(r.url + "/#token=" + bob.Secret)
	one.says(".who", "bob")
	one.shows(".run-head button", "Verify", "Export")
	share(true)
	value[any](one, `Object.defineProperty(document, "hidden", {value: false}) && null`)
	one.shows(".run-head button", "Verify", "Export", "Follow up")
	two.click("[aria-label='Sign out']", "")
	one.shows("h1", "Sign in")
}

func TestAStoppedRunIsNarrowedFromNow(t *testing.T) {
	r := newRigIn(t, bubblewrap(t), modeltest.Play{"Wait.": {say("Done.")}}).agent("prober")
	r.hold("Wait.", 0)
	id := r.engage("objective: Go.\nscope: {allow: ['shop.example:443']}\nsteps: [{id: a, agent: prober, task: Wait.}]")
	_, err := r.host.Stop(t.Context(), id, "")
	require.NoError(t, err)
	began := time.Now().Truncate(time.Millisecond)
	p := r.open(access.Operator, "/runs/"+id+"/rules")
	p.click("button", "Narrow the scope")
	p.enter("dialog [name=deny]", "shop.example:433")
	p.enter("dialog [name=until]", "2020-01-01T00:00Z")
	p.click("dialog [type=submit]", "")
	p.says(".toast", "shop.example:433 takes nothing from the scope")
	assert.WithinRange(t, r.finish(id).Scope().Window.Until, began, time.Now())
	p.click("button", "Verify")
	p.says(".proof", "the seal holds")
}

func TestAQuoteDeepInALongResultIsScrolledTo(t *testing.T) {
	for name, call := range map[string]model.Reply{"past the cut": calling("exec", map[string]string{"command": `cat "$WORKSPACE"/*.txt`}), "only in the stored output": calling("exec", map[string]string{"command": `cat "$WORKSPACE"/*.txt "$WORKSPACE"/filler*`})} {
		t.Run(name, func(t *testing.T) {
			const quote = "password = hunter-two"
			r := newRig(t, modeltest.Play{"Look.": {
				call, calling("report_finding", map[string]string{"title": "A password", "severity": "low", "place": "the settings", "cwe": "CWE-798", "remedy": "Move it.", "evidence": quote}), say("Done."),
			}}).agent("looker")
			r.write(filepath.Join(r.workspace, "long.txt"), strings.Repeat("a line of no interest\n", 900)+quote+"\n")
			r.write(filepath.Join(r.workspace, "filler"), strings.Repeat("a later line\n", 3000))
			p := r.open(access.Viewer, "/runs/"+r.finish(r.start("Look.", "looker")).ID+"/findings")
			p.click(".evidence a", "")
			p.says("mark", quote)
			p.says(".row.marked pre", "a line of no interest\n")
			becomes(p, true, `((r) => document.elementFromPoint(r.left + 2, r.top + 2)?.matches("mark"))(document.querySelector("mark").getBoundingClientRect())`)
		})
	}
}

func TestRetriesAreShown(t *testing.T) {
	r := newRig(t, nil).agent("reader")
	var attempts atomic.Int32
	mended := make(chan struct{})
	r.answer = func(model.Request) (model.Reply, error) {
		if attempts.Add(1) <= 5 {
			return model.Reply{}, &model.Transient{Fault: fault.New("model_unavailable", "the provider answered 500"), After: time.Millisecond}
		}
		select {
		case <-mended:
		case <-t.Context().Done():
		}
		return say("Done."), nil
	}
	p := r.open(access.Viewer, "/runs/"+r.start("Go.", "reader"))
	p.shows("[data-note=repeat]", "Attempt 5 failed: the provider answered 500")
	close(mended)
	p.shows(".meta .status", "Completed")
	p.shows("[data-note=repeat]")
}

func TestWhatTheModelSawIsExact(t *testing.T) {
	r := newRig(t, modeltest.Play{"Go.": {modeltest.Call("glob", `{"pattern":"*","n":9007199254740993,"x":1.10}`, "glob", `{"pattern":`), say("Done.")}}).agent("reader")
	p := r.open(access.Viewer, "/runs/"+r.finish(r.start("Go.", "reader")).ID+"/transcript")
	p.click(".row:has(.prose) .speech:not(.given *) .seen", "")
	p.click("dialog summary", "mended")
	p.says("dialog pre", "n: 9007199254740993\nx: 1.10")
	p.says("dialog .callout", "the model was shown {} in their place")
}

func TestAFormLosesNeitherItsTextNorItsError(t *testing.T) {
	r := review(t)
	arrived, answer := make(chan struct{}), make(chan struct{})
	address := r.through(func(w http.ResponseWriter, req *http.Request, server http.Handler) {
		if req.Method == http.MethodPost {
			close(arrived)
			<-answer
		}
		server.ServeHTTP(w, req)
	})
	p := newTab(t).expectRefusals()
	p.visit(address + "/#token=operator")
	p.click("button", "New run")
	p.enter("dialog textarea", "A long objective.")
	p.enter("dialog [name=workspace]", "../home")
	p.press(kb.Escape)
	p.shows("dialog")
	p.click("button", "New run")
	becomes(p, "A long objective.", `document.querySelector("dialog textarea")?.value`)
	p.click("dialog [type=submit]", "")
	<-arrived
	p.click("dialog [aria-label=Close]", "")
	close(answer)
	p.says(".toast", "forbidden")
}

func TestMarkdownIsRenderedAndFetchesNothing(t *testing.T) {
	text := "# Title\n\n- **bold** and `code`\n\n[your bank](https://other.example/x) [run](javascript:window.ran=1) ![logo](https://other.example/a.png)\n\n" + markup
	r := newRig(t, modeltest.Play{"Go.": {say(text)}}).agent("reader")
	p := r.open(access.Viewer, "/runs/"+r.finish(r.start("Go.", "reader")).ID)
	p.shows(".outcome .h, .outcome li b, .outcome li li code", "Title", "bold", "code")
	p.inert(".outcome", "your bank (https://other.example/x) run (javascript:window.ran=1) [image: logo] (https://other.example/a.png)")
	p.inert(".outcome", markup)
	assert.Equal(t, []bool{true, true}, value[[]bool](p, `[...document.querySelectorAll(".markdown a")].map((a) => a.href === a.textContent)`))
	p.click(".outcome button", "Exact text")
	becomes(p, text, `document.querySelector(".outcome pre")?.textContent`)
}
