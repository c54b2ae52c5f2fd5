package web

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// offline opens a run's saved page from a file, with the server out of reach.
func (r *rig) offline(id string, budget int) *tab {
	file := filepath.Join(r.t.TempDir(), "trace.html")
	r.write(file, r.page(id, budget))
	r.wire.cut()
	p := newTab(r.t)
	p.visit("file://" + file)
	return p
}

func (r *rig) page(id string, budget int) string {
	var page strings.Builder
	require.NoError(r.t, writeTrace(r.t.Context(), &page, r.App, id, budget))
	return page.String()
}

func TestTheOfflinePageNeedsNothingAndRunsNothingOfTheRun(t *testing.T) {
	r, id := hostile(t)
	p := r.offline(id, maxSaved)
	p.shows(".chip", "jwt-review")
	p.shows(".origin .badge", "Scripted")
	p.shows(".run-head button", "Verify")
	p.readHostile()
	p.do(chromedp.Reload())
	p.says("dialog pre", "File ")
	p.says(".proof", "checked when the page was saved")
	p.shows("textarea, .alerts")
	p.click("dialog [aria-label=Close]", "")
	p.click(".tabs a", "Transcript")
	r.showsAll(p, id)
	assert.Empty(t, value[[]string](p, `performance.getEntriesByType("resource").map((entry) => entry.name)`))
}

func TestTheOfflinePageSaysWhatItLeavesOut(t *testing.T) {
	const budget = 100 << 10
	r := newRig(t, modeltest.Play{"Read on.": append([]model.Reply{writing("large.txt", strings.Repeat("x", budget)), writing("small.txt", "Kept.")}, steps(100)...)}).agent("reader")
	id := r.finish(r.start("Read on.", "reader")).ID
	assert.InDelta(t, budget, len(r.page(id, budget))-len(r.page(id, 0)), budget/20)
	p := r.offline(id, budget)
	p.says(".alerts", "it leaves out one output file; the transcript's last ")
	p.click(".delivery", "small.txt")
	p.says("dialog", "Kept.")
	p.click("dialog [aria-label=Close]", "")
	p.click(".files button", "large.txt")
	p.says("dialog", "not part of the saved page")
}

func TestBothExportsDownload(t *testing.T) {
	r := review(t)
	p := r.open(access.Viewer, "/runs/"+r.finish(r.start("Review the shop.", "")).ID)
	folder := t.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: folder, BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID,
	})
	require.NoError(t, err)
	p.click("button", "Export")
	for _, export := range [][2]string{{"html", "<!doctype html>"}, {"zip", "PK"}} {
		suffix, start := export[0], export[1]
		p.tabTo("dialog .line button") // a browser allows a second download only after a real key or click
		p.press(kb.Enter)
		require.Eventually(t, func() bool {
			files, _ := filepath.Glob(filepath.Join(folder, "remit-*."+suffix))
			if len(files) != 1 {
				return false
			}
			content, _ := os.ReadFile(files[0])
			return strings.HasPrefix(string(content), start)
		}, patience, 20*time.Millisecond, suffix)
	}
}

func TestEventsThatAreNotKnownGetAPlainRow(t *testing.T) {
	r := review(t)
	page := r.page(r.finish(r.start("Review the shop.", "")).ID, maxSaved)
	// As a later release might write them: two new types, and an old one with data of another shape.
	page = strings.NewReplacer(`"type":"run/sealed"`, `"type":"future/thing"`, `"type":"run/completed"`, `"type":"constructor"`, `"type":"delegation/active"`, `"type":"secret/bound"`).Replace(page)
	file := filepath.Join(t.TempDir(), "trace.html")
	r.write(file, page)
	p := newTab(t)
	p.visit("file://" + file)
	p.click(".tabs a", "Transcript")
	p.shows(".row summary .mono.muted:only-of-type", "secret/bound", "constructor", "future/thing")
}
