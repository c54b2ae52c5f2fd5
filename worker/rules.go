package worker

import (
	"sync"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/budget"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/session"
)

// rules are a run's rules as they stand, folded from its control session.
type rules struct {
	network egress.Options

	mu sync.Mutex
	event.Rules
	guard     *egress.Guard // nil with no scope
	decisions map[request]event.ApprovalDecided
	decided   chan struct{} // closed at the next decision
}

// request names an approval/requested.
type request struct {
	delegation string
	seq        uint64
}

func newRules(network egress.Options) *rules {
	return &rules{network: network, decisions: map[request]event.ApprovalDecided{}, decided: make(chan struct{})}
}

// apply fails for a scope that it cannot read, rather than enforce a part of it.
func (r *rules) apply(data event.Data) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch d := data.(type) {
	case event.Rules:
		if r.Rules, r.guard = d, nil; d.Scope != nil {
			r.guard, err = egress.NewGuard(*d.Scope, r.network)
		}
	case event.ScopeNarrowed:
		if r.guard != nil {
			err = r.guard.Narrow(d)
		}
	case event.BudgetChanged:
		r.Budget = d.Budget
	case event.ApprovalDecided:
		r.decisions[request{d.DelegationID, d.Request}] = d
		close(r.decided)
		r.decided = make(chan struct{})
	}
	return err
}

// inForce is what holds for a turn. Only the guard changes while it lasts.
func (r *rules) inForce() (event.Rules, *egress.Guard) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Rules, r.guard
}

// govern puts a turn under the budget and the approvals.
func (r *rules) govern(d *session.Driver, log *eventlog.Log, work eventlog.Work) {
	now, _ := r.inForce()
	if budget.Metered(now.Budget) {
		d.Budget = budget.Asker(log, work.Run, work.Session)
	}
	if len(now.Approvals.Require) > 0 {
		d.Approver = approver{r, now.Approvals, d.State.Created().DelegationID}
	}
}
