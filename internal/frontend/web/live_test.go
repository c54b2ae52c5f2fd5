package web

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/service"
)

func TestChipsAppearAsSkillsLoad(t *testing.T) {
	r := review(t)
	root, first, second, last := r.hold("Review the shop.", 0), r.hold("Check the login.", 0), r.hold("Check the login.", 1), r.hold("Check the login.", 2)
	p := r.open(access.Viewer, "/runs/"+r.start("Review the shop.", ""))
	p.shows(".pending", "Nothing delegated yet")
	root.release()
	p.shows(".branch .loads", "Skills 0 loaded")
	p.shows(".chip")

	first.release()
	p.shows(".chip", "jwt-review")
	p.shows(".branch .loads", "Skills 1 loaded")

	second.release()
	p.shows("[data-outcome] .what", "Skill jwt-review", "Skill cors-review", "Skill jwt-review repeated", "Skill sql-review failed skill_not_found")
	p.shows(".chip", "jwt-review", "cors-review")
	p.shows(".branch .loads", "Skills 2 loaded")
	p.shows(".delivery")

	last.release()
	p.shows(".delivery", "The login is sound.", "notes.md")
	p.says(".outcome", "The shop is sound.")
	p.shows(".meta .status", "Completed")

	p.click("[data-outcome=failed] a", "")
	p.says(".row.marked details[open]", `skill "sql-review" is not`)
}

// pattern makes calls differ, since a model that repeats itself is stopped.
func pattern(i int) string { return fmt.Sprintf(`{"pattern":"*.%d"}`, i) }

func steps(n int) (replies []model.Reply) {
	for i := range n {
		reply := modeltest.Call("glob", pattern(i))
		reply.Text = fmt.Sprint("Step ", i)
		replies = append(replies, reply)
	}
	return append(replies, say("Done."))
}

func TestAReloadAndADroppedConnectionLeaveNoGapOrRepeat(t *testing.T) {
	r := newRig(t, modeltest.Play{"Read on.": append(append(steps(15)[:15], loading("jwt-review")), steps(10)...)}).agent("reader", "jwt-review")
	opened, reloaded, dropped, mended := r.hold("Read on.", 3), r.hold("Read on.", 10), r.hold("Read on.", 18), r.hold("Read on.", 22)
	id := r.start("Read on.", "reader")
	p := r.open(access.Viewer, "/runs/"+id+"/transcript").expectRefusals()
	opened.await(t)
	r.showsAll(p, id)

	opened.release() // events are written while the page loads
	p.do(chromedp.Reload())
	reloaded.await(t)
	r.showsAll(p, id)
	p.shows(".connection", "Connected")

	before := r.total(id)
	r.wire.cut()
	p.shows(".connection", "Reconnecting…")
	reloaded.release()
	dropped.await(t)
	require.Greater(t, r.total(id), before)
	p.numbers(1, before)

	r.wire.mend()
	r.showsAll(p, id)
	p.shows(".skill-count", "1")

	dropped.release() // and while the connection breaks
	r.wire.cut()
	r.wire.mend()
	mended.release()
	r.finish(id)
	r.showsAll(p, id)
	p.shows(".meta .status", "Completed")
	p.shows("[role=alert]")
}

func TestTwoTabsFollowOneRun(t *testing.T) {
	r := review(t)
	first := r.hold("Check the login.", 0)
	id := r.start("Review the shop.", "")
	first.await(t)
	one := r.open(access.Operator, "/runs/"+id+"/D-001")
	one.says(".card", "Skills 0 loaded, of 3 granted")
	two := one.another()
	two.visit(r.url + "/runs/" + id + "/transcript") // the first tab has signed it in
	two.says(".row", "Check the login.")

	first.release()
	r.finish(id)
	one.says(".card", "Skills 2 loaded, of 3 granted")
	one.says("[aria-label='loaded_skills.md']", "- `cors-review`, revision")
	r.showsAll(two, id)

	one.says("form button", "Resume")
	one.enter("textarea", "And the cookies?")
	one.click("form button", "Resume")
	two.says(".row", "And the cookies?")
	one.says("[aria-label='Task and result']", "Cookies too.")
	r.finish(id)
	r.showsAll(two, id)
}

func TestAHiddenTabGivesUpItsConnectionAndCatchesUp(t *testing.T) {
	r := review(t)
	first := r.hold("Check the login.", 0)
	p := r.open(access.Viewer, "/runs/"+r.start("Review the shop.", ""))
	p.shows(".branch .loads", "Skills 0 loaded")
	p.shows(".connection", "Connected")
	const hide = `Object.defineProperty(document, "hidden", {value: %s, configurable: true}).dispatchEvent(new Event("visibilitychange"))`
	value[bool](p, hide, true)
	p.shows(".connection", "Reconnecting…")
	first.release()
	value[bool](p, hide, false)
	p.shows(".chip", "jwt-review", "cors-review")
	p.shows(".meta .status", "Completed")
}

func TestAGrantReachesOnlyTheNextDelegation(t *testing.T) {
	r := newRig(t, modeltest.Play{
		"Review twice.": {delegating("checker", "First."), delegating("checker", "Second."), say("Done.")},
		"First.":        {loading("sql-review"), say("Refused.")},
		"Second.":       {loading("sql-review"), say("Loaded.")},
	}).agent("checker", "jwt-review")
	r.skill("sql-review", "Bind every value.")
	frozen := r.hold("First.", 0)
	id := r.start("Review twice.", "")
	frozen.await(t)

	p := r.open(access.Admin, "/library/agents/checker")
	p.shows("[aria-label='Granted skills'] .name", "jwt-review")
	p.enter("input[type=search]", "sql-review")
	p.click("[aria-label='Grant sql-review']", "")
	p.shows("[aria-label='Granted skills'] .name", "jwt-review", "sql-review")
	frozen.release()

	run := r.finish(id)
	require.Len(t, run.Delegations, 2)
	assert.Empty(t, run.Delegations[0].LoadedSkills)
	assert.Equal(t, []string{"sql-review"}, run.Delegations[1].LoadedSkills)
	p.visit(r.url + "/runs/" + id)
	p.shows(".branch .loads", "Skills 0 loaded", "Skills 1 loaded")
	p.shows("[data-of=D-002] .chip", "sql-review")
	p.click("[data-of=D-001] .node", "")
	p.shows("[aria-label=Skills] div.summary", "sql-review not granted 1 failed not loaded")
	p.shows("[aria-label^=Drift] .summary", "sql-review granted since")
}

func TestAnOperatorStartsSteersStopsAndResumes(t *testing.T) {
	r := newRig(t, modeltest.Play{
		"Review the shop.": {delegating("checker", "One.", "checker", "Two."), say("Done.")},
		"One.":             {say("One is done.")},
		"Two.":             {say("Two is done."), say("Noted.")},
	}).agent("checker")
	one, two := r.hold("One.", 0), r.hold("Two.", 0)
	p := r.open(access.Operator, "/").expectRefusals()
	p.says(".empty", "No runs yet")
	p.click("button", "New run")
	p.enter("dialog textarea", "Review the shop.")
	p.enter("dialog [name=workspace]", "../home")
	p.click("dialog button", "Start run")
	p.says("dialog [role=alert]", "forbidden")
	p.enter("dialog [name=workspace]", "")
	p.enter("dialog [aria-label=Effort]", "xhigh")
	p.click("dialog button", "Start run")
	one.await(t)
	two.await(t)
	p.says(".meta", "by the-operator")
	id := value[string](p, `location.pathname.split("/")[2]`)
	p.click(".tabs a", "Transcript")
	p.click("label", "Bookkeeping")
	p.says("[data-type='model/settings']", "effort xhigh")
	p.click(".tabs a", "Trace")

	p.click("[data-of=D-001] .node", "")
	p.click("button", "Cancel delegation")
	p.click("dialog button", "Cancel delegation")
	p.shows(".heading .status", "Cancelled")
	p.shows("dialog")
	p.click("[aria-label='Next delegation']", "")
	p.says(".title", "D-002")
	p.enter("textarea", "Mind the cookies.")
	p.click("form button", "Send")
	p.says(".toast", "queued")

	p.click("button", "Stop")
	p.click("dialog button", "Stop run")
	p.shows(".meta .status", "Cancelled")
	p.shows("dialog")
	p.click(".tabs a", "Transcript")
	p.shows("[data-type='delegation/cancel-requested'] .row-body", "Cancellation of D-001 requested by the-operator")
	p.shows("[data-type='delegation/message'] .row-body", "Message for D-002 from the-operator Mind the cookies.")
	p.shows("[data-type='run/stop-requested'] .row-body", "Stop requested by the-operator")

	one.release()
	two.release()
	p.click(".run-head button", "Resume")
	p.says("dialog .plan", "root")
	p.click("dialog button", "Resume")
	p.shows(".meta .status", "Completed")
	assert.Equal(t, audit.Completed, r.finish(id).Status)
}

func TestTheListOfRunsIsLiveAndCanBeSearched(t *testing.T) {
	r := newRig(t, modeltest.Play{"Audit the bakery.": {say("Fine.")}, "Audit the ferry.": {say("Fine.")}}).agent("checker")
	r.finish(r.start("Audit the bakery.", "checker"))
	p := r.open(access.Viewer, "/")
	p.shows("tbody .cover", "Audit the bakery.")
	working := r.hold("Audit the ferry.", 0)
	r.start("Audit the ferry.", "checker")
	p.shows("tbody .status", "Running", "Completed")
	working.release()
	p.shows("tbody .status", "Completed", "Completed")
	p.shows("[data-unit=tokens]", "110", "110")

	p.enter("input[type=search]", "ferry")
	p.shows("tbody .cover", "Audit the ferry.")
	p.do(chromedp.Reload())
	p.shows("tbody .cover", "Audit the ferry.")
	p.enter("select", "failed")
	p.says(".empty", "No run matches")
}

func TestActivationNarrowingAndWithdrawalAreShown(t *testing.T) {
	const task = "/jwt-review Check the login."
	r := newRig(t, modeltest.Play{task: {modeltest.Call("skill", `{"name":"jwt-review","resource":"claims.md"}`), reading("app.py"), say("Done.")}}).agent("checker", "jwt-review")
	folder := filepath.Join(r.home, "skills", "jwt-review")
	r.write(filepath.Join(folder, "SKILL.md"), "---\nname: jwt-review\ndescription: Tokens.\nallowed-tools: Read\nrequired-secrets: [{name: SHOP_KEY, optional: true}]\n---\nRead the claims.\n")
	r.write(filepath.Join(folder, "claims.md"), "They expire.\n")
	read := r.hold(task, 1)
	id := r.start(task, "checker")
	p := r.open(access.Viewer, "/runs/"+id)
	p.shows("[data-outcome] .what", "Skill jwt-review activated by an operator", "Skill jwt-review read claims.md")

	read.await(t)
	_, err := service.WithdrawSkill.Call(t.Context(), r.admin(""), service.WithdrawRequest{SkillRef: service.SkillRef{Skill: "jwt-review"}, Reason: "It is wrong."})
	require.NoError(t, err)
	read.release()
	r.finish(id)
	p.shows(".chip", "jwt-review withdrawn")
	p.click(".tabs a", "Transcript")
	r.showsAll(p, id)
	p.shows(".skill-call .badge", "activated by an operator", "loaded", "read")
	p.shows(".needs", "Asks for the secret SHOP_KEY")
	p.says("[data-type='tools/narrowed']", "Tools narrowed by jwt-review to ")
	p.says("[data-type='skill/withdrawn']", "It is wrong.")
}

func TestAPageSaysThatItsRunWasRemoved(t *testing.T) {
	r := review(t)
	id := r.finish(r.start("Review the shop.", "")).ID
	p := r.open(access.Admin, "/runs/"+id).expectRefusals()
	p.says(".connection", "Connected")
	_, err := service.RemoveRun.Call(t.Context(), r.admin("clerk"), service.RunRef{Run: id})
	require.NoError(t, err)
	p.says(".alerts", "run_removed")
	p.shows(".connection[data-state=lost]")

	p.visit(r.url + "/runs/" + id)
	p.shows(".empty h2", "This run was removed")
}

// A browser keeps a page that was left for its Back button, and has only six connections to a server.
func TestAPageThatWasLeftGivesUpItsConnection(t *testing.T) {
	r := review(t)
	p := r.open(access.Viewer, "/").expectRefusals()
	p.shows(".connection", "Connected")
	value[bool](p, `window.kept = true`)
	p.visit(r.url + "/workers") // which follows no stream
	p.says("h1", "Workers")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		metrics, err := evaluate[string](p, `fetch("/metrics").then((answer) => answer.text())`)
		require.NoError(c, err)
		assert.Equal(c, "remit_event_streams 0", regexp.MustCompile(`remit_event_streams \d+`).FindString(metrics))
	}, patience/3, 20*time.Millisecond) // the browser itself drops such a page after a minute

	value[bool](p, `(history.back(), true)`)
	becomes(p, true, `window.kept === true`)
	r.finish(r.start("Review the shop.", ""))
	p.shows("tbody .status", "Completed")
}
