package worker

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/gitdir"
	"github.com/remit/remit/internal/run/budget"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/sandbox/egress"
)

// run is what a pool's sessions share of one run: the state of its control
// session, and what that state drives here.
type run struct {
	findRepository sync.Once
	git            *gitdir.Repository

	workspaces sync.Map // their credentials, by folder
	log        *eventlog.Log
	network    egress.Options
	deliveries *deliveries
	book       *book

	asked    atomic.Uint64 // calls of catchUp
	reading  sync.Mutex
	answered uint64 // those that came before the last read
	control  *eventlog.Session
	unread   []event.Event

	// mu is never held across I/O, so that nothing delays an order to stop.
	mu      sync.Mutex
	state   runstate.State
	guard   *egress.Guard // nil with no scope
	turns   map[*event.AgentCreated]context.CancelCauseFunc
	decided chan struct{} // closed at the next answer to a request for approval
}

func newRun(log *eventlog.Log, id, scratch string, network egress.Options) *run {
	return &run{
		log: log, network: network, deliveries: newDeliveries(scratch), control: log.Session(id, id), book: newBook(log, id),
		state: runstate.State{ID: id}, turns: map[*event.AgentCreated]context.CancelCauseFunc{}, decided: make(chan struct{}),
	}
}

// follow keeps the state current, as far as a turn must know it, until ctx ends.
func (r *run) follow(ctx context.Context, id string) error {
	return r.log.WatchControl(ctx, id, func() error { return r.catchUp(ctx) }, event.WakesWorker.Types()...)
}

// catchUp reads the control session. Callers that wait together share a read, if it begins after they have asked.
func (r *run) catchUp(ctx context.Context) error {
	ticket := r.asked.Add(1)
	r.reading.Lock()
	defer r.reading.Unlock()
	if ticket <= r.answered {
		return nil
	}
	asked := r.asked.Load()
	events, err := r.control.Read(ctx)
	if err != nil {
		return err
	}
	for r.unread = append(r.unread, events...); len(r.unread) > 0; r.unread = r.unread[1:] {
		data, err := eventlog.Decode(r.unread[0], r.log.Fetch(ctx))
		if err == nil {
			err = r.apply(r.unread[0], data)
		}
		if err != nil {
			return err
		}
	}
	r.answered = asked
	return nil
}

func (r *run) apply(e event.Event, data event.Data) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.guardBy(data); err != nil {
		return err
	}
	d, err := r.state.Apply(e.Time, data)
	if err != nil {
		return &eventlog.Damage{Run: e.Run, Session: e.Session, Seq: e.Seq, Reason: err.Error()}
	}
	if d != nil && (d.Outcome == runstate.Completed || d.Ended() && d.Ending.Output != "") {
		r.deliveries.expect(d.DelegationID, d.Ending.Output)
	}
	switch data := data.(type) {
	case event.RunStarted:
		for id, bundle := range cmp.Or(data.Fork, &event.Fork{}).Deliveries {
			r.deliveries.expect(id, bundle)
		}
	case event.CancelRequested, event.StopRequested:
		for turn := range r.turns {
			r.enforce(turn)
		}
	case event.ApprovalDecided:
		close(r.decided)
		r.decided = make(chan struct{})
	}
	return nil
}

// guardBy fails for a scope that it cannot read, rather than enforce a part of it.
func (r *run) guardBy(data event.Data) (err error) {
	switch d := data.(type) {
	case event.Rules:
		if r.guard = nil; d.Scope != nil {
			r.guard, err = egress.NewGuard(*d.Scope, r.network)
		}
	case event.ScopeNarrowed:
		if r.guard != nil {
			err = r.guard.Narrow(d)
		}
	}
	return err
}

func (r *run) enforce(turn *event.AgentCreated) {
	if why := r.state.MustEnd(turn.DelegationID); why != nil {
		r.turns[turn]((*session.Ending)(why))
	}
}

// view returns what look takes from the state.
func view[T any](r *run, look func(*runstate.State) T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return look(&r.state)
}

// opening is what the run was last started or resumed with.
func (r *run) opening() event.RunResumed {
	return view(r, func(s *runstate.State) event.RunResumed { return s.Opening })
}

// inForce is what holds for a turn. Only the guard changes while it lasts.
func (r *run) inForce() (event.Rules, *egress.Guard) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.Rules, r.guard
}

// govern puts a turn under the budget and the approvals.
func (r *run) govern(d *session.Driver, work eventlog.Work) {
	rules, _ := r.inForce()
	if budget.Metered(rules.Budget) {
		d.Budget = budget.Asker(r.log, work.Run, work.Session)
	}
	if len(rules.Approvals.Require) > 0 {
		d.Approver = approver{r, rules.Approvals, d.State.Created().DelegationID}
	}
}

// drive runs a turn with the messages for it, until it ends or is told to.
func (r *run) drive(ctx context.Context, driver *session.Driver) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	turn := new(driver.State.Created())
	r.mu.Lock()
	r.turns[turn] = cancel
	r.enforce(turn)
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.turns, turn)
	}()
	driver.Queue = func() []event.UserMessage {
		return view(r, func(s *runstate.State) []event.UserMessage { return s.Find(turn.DelegationID).Queued })
	}
	return driver.Run(ctx)
}

// repository is that of the workspace, if it has one. It is looked for once.
func (r *run) repository(workspace string) *gitdir.Repository {
	r.findRepository.Do(func() { r.git = gitdir.Of(workspace) })
	return r.git
}
