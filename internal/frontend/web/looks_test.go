package web

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/model/modeltest"
)

var shots = flag.String("shots", "", "a folder for a screenshot of each page, in each look")

// reviewWithRules is a run with something for every view: a held call, a finding and a result in Markdown.
func reviewWithRules(t testing.TB) *rig {
	return newRig(t, reviewPlay()).agent("checker", "jwt-review", "cors-review")
}

func reviewPlay() modeltest.Play {
	return modeltest.Play{
		"Review the shop.": {delegating("checker", "Check the login."), say("## Summary\n\nThe shop is **sound**, but for `app.py`:\n\n1. one\n2. two\n\n| Part | State |\n|---|---|\n| Login | Weak |")},
		"Check the login.": {
			loading("jwt-review"), reading("app.py"),
			calling("report_finding", map[string]string{"title": "Greets anyone", "severity": "high", "place": "app.py:1", "cwe": "CWE-200", "remedy": "Do not.", "evidence": "print('hello')"}),
			modeltest.Call("write_file", `{"path":"notes.md","content":{"id":9007199254740993}}`), say("The login is sound."),
		},
	}
}

// serious is a script for what axe finds of that impact or worse.
const serious = `axe.run({resultTypes: ["violations"]}).then(({violations}) => violations.filter((v) => ["serious", "critical"].includes(v.impact))
	.flatMap((v) => v.nodes.slice(0, 3).map((node) => v.id + " at " + node.target + ": " + node.failureSummary)))`

// broken is a script for the labels that are cut, or broken within a word.
const broken = `[...document.querySelectorAll(".button, .status, .tabs a, .top nav a, th, dt, .field > span")].filter((e) => e.checkVisibility()).filter((e) => {
	const range = document.createRange();
	range.selectNodeContents(e);
	const lines = new Set([...range.getClientRects()].map((r) => Math.floor(r.bottom / parseFloat(getComputedStyle(e).fontSize))));
	return e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0 || e.children.length === 0 && lines.size > e.textContent.split(" ").length;
}).map((e) => e.textContent)`

var looks = []struct {
	name, theme string
	width       int64
	// text is in pixels. Text that is twice as large leaves a laptop the room of a tablet.
	text int
}{{"light", "light", 1366, 16}, {"dark", "dark", 1366, 16}, {"phone", "light", 375, 16}, {"large", "dark", 1366, 32}}

func TestEveryPageInEveryLook(t *testing.T) {
	axe, err := os.ReadFile(doctest.Path(t, "tools/web/node_modules/axe-core/axe.min.js"))
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(`"./task lint-web" installs the accessibility check`)
	}
	require.NoError(t, err)
	r, engagement := liveTest(t, reviewPlay())
	live := "/runs/" + r.agent("checker", "jwt-review", "cors-review").engage(engagement)
	r.skill("risky", "# Steps\n\nRun this:\n\n```sh\n"+reverseShell+"\n```")
	r.write(filepath.Join(r.home, "config.yaml"), "integrations:\n  tracker: {command: echo, description: The team's tickets., status: [ready], login: [open]}\n")
	run := "/runs/" + r.finish(r.start("Review the shop.", "")).ID
	held := "/runs/" + r.engage("objective: Review the shop.\napprovals: [{tool: write_file}]\nbudget: {requests: 50}")
	p := r.open(access.Admin, "/")
	for i, page := range [][]string{ // an address, what shows once it is ready, and the buttons to press before that
		{"/", "tbody .badge"}, {"/", ".picker", "New run"}, {run, ".outcome"}, {held + "/rules", ".approval .primary:not([aria-disabled])"},
		{run + "/transcript", ".call"}, {run + "/transcript", "dialog .folds", "What the model saw"}, {run + "/findings", ".flaw"}, {run + "/findings", "dialog textarea", "Edit"}, {run + "/findings", "dialog fieldset", "Report"},
		{run + "/compare?with=" + held[6:], ".sides"}, {run + "/transcript?session=D-001", "dialog textarea", "Fork from here"}, {run + "/D-001", ".proof"}, {run, "dialog textarea", "Follow up"},
		{live + "/requests", ".approval .primary:not([aria-disabled])"}, {live + "/requests", "dialog .verbatim", "/account"},
		{"/library", "tbody tr"}, {"/library", "dialog input", "Install a skill"}, {"/library/skills/risky", ".finding"}, {"/library/skills/risky?file=SKILL.md", ".flagged"},
		{"/library/skills/risky", "dialog textarea", "Edit"}, {"/library/agents", ".tile"}, {"/library/agents/checker", ".items"}, {"/library/agents/checker", "dialog textarea", "Edit"},
		{"/library/packs", ".items"}, {"/library/integrations", ".facts"}, {"/library/models?q=opus", "tbody tr"}, {"/workers", ".empty"}, {"/", ".signin", "Sign out"},
	} {
		p.do(chromedp.EmulateViewport(1366, 900))
		p.visit(r.url + page[0])
		for _, button := range page[2:] {
			if button == "Sign out" {
				p.click("[title='Sign out']", "")
			} else if p.click("button, tbody a.mono", button); button == "New run" {
				p.enter("dialog [name=agent]", "checker")
			}
		}
		p.says(page[1], "")
		p.shows(".loading")
		_, err = p.run(string(axe))
		require.NoError(t, err)
		for _, look := range looks {
			// A browser's setting for the size of text acts as a zoom does, since every length is in rem.
			p.do(chromedp.EmulateViewport(look.width*16/int64(look.text), 900*16/int64(look.text), chromedp.EmulateScale(float64(look.text)/16)))
			value[any](p, `(document.documentElement.dataset.theme = %s, Promise.all(document.getAnimations().filter((a) => a.animationName === "appear").map((a) => a.finished)).then(() => null))`, look.theme)
			assert.Empty(t, value[[]string](p, overlaps), "%s, %s", page, look.name)
			assert.Empty(t, value[[]string](p, broken), "%s, %s", page, look.name)
			if look.text == 16 {
				assert.Empty(t, value[[]string](p, serious), "%s, %s", page, look.name)
			}
			p.shoot(fmt.Sprintf("%s-%02d", look.name, i))
		}
	}
}

func TestNoLengthIgnoresTheSizeOfText(t *testing.T) {
	for rule := range strings.SplitSeq(ask("GET", "/assets/style.css", "").Body.String(), ";") {
		assert.NotRegexp(t, `(^|[^.\d])([3-9]|\d\d+)(\.\d+)?px`, rule)
	}
}

func (p *tab) shoot(name string) {
	if *shots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		require.NoError(p.t, errors.Join(err, os.MkdirAll(*shots, 0o755), os.WriteFile(filepath.Join(*shots, name+".png"), picture, 0o644)))
	}
}
