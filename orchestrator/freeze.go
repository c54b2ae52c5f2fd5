package orchestrator

import (
	"context"
	"errors"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/manifest"
)

// freezeAll stores the snapshots that are missing, and returns the delegations that have one.
func (r *Run) freezeAll(ctx context.Context, batch []runstate.Delegation) (ready []runstate.Delegation, err error) {
	hold := r.o.opts.Log.Hold()
	defer hold.Release()
	frozen := make([]event.DelegationFrozen, len(batch))
	errs := each(batch, func(i int, d runstate.Delegation) (err error) {
		if d.Frozen.Profile == "" && r.control.mustEnd(d.DelegationID) == nil {
			frozen[i], err = r.freeze(ctx, hold, d)
		}
		return err
	})
	var events []event.Data
	for i, d := range batch {
		switch {
		case d.Frozen.Profile != "":
			ready = append(ready, d)
		case errs[i] != nil:
			err = r.endIfRefused(ctx, d, errs[i])
		case frozen[i].DelegationID == "":
			err = r.end(ctx, d, event.TurnEnded{Error: r.control.mustEnd(d.DelegationID)}, event.Head{})
		default:
			d.Frozen = frozen[i]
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

// maxFreezes bounds the tries at a grant whose files keep changing.
const maxFreezes = 3

// freeze resolves the agent anew if it has no grant, as after a crash, or if a
// skill has changed since the grant was made. Revisions are never mixed.
func (r *Run) freeze(ctx context.Context, store manifest.Store, d runstate.Delegation) (event.DelegationFrozen, error) {
	for try := 1; ; try++ {
		kept, _ := r.grants.LoadAndDelete(d.SessionID)
		g, resolved := kept.(grant)
		if !resolved {
			fresh, err := r.grantsFor(ctx, []Task{{Agent: d.AgentID}})
			if err != nil {
				return event.DelegationFrozen{}, err
			}
			g = fresh[d.AgentID]
		}
		snapshot, err := manifest.Freeze(ctx, store, d.DelegationID, r.o.concealed(r.id, underRules(g.profile, r.rules())), g.Skills)
		if errors.Is(err, manifest.ErrMismatch) && try < maxFreezes {
			continue
		}
		if err != nil && !hostTrouble(err) {
			err = refusal{err}
		}
		notes := slices.Concat(g.Notes, idleRules(g.profile, r.rules()))
		return event.DelegationFrozen{DelegationID: d.DelegationID, Snapshot: snapshot, Skills: len(g.Skills), Notes: notes, Labels: g.Agent.Labels}, err
	}
}

// concealed keeps a script's path out of a snapshot. The event that names the snapshot lists it.
func (o *Orchestrator) concealed(run string, profile manifest.Profile) manifest.Profile {
	profile.Model.Name = o.opts.Log.Vault(run).ConcealAs(profile.Model.Name, event.PathText)
	return profile
}
