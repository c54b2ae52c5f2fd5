package orchestrator

import (
	"context"
	"slices"
	"sync"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
)

// reports are the updates of single delegations that wait for the control session.
type reports struct {
	mu      sync.Mutex
	waiting []*progress
}

type progress struct {
	delegation string
	decide     func(*runstate.State) []event.Data
	stored     bool // these two are under the control's lock
	err        error
}

// progress is update for a decision that depends on no delegation but one. Whoever
// gets the session next commits all that wait, so a thousand children need few syncs.
func (c *control) progress(ctx context.Context, delegation string, decide func(*runstate.State) []event.Data) error {
	own := &progress{delegation: delegation, decide: decide}
	c.reports.mu.Lock()
	c.reports.waiting = append(c.reports.waiting, own)
	c.reports.mu.Unlock()

	c.mu.Lock()
	defer c.mu.Unlock()
	for !own.stored {
		all := c.reports.take()
		err := c.commit(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
			for _, p := range all {
				for _, data := range p.decide(s) {
					add(data)
				}
			}
		})
		for _, p := range all {
			p.stored, p.err = true, err
		}
	}
	return own.err
}

// take returns the first of each delegation, since a second must see the state after it.
func (r *reports) take() (taken []*progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := map[string]bool{}
	r.waiting = slices.DeleteFunc(r.waiting, func(p *progress) bool {
		first := !seen[p.delegation] && 2*len(taken) < eventlog.MaxCommitEvents // each may add two
		if seen[p.delegation] = true; first {
			taken = append(taken, p)
		}
		return first
	})
	return taken
}
