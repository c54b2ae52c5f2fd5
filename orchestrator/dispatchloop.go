package orchestrator

import (
	"context"
	"slices"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
)

// dispatchLoop takes each delegation that the state asks a turn of, from whichever step
// it has reached, to the end of that turn. It does not matter who asked: this
// process, another, or one that was killed. They are spawned in order, and then
// waited for side by side.
func (r *Run) dispatchLoop(ctx context.Context, beside func(func(context.Context) error)) error {
	for {
		var due []runstate.Delegation
		err := r.control.until(ctx, func(*runstate.State) bool {
			due = r.control.takeDue()
			return len(due) > 0
		})
		if err != nil {
			return err
		}
		if err := r.o.opts.Index.Sync(ctx, r.id); err != nil { // run.json names a session before it exists
			return err
		}
		// The first starts at once. The others go in ever larger batches, which share their syncs.
		for size := 1; len(due) > 0; size = min(2*size, maxTogether) {
			batch := due[:min(size, len(due))]
			if due = due[len(batch):]; ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if batch, err = r.freezeAll(ctx, batch); err == nil {
				err = r.spawnAll(ctx, batch, beside)
			}
			if err != nil {
				return err
			}
		}
	}
}

const maxTogether = 32

// each calls do for all of a batch side by side, and returns their errors in order.
func each(batch []runstate.Delegation, do func(i int, d runstate.Delegation) error) []error {
	errs := make([]error, len(batch))
	var all sync.WaitGroup
	for i, d := range batch {
		all.Go(func() { errs[i] = do(i, d) })
	}
	all.Wait()
	return errs
}

// takeDue needs the lock.
func (c *control) takeDue() (due []runstate.Delegation) {
	slices.SortFunc(c.due, func(a, b string) int { return event.DelegationNumber(a) - event.DelegationNumber(b) })
	for _, id := range slices.Compact(c.due) {
		if d := c.state.Find(id); !d.Ended() {
			due = append(due, *d)
		}
	}
	c.due = nil
	return due
}

// spawnAll opens the sessions together, and offers them in order. One that has steps before it waits for those.
func (r *Run) spawnAll(ctx context.Context, batch []runstate.Delegation, beside func(func(context.Context) error)) error {
	start := func(ctx context.Context, c *child, err error) error {
		if c == nil || err != nil {
			return err
		}
		if err = c.offer(ctx); err == nil {
			beside(c.supervise)
		}
		return err
	}
	children := make([]*child, len(batch))
	errs := each(batch, func(i int, d runstate.Delegation) (err error) {
		if len(d.WaitsFor()) == 0 {
			children[i], err = r.spawn(ctx, d)
		}
		return err
	})
	for i, d := range batch {
		if len(d.WaitsFor()) > 0 {
			beside(func(ctx context.Context) error {
				return r.endIfRefused(ctx, d, r.inTurn(ctx, d, func(ctx context.Context) error {
					c, err := r.spawn(ctx, d)
					return start(ctx, c, err)
				}))
			})
		} else if err := r.endIfRefused(ctx, d, start(ctx, children[i], errs[i])); err != nil {
			return err
		}
	}
	return nil
}
