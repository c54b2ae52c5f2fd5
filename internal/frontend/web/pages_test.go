package web

import (
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/service"
)

const (
	markup = `</script></pre><img class="planted" src="x" onerror="window.ran=1"><script>window.ran=1</script><a class="planted" href="javascript:window.ran=1">x</a>`
	// A terminal's escape, and the mark that makes text run from right to left.
	controls = "\x1b[2Jsafe\u202etxt.exe"
)

// hostile is a run with markup in every place that a model, a tool or a skill can fill.
func hostile(t *testing.T) (*rig, string) {
	r := newRig(t, modeltest.Play{
		"Root " + markup: {delegating("checker", "Task "+markup), say("Result " + markup)},
		"Task " + markup: {loading("jwt-review", "<b class=planted>"), reading("page.html"), writing("<i class=planted>.html", "File "+markup), say("Reply " + markup)},
	}).agent("checker", "jwt-review")
	r.skill("jwt-review", "Body "+markup)
	r.write(filepath.Join(r.workspace, "page.html"), "Output "+markup+controls)
	return r, r.finish(r.start("Root "+markup, "")).ID
}

func (p *tab) inert(selector, text string) {
	p.t.Helper()
	p.says(selector, text)
	assert.Equal(p.t, []bool{false, false}, value[[]bool](p, `["ran" in window, !!document.querySelector(".planted, body img, body script")]`))
}

// readHostile goes from the trace through the views that an offline page has too.
func (p *tab) readHostile() {
	p.inert(".outcome", "Result "+markup)
	p.inert(".timeline", "<b class=planted>")
	p.click(".tabs a", "Transcript")
	p.inert(".row", "Reply "+markup)
	p.click(".call summary", "read_file")
	p.inert(".call pre", "Output "+markup)
	p.shows(".call pre .unseen", "ESC", "U+202E")
	assert.NotRegexp(p.t, "[\x1b\u202e]", value[string](p, `document.body.textContent`))
	p.click(".row a", "D-001")
	p.inert("[aria-label='Task and result']", "Task "+markup)
	p.click("summary", "jwt-review")
	p.click(".files button", "SKILL.md")
	p.inert("dialog pre", "Body "+markup)
	p.click("dialog [aria-label=Close]", "")
	p.click(".files button", "<i class=planted>.html")
	p.inert("dialog pre", "File "+markup)
}

func TestMarkupStaysText(t *testing.T) {
	r, id := hostile(t)
	p := r.open(access.Viewer, "/")
	p.inert("tbody", "Root </script>")
	p.click("tbody a", "Root")
	p.readHostile()
	p.visit(r.url + "/runs/" + id + "/transcript?session=D-001")
	p.click(".seen", "")
	p.inert("dialog pre", "Task "+markup)
	p.visit(r.url + "/library/skills/jwt-review")
	p.inert("[aria-label=Instructions]", "Body "+markup)
}

func TestSigningInAndRoles(t *testing.T) {
	r := review(t)
	path := "/runs/" + r.finish(r.start("Review the shop.", "")).ID + "/D-001"
	p := newTab(t).expectRefusals()
	p.visit(r.url + path)
	p.shows("h1", "Sign in")
	p.press("wrong" + kb.Enter)
	p.says("[role=alert]", "does not accept this token")
	p.enter("input", "viewer")
	p.press(kb.Enter)
	p.says(".title", "D-001")
	p.shows(".run-head button", "Verify", "Export")
	p.shows("textarea")
	p.click("nav a", "Library")
	p.says("tbody", "jwt-review")
	p.shows("main button")

	p.visit(r.url + "/library/agents/checker#token=operator")
	p.says(".who", "the-operator")
	assert.Equal(t, r.url+"/library/agents/checker", value[string](p, `location.href`), "the token has left the address")
	assert.Empty(t, value[string](p, `document.cookie`))
	p.says("main", "jwt-review")
	p.says("main button", "Revoke") // for the operator's own runs
	p.visit(r.url + "/library/packs")
	p.says("main", "builtin")
	p.shows("main button")

	p.visit(r.url + "/#token=of-an-earlier-server")
	p.says("h1", "Runs")
	p.says(".who", "the-operator")

	issued, err := r.Tokens().Issue(t.Context(), access.Identity{Name: "brief", Role: access.Viewer}, time.Now())
	require.NoError(t, err)
	p.visit(r.url + "/#token=" + issued.Secret)
	p.says(".who", "brief")
	_, err = r.Tokens().Revoke(t.Context(), "brief", time.Now())
	require.NoError(t, err)
	p.says(".signin", "no longer accepted")
	p.press("admin" + kb.Enter)
	p.says("main button", "New run")
	p.click("[aria-label='Sign out']", "")
	p.shows("h1", "Sign in")
	assert.Zero(t, value[int](p, `localStorage.length`))
}

func TestWrongAddressesAreExplained(t *testing.T) {
	r := review(t)
	run := "/runs/" + r.finish(r.start("Review the shop.", "")).ID
	p := r.open(access.Viewer, "/runs/last").expectRefusals()
	p.shows("h1", "Review the shop.")
	for path, code := range map[string]string{
		"/nowhere": "page_not_found", "/runs/nothing": "run_not_found", run + "/D-009": "delegation_not_found",
		run + "/transcript?session=D-009": "session_not_found", "/library/skills/nothing": "skill_not_found", "/library/agents/nobody": "agent_not_found",
	} {
		p.visit(r.url + path)
		p.shows(".empty h2, .empty .code", "Not found", code)
	}
}

func TestDamageIsNeverAShorterHistory(t *testing.T) {
	r := review(t)
	id := r.finish(r.start("Review the shop.", "")).ID
	// A mark beyond the session's end says that its tail is lost.
	mark := fmt.Sprintf("%s 999 %s", id, strings.Repeat("0", 64))
	marks, err := os.OpenFile(filepath.Join(r.home, "log", "marks", id), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	fmt.Fprintf(marks, "%s %08x\n", mark, crc32.ChecksumIEEE([]byte(mark)))
	require.NoError(t, marks.Close())
	p := r.open(access.Viewer, "/").expectRefusals()
	p.says("tbody", "log_corrupt")
	for _, view := range []string{"", "/transcript", "/D-001"} {
		p.visit(r.url + "/runs/" + id + view)
		p.shows(".empty h2", "This run's record is damaged")
	}
	assert.ErrorContains(t, WriteTrace(t.Context(), io.Discard, r.App, id), "damaged")
}

// tabTo presses Tab until the focus is on an element that matches.
func (p *tab) tabTo(selector string) {
	p.t.Helper()
	becomes(p, true, seen+`.length > 0`, selector)
	for range 60 {
		if p.press(kb.Tab); value[bool](p, `document.activeElement.matches(%s)`, selector) {
			return
		}
	}
	p.t.Fatalf("Tab does not reach %s", selector)
}

func TestTheKeyboardAloneReachesWhatTheModelSaw(t *testing.T) {
	r := review(t)
	id := r.finish(r.start("Review the shop.", "")).ID
	p := r.open(access.Viewer, "/")
	p.says("tbody", "Review the shop.")
	// As one event, like a real key: press would type the character even if the page has taken it.
	_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	require.NoError(t, err)
	p.press("checker")
	becomes(p, "?q=checker", `location.search`)
	p.tabTo("tbody a")
	p.press(kb.Enter)
	p.tabTo(".chip[data-skill=cors-review]")
	p.press(kb.Enter)
	p.tabTo("details[open] .files button")
	p.press(kb.Enter)
	p.says("dialog pre", "Body of cors-review.")
	p.press(kb.Escape)
	p.shows("dialog")
	becomes(p, true, `document.activeElement.matches(".files button")`)

	p.do(chromedp.Evaluate[chromedp.Void](`history.back()`))
	p.tabTo(".graph-head .node")
	p.press(kb.Enter)
	p.tabTo("input[type=range]")
	p.press(kb.Home + kb.ArrowRight)
	p.numbers(1, 2)
	p.press(kb.End)
	p.tabTo(".seen")
	p.press(kb.Enter)
	p.says("dialog", "It matches the digest")
	p.says("dialog", "root:1")
	becomes(p, true, `location.href.includes(%s)`, id+"/transcript?session=root&step=")
}

func TestTheSliderReplaysALongRun(t *testing.T) {
	r := newRig(t, modeltest.Play{"Read on.": append([]model.Reply{loading("jwt-review")}, steps(130)...)}).agent("reader", "jwt-review")
	id := r.finish(r.start("Read on.", "reader")).ID
	total := r.total(id)
	p := r.open(access.Viewer, "/runs/"+id+"/transcript")
	p.numbers(1, 150)
	p.click("button", "Show later")
	p.numbers(1, 300)
	p.click("button", "Go to the end")
	p.numbers(total-149, total)
	p.click("button", "Show earlier")
	p.numbers(total-299, total)

	p.enter("input[type=range]", "200")
	p.numbers(51, 200)
	becomes(p, "?at=200", `location.search`)
	p.do(chromedp.Reload())
	p.numbers(51, 200)
	p.click(".row .seen", "")
	p.says("dialog", "It matches the digest")
	p.says("dialog", "Body of jwt-review.")
	step := value[string](p, `document.querySelector("dialog b").textContent`)
	p.do(chromedp.Reload())
	p.says("dialog b", step)
	p.click("dialog [aria-label=Close]", "")

	p.enter("input[type=range]", strconv.Itoa(total-3))
	p.numbers(total-152, total-3)
	p.click("[aria-label=Replay]", "")
	p.numbers(total-149, total)
	becomes(p, "", `location.search`)

	p.click(".sessions a", "D-001")
	p.shows(".sessions [aria-current] .skill-count", "1")
	p.enter("input[type=range]", "5")
	p.numbers(1, 5)
	p.shows(".skill-count")
}

func TestLongTextIsCutAndCanBeOpened(t *testing.T) {
	r := newRig(t, modeltest.Play{"Say much.": {say(strings.Repeat("word ", 20_000) + "The end.")}}).agent("talker")
	p := r.open(access.Viewer, "/runs/"+r.finish(r.start("Say much.", "talker")).ID+"/transcript")
	p.says(".speech .cut", "cut here")
	assert.NotContains(t, value[string](p, `document.querySelector(".rows").textContent`), "The end.")
	p.click(".speech button", "Show all")
	p.says(".speech", "The end.")
}

func TestADelegationShowsItsDriftAndItsProof(t *testing.T) {
	r := review(t)
	id := r.finish(r.start("Review the shop.", "")).ID
	r.skill("jwt-review", "Edited later.")
	p := r.open(access.Viewer, "/runs/"+id+"/D-001?skill=jwt-review&file=SKILL.md")
	p.says("dialog pre", "Body of jwt-review.")
	p.click("dialog [aria-label=Close]", "")
	p.shows("[aria-label=Skills] .end", "loaded", "1 repeated loaded", "1 failed not loaded", "not loaded")
	p.click("[aria-label^=Drift] summary", "jwt-review")
	p.shows(".diff.removed, .diff.added", "-Body of jwt-review.", "+Edited later.")
	p.says(".proof", "Verified.")
	p.says(".proof", fmt.Sprint(r.total(id), " in 3 sessions"))
	p.click("button", "Rebuild every request")
	p.says(".proof", "6 of 6 requests rebuilt")
}

func TestEveryViewSaysWhereARunCameFrom(t *testing.T) {
	r := review(t)
	report, err := service.ImportRun.Call(t.Context(), r.admin(""), service.Upload{Path: filepath.Join("..", "..", "..", "fixtures", "legacy", "D-003")})
	require.NoError(t, err)
	_, err = r.Tokens().Issue(t.Context(), access.Identity{Name: team.User, Role: access.Viewer}, time.Now())
	require.NoError(t, err)
	_, err = sharing.As(r.App, access.Local).Share(t.Context(), report.Runs[0].ID, sharing.Share{User: team.User})
	require.NoError(t, err)
	legacy, err := r.Resolve(t.Context(), "last")
	require.NoError(t, err)
	scripted := r.finish(r.start("Review the shop.", "")).ID

	p := r.open(access.Viewer, "/")
	for id, labels := range map[string][]string{scripted: {"Scripted"}, legacy: {"Imported", "Legacy"}} {
		p.shows("[data-run='"+id+"'] .badge", labels...)
		for _, view := range []string{"tbody [data-run='" + id + "'] a", ".branch .node", ".tabs a[href$=transcript]"} {
			p.click(view, "")
			p.shows(".origin .badge", labels...)
		}
		if id == legacy {
			p.shows(".skill-call .badge", "legacy", "searched", "legacy", "loaded")
			p.click(".tabs a", "Trace")
			p.shows(".chip", "cookie-flags legacy")
		}
		p.click("nav a", "Runs")
	}
}

// overlaps is a script that lists what covers something else, sticks out sideways, or is on the wrong side of its node.
const overlaps = `(() => {
	for (const branch of document.querySelectorAll(".branch")) branch.style.contentVisibility = "visible"; // as if it were in sight
	const faults = [...document.querySelectorAll("html, main, .scroll, .canvas")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => "overflow in " + (e.className || e.tagName));
	const box = (e) => e.getBoundingClientRect();
	const boxes = [...document.querySelectorAll(".node, .chip, .delivery")].map((e) => [e.textContent, box(e)]);
	boxes.forEach(([one, a], i) => boxes.slice(i + 1).forEach(([other, b]) => {
		if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom) faults.push(one + " covers " + other);
	}));
	for (const branch of document.querySelectorAll(".branch")) {
		const node = box(branch.querySelector(".node"));
		const stem = box(branch.parentNode).left + parseFloat(getComputedStyle(branch.parentNode, "::before").left);
		for (const chip of branch.querySelectorAll(".chip")) {
			if (node.left > stem ? box(chip).left < node.right : box(chip).right > node.left) faults.push(chip.textContent + " is not on the outer side");
		}
		for (const delivery of branch.querySelectorAll(".delivery")) if (box(delivery).top < node.bottom) faults.push(delivery.textContent + " is not below");
	}
	return faults.slice(0, 5);
})()`

func TestNothingOverlapsOnALaptopOrAPhone(t *testing.T) {
	const delegations = 24
	long := strings.Repeat("long", 15)
	skills := []string{"jwt-review", "cors-review", long, "a-skill-with-a-name-of-very-many-words"}
	play := modeltest.Play{}
	var tasks []string
	for i := range delegations {
		task := fmt.Sprint("Task ", i, " ", strings.Repeat(long, i%3))
		tasks, play[task] = append(tasks, long, task), []model.Reply{loading(skills[:1+i%4]...), writing(long+long, "text"), say(long + long)}[:3-i%7/6]
	}
	play[long+long] = []model.Reply{delegating(tasks...), say(long + long)}
	r := newRig(t, play).agent(long, skills...)
	run := "/runs/" + r.finish(r.start(long+long, "")).ID

	p := r.open(access.Admin, "/")
	for path, ready := range map[string]string{
		"/": "tbody tr", run: ".chip", run + "/transcript": ".call", run + "/D-004": ".proof",
		"/library": "tbody tr", "/library/skills/" + long: "[aria-label=Usage] li", "/library/agents": ".tile", "/library/agents/" + long: ".items", "/library/packs": ".items",
	} {
		p.visit(r.url + path)
		p.says(ready, "")
		for _, width := range []int64{1366, 1024, 375} {
			p.do(chromedp.EmulateViewport(width, 800))
			assert.Empty(t, value[[]string](p, overlaps), "%s at %d", path, width)
		}
	}
	p.visit(r.url + run)
	p.enter("input[type=search]", "failed")
	p.shows(".branch .node-head .mono", "D-007", "D-014", "D-021")
}

func TestTheThemeCanBeChosenAndIsKept(t *testing.T) {
	p := review(t).open(access.Viewer, "/")
	p.shows("h1", "Runs")
	const background = `getComputedStyle(document.body).backgroundColor`
	first := value[string](p, background)
	p.click("[title='Light or dark']", "")
	second := value[string](p, background)
	assert.NotEqual(t, first, second)
	p.do(chromedp.Reload())
	becomes(p, second, background)
}
