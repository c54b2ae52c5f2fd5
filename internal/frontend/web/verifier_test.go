package web

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/record/signer"
)

func verifier(t testing.TB) *tab {
	p := newTab(t)
	p.visit("file://" + doctest.Path(t, "tools/verify.html"))
	p.says("h1", "Check")
	return p
}

// drop returns the page's verdict on a file.
func (p *tab) drop(name string, content []byte) string {
	value[any](p, `((files) => (files.items.add(new File([Uint8Array.fromBase64(%s)], %s)), document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: files, bubbles: true})), null))(new DataTransfer())`,
		base64.StdEncoding.EncodeToString(content), name)
	becomes(p, true, `((e) => e.file === %s && !!e.outcome)(document.querySelector("[role=status]").dataset)`, name)
	return value[string](p, `document.querySelector("[role=status]").dataset.outcome`)
}

func TestTheBrowserAgreesOnEveryTestFile(t *testing.T) {
	files, err := filepath.Glob(doctest.Path(t, "fixtures/exports/*/*.zip"))
	require.NoError(t, err)
	require.Greater(t, len(files), 25)
	p := verifier(t)
	for _, file := range append(files, doctest.Path(t, "fixtures/format1/export.zip")) {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		got := p.drop(filepath.Base(file), content)
		if filepath.Base(filepath.Dir(file)) == "altered" {
			assert.Equal(t, "invalid", got, file)
			continue
		}
		archive, err := audit.OpenArchive(bytes.NewReader(content), int64(len(content)))
		require.NoError(t, err)
		run, v, err := audit.Examine(t.Context(), archive, func(event.Event, event.Data) {})
		require.NoError(t, err)
		require.Equal(t, map[bool]string{true: "open", false: "sealed"}[v.Open], got, "%s: %s", file, value[string](p, `document.body.innerText`))
		want := []string{}
		for _, top := range run.Findings {
			for _, f := range append(top.Merged, top) {
				want = append(want, fmt.Sprint(f.ID, " ", f.Severity, " ", f.Status, " ", f.Title))
			}
		}
		assert.ElementsMatch(t, want, value[[]string](p, `[...document.querySelectorAll("[data-finding]")].map((e) => e.dataset.finding)`), file)
		p.says("[role=status]", v.Signer)
	}

	content, err := os.ReadFile(doctest.Path(t, "fixtures/exports/sound/stamped.zip"))
	require.NoError(t, err)
	p.drop("again.zip", content)
	p.says(".facts", "says Test authority")
	p.click("summary", "Greets <i>all</i>")
	p.says("pre", "<b>An order</b> of another customer")
	p.shoot("verifier")
	p.click("button", "Requests")
	p.says("summary", "GET")
	p.click("button", "Trace")
	p.says("summary", "run/sealed")
	p.enter("[name=key]", "00")
	p.says(".callout.bad", "Another key has signed this.")
	assert.Empty(t, value[[]any](p, `performance.getEntriesByType("resource")`))
}

// chain is a record that is never stored.
type chain []event.Event

func (c chain) ID() string { return c[0].Run }

func (chain) Object(context.Context, string) ([]byte, error) { return nil, os.ErrNotExist }

func (c chain) Events(_ context.Context, each func(event.Event) error) (err error) {
	for i := 0; i < len(c) && err == nil; i++ {
		err = each(c[i])
	}
	return err
}

// BenchmarkVerifier reports the longest time for which the page did not answer.
func BenchmarkVerifier(b *testing.B) {
	const run, session = "00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"
	home := b.TempDir()
	require.NoError(b, os.Mkdir(filepath.Join(home, filepath.Dir(signer.File)), 0o700))
	key, err := signer.Load(home)
	require.NoError(b, err)
	first, _ := event.New(run, run, event.Head{}, time.Now(), event.RunStarted{Objective: "Many events.", RootSession: session})
	record, head := chain{first}, event.Head{}
	for i := range 99_999 {
		e, _ := event.New(run, session, head, time.Now(), event.UserMessage{Text: fmt.Sprintf("%0300d", i)})
		record, head = append(record, e), e.Head()
	}
	var file bytes.Buffer
	_, err = audit.Export(b.Context(), record, key, time.Now(), &file)
	require.NoError(b, err)
	p, n := verifier(b), 0
	value[any](p, `(window.longest = 0, new PerformanceObserver((all) => all.getEntries().forEach((e) => e.name !== "unknown" && (longest = Math.max(longest, e.duration)))).observe({type: "longtask"}), null)`)
	for b.Loop() {
		n++
		require.Equal(b, "open", p.drop(fmt.Sprint(n), file.Bytes()))
	}
	b.ReportMetric(value[float64](p, `longest`), "ms-longest-task")
}

func TestAForkFromTheTranscriptLeadsToTheComparison(t *testing.T) {
	r := reviewWithRules(t)
	p := r.open(access.Operator, "/runs/"+r.finish(r.start("Check the login.", "checker")).ID+"/transcript")
	r.skill("cors-review", "Other words.")
	p.click("button", "Fork from here")
	p.enter("dialog [name=library]", "today")
	p.click("dialog button", "Start fork")
	p.shows(".meta .status", "Completed")
	p.says(".origin", "before request 1")
	p.click("summary", "skills/cors-review/SKILL.md")
	p.says(".diff.added", "Other words.")
	p.says(".card", "They never part.")
	p.shoot("compare")
	p.fitsAPhone()
}
