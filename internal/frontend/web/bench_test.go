package web

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

const (
	benchEvents      = 100_000
	benchDelegations = 200
	// benchAppends bounds the iterations that add an event.
	benchAppends = 2000
	liveTask     = "Go on."
)

// painted is a script for a promise of the time at which a frame has first shown an element that matches and contains a text.
const painted = `new Promise((resolve) => {
	const look = () => {
		if (![...document.querySelectorAll(%s)].some((e) => e.textContent.includes(%s))) return;
		observer.disconnect();
		requestAnimationFrame(() => setTimeout(() => resolve(performance.timeOrigin + performance.now())));
	};
	const observer = new MutationObserver(look);
	observer.observe(document, {childList: true, characterData: true, subtree: true});
	look();
})`

// largeRun is a live run of 200 delegations, the first of which waits for the holds, one step each.
func largeRun(b *testing.B) (r *rig, id string, holds []*hold) {
	work := []model.Reply{loading("jwt-review", "cors-review", "csrf-review")}
	for step := range 12 {
		var calls []string
		for i := range 20 {
			calls = append(calls, "glob", pattern(20*step+i))
		}
		work = append(work, modeltest.Call(calls...))
	}
	play, tasks := modeltest.Play{"Read.": append(work, say("Done."))}, []string{"checker", liveTask}
	for range benchDelegations - 1 {
		tasks = append(tasks, "checker", "Read.")
	}
	play["Review everything."] = []model.Reply{delegating(tasks...), say("Done.")}
	for i := range benchAppends {
		reply := loading(fmt.Sprint("missing-", i))
		reply.Text = fmt.Sprintf("Step %d.", i)
		play[liveTask] = append(play[liveTask], reply)
	}
	r = newRig(b, play).agent("checker", "jwt-review", "cors-review", "csrf-review")
	for i := range benchAppends {
		holds = append(holds, r.hold(liveTask, i))
	}
	id = r.start("Review everything.", "")
	require.Eventually(b, func() bool {
		run, err := r.Run(b.Context(), id)
		return err == nil && len(run.Delegations) == benchDelegations && !slices.ContainsFunc(run.Delegations[1:], func(d audit.Delegation) bool { return !d.Status.Ended() })
	}, 10*patience, time.Second)
	require.GreaterOrEqual(b, r.total(id), benchEvents)
	return r, id, holds
}

// BenchmarkLargeRun measures until the browser has drawn a frame. Opening starts
// from a new tab with an empty cache. An append starts as the model replies, and
// so includes the write to the log.
func BenchmarkLargeRun(b *testing.B) {
	r, id, holds := largeRun(b)
	step := 0
	for _, view := range []struct {
		name, path, ready, changed string
		text                       func(step int) string
	}{
		{"trace", "", ".branch:last-child .chip", ".branch:first-child .refused", func(step int) string { return fmt.Sprint(step+1, " failed") }},
		{"transcript", "/transcript", ".row", ".speech", func(step int) string { return fmt.Sprintf("Step %d.", step) }},
	} {
		address := r.url + "/runs/" + id + view.path + "#token=" + string(access.Viewer)
		b.Run("open/"+view.name, func(b *testing.B) {
			var times []float64
			for b.Loop() {
				p := newTab(b)
				p.visit(address)
				times = append(times, value[float64](p, painted+`.then((time) => time - performance.timeOrigin)`, view.ready, ""))
				p.visit("about:blank")
			}
			report(b, times)
		})
		b.Run("append/"+view.name, func(b *testing.B) {
			p := newTab(b)
			p.visit(address)
			p.shows(".connection", "Connected")
			var times []float64
			for ; b.Loop(); step++ {
				holds[step].await(b)
				// The page rests after each update, so that a flood cannot stall it. This measures one that is idle.
				value[bool](p, `new Promise((resolve) => setTimeout(resolve, 200, true))`)
				value[bool](p, `(window.shown = `+painted+`, true)`, view.changed, view.text(step))
				began := float64(time.Now().UnixMicro()) / 1000
				holds[step].release()
				times = append(times, value[float64](p, `window.shown`)-began)
			}
			report(b, times)
		})
	}
}

func report(b *testing.B, milliseconds []float64) {
	slices.Sort(milliseconds)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds[len(milliseconds)/2], "median-ms")
	b.ReportMetric(milliseconds[len(milliseconds)-1], "worst-ms")
}
