package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/fault"
)

// What an operator asks of a run goes into its control session, from any
// process. Whoever drives the run, now or after a resume, acts on it.

// ErrIdle means that no process drives the run, so that what was asked needs a Resume.
var ErrIdle = fault.New("run_idle", "no process is working on the run")

// Send gives a live run the message or the tasks of ask, and returns the
// delegations that they concern. It fails with ErrIdle if the run is not live.
func (o *Orchestrator) Send(ctx context.Context, ask Resumption) (ids []string, err error) {
	if leased, err := o.opts.Log.Leased(ctx, ask.Run); err != nil || !leased {
		return nil, cmp.Or[error](err, ErrIdle)
	}
	checked := false // what takes long is not done again after a conflict
	err = o.order(ctx, ask.Run, func(l *ledger) (all []event.Data, err error) {
		switch late := l.holds(ask.Run, o.opts.Secrets.Names()); {
		case l.atRest():
			return nil, ErrIdle
		case late != nil:
			return nil, late
		case len(ask.Tasks) > 0:
			if all, ids, err = o.furtherTasks(l, ask); err != nil || checked {
				return all, err
			}
			if _, err := o.grantsFor(ctx, o.opts.Library(l.workspace.Path), ask.Tasks, l.model); err != nil {
				return nil, err
			}
			checked = true
			return all, nil
		}
		d, err := l.lookUp(ask.Run, ask.Delegation)
		if err == nil && d.ended && !checked {
			checked, err = true, o.holdsFor(ctx, ask.Run, l, d)
		}
		if err != nil {
			return nil, err
		}
		ids = []string{d.DelegationID}
		return l.message(d, o.opts.Secrets.Mask(ask.Message), ask.author())
	})
	return ids, err
}

// Cancel asks for the end of a delegation's turn. One that has ended stays as it is.
func (o *Orchestrator) Cancel(ctx context.Context, run, delegation, actor string) error {
	return o.order(ctx, run, func(l *ledger) ([]event.Data, error) {
		d, err := l.lookUp(run, delegation)
		if err != nil {
			return nil, err
		}
		return cancel(d, event.Author{Actor: actor}), nil
	})
}

// Stop asks a run to end every turn and come to rest. A run at rest stays as it is.
func (o *Orchestrator) Stop(ctx context.Context, run, actor string) error {
	return o.order(ctx, run, func(l *ledger) ([]event.Data, error) {
		if l.atRest() || l.stopping {
			return nil, nil
		}
		return []event.Data{event.StopRequested{Author: event.Author{Actor: actor}}}, nil
	})
}

// WindDown brings a run that was told to stop, and that no process drives, to
// rest. It needs no model, no workspace and no worker.
func (o *Orchestrator) WindDown(ctx context.Context, run string) error {
	r, err := o.lease(ctx, run)
	if err != nil {
		return err
	}
	defer func() { r.release(!r.control.ledger.atRest() && (r.claim.Inherited || r.control.opened > 0)) }()
	if err := r.control.read(ctx); err != nil || !r.control.ledger.stopping {
		return err
	}
	l := &r.control.ledger
	resumed := event.RunResumed{Workspace: l.workspace, Model: l.model, Sandbox: l.sandbox, Signer: o.opts.Key.Fingerprint(), Release: o.opts.Release}
	if resumed.Server, resumed.User = o.opts.Server, o.opts.User; !o.owns(l.signer) { // another home's choices must not become this one's
		resumed.Workspace, resumed.Sandbox = event.Workspace{}, ""
	}
	r.library = o.opts.Library("")
	if err := r.open(ctx, append([]event.Data{resumed}, l.distrust(o.owns(l.signer))...)...); err != nil {
		return err
	}
	return r.Drive(ctx)
}

func (o *Orchestrator) order(ctx context.Context, run string, choose func(*ledger) ([]event.Data, error)) error {
	c := newControl(o.opts.Log, run)
	if err := cmp.Or(o.opts.Log.Partial(run), c.read(ctx)); err != nil {
		return err
	}
	if err := c.ledger.resumable(run); err != nil {
		return err
	}
	refused, err := c.decide(ctx, choose)
	return cmp.Or(err, refused)
}

// furtherTasks reserves a batch for the program that plays a run's root. The caller checks its grants.
func (o *Orchestrator) furtherTasks(l *ledger, ask Resumption) (all []event.Data, ids []string, err error) {
	switch {
	case l.started.Client == "":
		return nil, nil, fault.New("run_has_root", "run %.8s takes its tasks from its own root", ask.Run).WithHint("name no run, to start a new one")
	case l.stopping:
		return nil, nil, errStopping
	}
	if err := cmp.Or(checkBatch(ask.Tasks), l.roomFor(len(ask.Tasks))); err != nil {
		return nil, nil, err
	}
	for _, d := range o.reservations(l, ask.Tasks, ask.author()) {
		all, ids = append(all, d), append(ids, d.DelegationID)
	}
	return all, ids, nil
}

var errStopping = fault.New("run_stopping", "the run has been told to stop").WithHint("try again when it has")

// message queues text for a delegation at work, or gives one that has ended a new turn.
func (l *ledger) message(d *delegation, text string, author event.Author) ([]event.Data, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return nil, fault.New("message_missing", "the message is empty").WithHint("say what %s should do", d.DelegationID)
	case l.stopping:
		return nil, errStopping
	case d.ended:
		return l.reopening(d, event.DelegationResumed{DelegationID: d.DelegationID, Message: text, Author: author}), nil
	}
	return []event.Data{event.DelegationMessage{DelegationID: d.DelegationID, Text: text, Author: author}}, nil
}

func cancel(d *delegation, author event.Author) []event.Data {
	if d.ended || d.cancelling != nil {
		return nil
	}
	return []event.Data{event.CancelRequested{DelegationID: d.DelegationID, Author: author}}
}

// Narrowing is what an operator takes from a scope, as they typed it.
type Narrowing struct {
	Deny        []string
	Until, Rate string
}

// Narrow takes away from the scope of a run that has not come to rest. Open connections that fall outside it end.
func (o *Orchestrator) Narrow(ctx context.Context, run string, typed Narrowing, actor string) error {
	return o.order(ctx, run, func(l *ledger) ([]event.Data, error) {
		n, err := engagement.Narrowing(l.rules.Scope, typed.Deny, typed.Until, typed.Rate, time.Now())
		if err == nil && l.atRest() {
			err = fault.New("run_at_rest", "run %.8s is at rest, so it makes no connections", run).WithHint("narrow it once it has been resumed")
		}
		if n.Actor = actor; err != nil {
			return nil, err
		}
		return []event.Data{n}, nil
	})
}

// Decide answers a request for approval, which the caller has found pending. The first answer holds.
func (o *Orchestrator) Decide(ctx context.Context, run string, decision event.ApprovalDecided) error {
	return o.order(ctx, run, func(l *ledger) ([]event.Data, error) {
		same := func(d event.ApprovalDecided) bool {
			return d.DelegationID == decision.DelegationID && d.Request == decision.Request
		}
		if l.find(decision.DelegationID).ended || slices.ContainsFunc(l.decided, same) {
			return nil, fault.New("approval_not_pending", "that request of %s has been answered, or its turn has ended", decision.DelegationID)
		}
		return []event.Data{decision}, nil
	})
}
