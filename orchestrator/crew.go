package orchestrator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/eventlog"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/manifest"
)

// crew takes each delegation that the ledger asks a turn of, from whichever step
// it has reached, to the end of that turn. It does not matter who asked: this
// process, another, or one that was killed. They are spawned in order, and then
// waited for side by side.
func (r *Run) crew(ctx context.Context, beside func(func(context.Context) error)) error {
	for {
		var batch []delegation
		err := r.control.until(ctx, func(l *ledger) bool {
			batch = l.takeDue()
			return len(batch) > 0
		})
		if err != nil {
			return err
		}
		if err := r.o.opts.Index.Sync(ctx, r.id); err != nil { // run.json names a session before it exists
			return err
		}
		// The first starts at once. The others go in ever larger teams, which share their syncs.
		for size := 1; len(batch) > 0; size = min(2*size, maxTeam) {
			team := batch[:min(size, len(batch))]
			if batch = batch[len(team):]; ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if team, err = r.freezeAll(ctx, team); err == nil {
				err = r.spawnAll(ctx, team, beside)
			}
			if err != nil {
				return err
			}
		}
	}
}

const maxTeam = 32

// each calls do for all of a team side by side, and returns their errors in order.
func each(team []delegation, do func(i int, d delegation) error) []error {
	errs := make([]error, len(team))
	var all sync.WaitGroup
	for i, d := range team {
		all.Go(func() { errs[i] = do(i, d) })
	}
	all.Wait()
	return errs
}

func (r *Run) endIfRefused(ctx context.Context, d delegation, err error) error {
	if refused := asRefusal(err); refused != nil {
		return r.end(ctx, d, event.TurnEnded{Error: refused}, d.ending.Head)
	}
	return err
}

func (l *ledger) takeDue() (batch []delegation) {
	slices.SortFunc(l.due, func(a, b string) int { return event.DelegationNumber(a) - event.DelegationNumber(b) })
	for _, id := range slices.Compact(l.due) {
		if d := l.find(id); !d.ended {
			batch = append(batch, *d)
		}
	}
	l.due = nil
	return batch
}

// freezeAll stores the snapshots that are missing, and returns the delegations that have one.
func (r *Run) freezeAll(ctx context.Context, team []delegation) (ready []delegation, err error) {
	hold := r.o.opts.Log.Hold()
	defer hold.Release()
	frozen := make([]event.DelegationFrozen, len(team))
	errs := each(team, func(i int, d delegation) (err error) {
		if d.snapshot.Profile == "" && r.control.mustEnd(d.DelegationID) != nil {
			frozen[i], err = r.freeze(ctx, hold, d)
		}
		return err
	})
	var events []event.Data
	for i, d := range team {
		switch {
		case d.snapshot.Profile != "":
			ready = append(ready, d)
		case errs[i] != nil:
			err = r.endIfRefused(ctx, d, errs[i])
		case frozen[i].DelegationID == "":
			err = r.end(ctx, d, r.control.ending(d.DelegationID), event.Head{})
		default:
			d.snapshot, d.labels = frozen[i].Snapshot, frozen[i].Labels
			ready, events = append(ready, d), append(events, frozen[i])
		}
		if err != nil {
			return nil, err
		}
	}
	if len(events) > 0 {
		err = r.control.append(ctx, events...)
	}
	return ready, err
}

// spawnAll opens the sessions together, and offers them in order. One that has steps before it waits for those.
func (r *Run) spawnAll(ctx context.Context, team []delegation, beside func(func(context.Context) error)) error {
	start := func(ctx context.Context, c *child, err error) error {
		if c == nil || err != nil {
			return err
		}
		if err = c.offer(ctx); err == nil {
			beside(c.attend)
		}
		return err
	}
	children := make([]*child, len(team))
	errs := each(team, func(i int, d delegation) (err error) {
		if len(d.earlier()) == 0 {
			children[i], err = r.spawn(ctx, d)
		}
		return err
	})
	for i, d := range team {
		if len(d.earlier()) > 0 {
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

// maxFreezes bounds the tries at a grant whose files keep changing.
const maxFreezes = 3

// freeze resolves the agent anew if it has no grant, as after a crash, or if a
// skill has changed since the grant was made. Revisions are never mixed.
func (r *Run) freeze(ctx context.Context, store manifest.Store, d delegation) (event.DelegationFrozen, error) {
	for try := 1; ; try++ {
		kept, _ := r.grants.LoadAndDelete(d.SessionID)
		g, resolved := kept.(grant)
		if !resolved {
			fresh, err := r.resolveAll(ctx, []Task{{Agent: d.AgentID}})
			if err != nil {
				return event.DelegationFrozen{}, err
			}
			g = fresh[d.AgentID]
		}
		snapshot, err := manifest.Freeze(ctx, store, d.DelegationID, underRules(g.profile, r.rules()), g.Skills)
		if errors.Is(err, manifest.ErrMismatch) && try < maxFreezes {
			continue
		}
		if err != nil && !hostTrouble(err) {
			err = refusal{err}
		}
		return event.DelegationFrozen{DelegationID: d.DelegationID, Snapshot: snapshot, Skills: len(g.Skills), Notes: g.Notes, Labels: g.Agent.Labels}, err
	}
}

func hostTrouble(err error) bool {
	code := fault.Code(err)
	return code == "disk_full" || code == "interrupted" || code == eventlog.ErrLeaseLost.Code || strings.HasPrefix(code, "log_")
}
