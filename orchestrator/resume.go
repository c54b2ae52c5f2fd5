package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/secret"
)

// Place says where a resumed run will work, given what it has to do.
type Place func(*Plan) (workspace event.Workspace, sandbox string, err error)

// Resume reopens a run, which Drive then carries on. It returns no Run if the
// plan has no steps, and writes nothing if the run cannot go on.
func (o *Orchestrator) Resume(ctx context.Context, ask Resumption, place Place) (*Run, *Plan, error) {
	r, err := o.lease(ctx, ask.Run)
	if err != nil {
		return nil, nil, err
	}
	o.keepTyped(ask.Run, ask.Message)
	plan, err := o.plan(ctx, r.control, ask)
	if err == nil && len(plan.Steps) > 0 {
		if err = r.reopen(ctx, plan, place); err == nil {
			return r, plan, nil
		}
	}
	r.release(r.claim.Inherited && err != nil)
	return nil, plan, err
}

func (r *Run) reopen(ctx context.Context, plan *Plan, place Place) (err error) {
	if missing := r.o.opts.Secrets.Missing(plan.Secrets); len(missing) > 0 {
		return secret.Required(fmt.Sprintf("run %.8s keeps no values, and", r.id), missing)
	}
	resumed := plan.resumed
	resumed.Secrets, resumed.User = r.o.opts.Secrets.Names(), r.o.opts.User
	resumed.Signer, resumed.Release, resumed.Server = r.o.opts.Key.Fingerprint(), r.o.opts.Release, r.o.opts.Server
	if resumed.Workspace, resumed.Sandbox, err = place(plan); err != nil {
		return err
	}
	r.o.opts.Log.Vault(r.id).ConcealAs(resumed.Workspace.Path, event.PathText) // as in Start
	for _, step := range plan.Steps {
		// A session that is not frozen yet is checked when it is.
		if step.Action == Record || (step.Action == Start && step.Model == "") {
			continue
		}
		check := r.o.workerSettings
		if step.Delegation == "" {
			check = r.o.settings
		}
		settings, err := check(step.Model)
		if err == nil {
			err = r.o.priced(ctx, plan.Rules.Budget, settings)
		}
		if err != nil {
			return err
		}
	}
	if err := cmp.Or(plan.futile, r.o.shareable(plan.Rules), r.o.labelled(slices.Compact(slices.Sorted(slices.Values(plan.labels))))); err != nil {
		return err
	}
	if resumed.ReasoningEffort != "" || resumed.Model != view(r.control, func(s *runstate.State) string { return s.Opening.Model }) {
		r.o.warnOfModel(ctx, resumed.Model, resumed.ReasoningEffort)
	}
	r.library = r.o.opts.Library(resumed.Workspace.Path)
	return r.open(ctx, append([]event.Data{resumed}, plan.asked...)...)
}
