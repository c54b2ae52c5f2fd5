package orchestrator

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/run/runstate"
)

// What an operator asks of a run goes into its control session, from any
// process. Whoever drives the run, now or after a resume, acts on it.

// ErrIdle means that no process drives the run, so that what was asked needs a Resume.
var ErrIdle = fault.New("run_idle", "no process is working on the run")

// Send gives a live run the message or the tasks of ask, and returns the
// delegations that they concern. It fails with ErrIdle if the run is not live.
func (o *Orchestrator) Send(ctx context.Context, ask Resumption) (ids []string, err error) {
	defer runtime.KeepAlive(o.keepTyped(ask.Run, ask.Message))
	if leased, err := o.opts.Log.Leases.Held(ctx, ask.Run); err != nil || !leased {
		return nil, cmp.Or[error](err, ErrIdle)
	}
	checked := false // what takes long is not done again after a conflict
	err = o.order(ctx, ask.Run, func(s *runstate.State) (all []event.Data, err error) {
		switch late := s.Holds(o.opts.Secrets.Names()); {
		case s.Took(ask.Key):
			return nil, nil
		case s.Ended():
			return nil, ErrIdle
		case late != nil:
			return nil, late
		case len(ask.Tasks) > 0:
			if all, ids, err = o.furtherTasks(s, ask); err != nil || checked {
				return all, err
			}
			if _, err := o.grantsFor(ctx, o.opts.Library(s.Opening.Workspace.Path), siteOf(s), ask.Tasks, s.Opening.Model); err != nil {
				return nil, err
			}
			checked = true
			return all, nil
		}
		d, err := s.LookUp(ask.Delegation)
		if err != nil {
			return nil, err
		}
		if ids = []string{d.DelegationID}; s.OutOfBudget(*d) {
			return nil, runstate.NoBudget(d.Failure.Message)
		}
		return s.Send(d, o.opts.Secrets.Mask(ask.Message), ask.author())
	})
	return ids, err
}

// Took reports whether a run has obeyed the request with that key.
func (o *Orchestrator) Took(ctx context.Context, run, key string) bool {
	c := newControl(o.opts.Log, run)
	return key != "" && c.read(ctx) == nil && c.state.Took(key)
}

// Cancel asks for the end of a delegation's turn. One that has ended stays as it is.
func (o *Orchestrator) Cancel(ctx context.Context, run, delegation, actor string) error {
	return o.order(ctx, run, func(s *runstate.State) ([]event.Data, error) {
		d, err := s.LookUp(delegation)
		if err != nil {
			return nil, err
		}
		return d.Cancel(event.Author{Actor: actor}), nil
	})
}

// Stop asks a run to end every turn and finish. A finished run stays as it is.
func (o *Orchestrator) Stop(ctx context.Context, run, actor string) error {
	return o.order(ctx, run, func(s *runstate.State) ([]event.Data, error) {
		return s.Stop(event.Author{Actor: actor}), nil
	})
}

// WindDown brings a run that was told to stop, and that no process drives, to
// rest. It needs no model, no workspace and no worker. takeOver is set if nobody has just asked.
func (o *Orchestrator) WindDown(ctx context.Context, run string, takeOver bool) error {
	r, err := o.lease(ctx, run)
	if err != nil {
		return err
	}
	defer func() { r.release(!r.control.state.Ended() && (r.claim.Inherited || r.control.opened > 0)) }()
	if err := r.control.read(ctx); err != nil || !r.control.state.Stopping {
		return err
	}
	s := &r.control.state
	resumed := event.RunResumed{Workspace: s.Opening.Workspace, Model: s.Opening.Model, Sandbox: s.Opening.Sandbox, Signer: o.opts.Key.Fingerprint(), Release: o.opts.Release}
	resumed.Server, resumed.User, resumed.TakeOver = o.opts.Server, o.opts.User, takeOver
	var distrust []event.Data
	if !o.owns(s.Signer) { // another home's choices must not become this one's
		resumed.Workspace, resumed.Sandbox, distrust = event.Workspace{}, "", s.Distrust()
	}
	r.library = o.opts.Library("")
	if err := r.open(ctx, append([]event.Data{resumed}, distrust...)...); err != nil {
		return err
	}
	return r.Drive(ctx)
}

func (o *Orchestrator) order(ctx context.Context, run string, choose func(*runstate.State) ([]event.Data, error)) error {
	c := newControl(o.opts.Log, run)
	if err := cmp.Or(o.opts.Log.Partial(run), c.read(ctx)); err != nil {
		return err
	}
	if c.state.Opened == 0 {
		return noRun(run)
	} else if err := c.state.MayResume(); err != nil {
		return err
	}
	refused, err := c.decide(ctx, choose)
	return cmp.Or(err, refused)
}

func noRun(run string) error { return fault.New("run_not_found", "there is no run %q", run) }

// furtherTasks reserves a batch for the program that plays a run's root. The caller checks its grants.
func (o *Orchestrator) furtherTasks(s *runstate.State, ask Resumption) (all []event.Data, ids []string, err error) {
	switch {
	case s.Started.Client == "":
		return nil, nil, fault.New("run_has_root", "run %.8s takes its tasks from its own root", ask.Run).WithHint("name no run, to start a new one")
	case s.Stopping:
		return nil, nil, runstate.ErrStopping
	}
	if err := cmp.Or(checkBatch(ask.Tasks), s.RoomFor(len(ask.Tasks))); err != nil {
		return nil, nil, err
	}
	for _, d := range o.reservations(s, ask.Tasks, ask.author()) {
		all, ids = append(all, d), append(ids, d.DelegationID)
	}
	return all, ids, nil
}

// Narrowing is what an operator takes from a scope, as they typed it.
type Narrowing struct {
	Deny  []string `json:"deny,omitempty"`
	Until string   `json:"until,omitempty" jsonschema_description:"now, a length of time, or a date and time."`
	Rate  string   `json:"rate,omitempty" jsonschema_description:"As in 1/s."`
}

// Narrow takes away from a run's scope, also for when it is resumed. Open connections that fall outside it end.
func (o *Orchestrator) Narrow(ctx context.Context, run string, typed Narrowing, by event.Author) (warnings []*fault.Error, err error) {
	err = o.amend(ctx, run, func(s *runstate.State, signer string) ([]event.Amendment, error) {
		if err := s.MayNarrow(); err != nil || s.Took(by.Key) {
			return nil, err
		} else if s.Ended() && !o.owns(s.Signer) {
			return nil, foreign(run).WithHint("here it gets no network at all")
		}
		n, err := engagement.Narrowing(s.Rules.Scope, typed.Deny, typed.Until, typed.Rate, time.Now())
		if n.Author, n.Signer, warnings = by, signer, engagement.IdleEntries(s.Rules.Scope, n.Deny); err != nil {
			return nil, err
		}
		return []event.Amendment{n}, nil
	})
	return warnings, err
}

// Decide answers a request for approval, which the caller has found pending. The first answer holds.
func (o *Orchestrator) Decide(ctx context.Context, run string, decision event.ApprovalDecided) error {
	return o.order(ctx, run, func(s *runstate.State) ([]event.Data, error) { return s.Decide(decision) })
}
