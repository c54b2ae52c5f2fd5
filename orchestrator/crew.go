package orchestrator

import (
	"context"
	"errors"
	"slices"
	"strings"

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
		for _, d := range batch {
			if err := r.endIfRefused(ctx, d, r.takeUp(ctx, d, beside)); err != nil {
				return err
			}
		}
	}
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

// takeUp freezes a delegation at once, and spawns it when the steps before it allow.
func (r *Run) takeUp(ctx context.Context, d delegation, beside func(func(context.Context) error)) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if d.snapshot.Profile == "" {
		if r.control.mustEnd(d.DelegationID) == nil {
			return r.end(ctx, d, r.control.ending(d.DelegationID), event.Head{})
		}
		hold := r.o.opts.Log.Hold()
		defer hold.Release()
		frozen, err := r.freeze(ctx, hold, d)
		if err != nil {
			return err
		}
		if err := r.control.append(ctx, frozen); err != nil {
			return err
		}
		d.snapshot, d.labels = frozen.Snapshot, frozen.Labels
	}
	spawn := func(ctx context.Context) error {
		c, err := r.spawn(ctx, d)
		if c != nil && err == nil {
			beside(c.attend)
		}
		return err
	}
	if len(d.earlier()) == 0 {
		return spawn(ctx)
	}
	beside(func(ctx context.Context) error { return r.endIfRefused(ctx, d, r.inTurn(ctx, d, spawn)) })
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
