package orchestrator

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/run/budget"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
)

// timeCheck is how long a delegation may outlast its time.
const timeCheck = 100 * time.Millisecond

// metering is a run's budget.Meter, kept up with the log.
type metering struct {
	log *eventlog.Log
	run string

	mu    sync.Mutex
	meter *budget.Meter
	after uint64
}

// meter answers every session's question for its next request, and ends the
// delegations whose time is up. A run with no budget pays for none of it.
func (r *Run) meter(beside func(func(context.Context) error)) {
	b := r.rules().Budget
	if !budget.Metered(b) {
		return
	}
	m := &metering{log: r.o.opts.Log, run: r.id, meter: budget.New()}
	beside(func(ctx context.Context) error {
		return m.log.Answer(ctx, budget.Service(r.id), func(question []byte) []byte { return event.Marshal(m.answer(ctx, question)) })
	})
	if b.TimeMS+b.PerDelegation.TimeMS > 0 {
		beside(func(ctx context.Context) error { return r.keepTime(ctx, m) })
	}
}

func (m *metering) answer(ctx context.Context, question []byte) (answer budget.Answer) {
	var ask budget.Ask
	err := json.Unmarshal(question, &ask)
	if err == nil {
		err = m.current(ctx, func() { answer = m.meter.Permit(ask, time.Now()) })
	}
	if err != nil {
		answer.Trouble = session.Failure(err)
	}
	return answer
}

// current calls use with the meter at the end of the log.
func (m *metering) current(ctx context.Context, use func()) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.after, err = m.log.Scan(ctx, m.run, m.after, func(commit eventlog.Commit) error {
		events, err := commit.Events()
		all := make([]event.Data, len(events))
		for i := 0; i < len(events) && err == nil; i++ {
			if events[i].Type != (event.ToolResult{}).Type() { // which may be large, and costs nothing itself
				all[i], err = eventlog.Decode(events[i], m.log.Fetch(ctx))
			}
		}
		for i := 0; i < len(events) && err == nil; i++ {
			m.meter.Apply(events[i], all[i])
		}
		return err
	})
	if err == nil {
		use()
	}
	return err
}

func (r *Run) keepTime(ctx context.Context, m *metering) error {
	tick := time.NewTicker(timeCheck)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
		}
		var overdue []event.CancelRequested
		err := m.current(ctx, func() {
			m.meter.Overdue(time.Now(), func(id string, why *event.Failure) {
				overdue = append(overdue, event.CancelRequested{DelegationID: id, Failure: why})
			})
		})
		if err == nil && len(overdue) > 0 {
			err = r.control.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
				room := eventlog.MaxCommitEvents // the others are still overdue at the next tick
				for _, request := range overdue {
					if d := s.Find(request.DelegationID); !d.Ended() && d.Cancelling == nil && room > 0 {
						add(request)
						room--
					}
				}
			})
		}
		if err != nil {
			return err
		}
	}
}

// rebudget returns the event for a resume's changes to the budget, if any. It refuses a total
// that is already spent. Work that ran out of budget, and still has none, could only fail again.
func (o *Orchestrator) rebudget(ctx context.Context, p *Plan, s *runstate.State, ask Resumption) ([]event.Data, error) {
	if len(ask.Budget) == 0 && (ask.TakeOver || !s.Ended() || !budget.Metered(s.Rules.Budget)) {
		return nil, nil
	}
	if d := s.Find(p.Delegation); len(ask.Budget) == 0 && ask.Model == "" { // another model may cost less
		if s.OutOfBudget(*d) && d.Outcome == runstate.Failed {
			p.futile = runstate.NoBudget(d.Failure.Message)
		} else if p.Delegation == "" {
			p.futile = s.Starving()
		}
	}
	named, err := engagement.Amend(event.Budget{}, ask.Budget)
	if err != nil {
		return nil, err
	}
	changed, _ := engagement.Amend(s.Rules.Budget, ask.Budget) // they have just been read
	var refused error
	m := &metering{log: o.opts.Log, run: ask.Run, meter: budget.New()}
	err = m.current(ctx, func() {
		if key, used := m.meter.Spent(named.Limits); key != "" {
			refused = fault.New("usage", "the run has already spent %s=%s, so the new budget would leave it nothing", key, used).
				WithHint("a limit is a total, not an addition: give more than that")
		} else if key, used := m.meter.Spent(changed.Limits); key != "" && s.Ended() {
			p.futile = fault.New(budget.Exhausted, "the run has already spent %s=%s, which is all that its budget allows", key, used).
				WithOption("go on with a higher total in {}", "budget", key+"=TOTAL")
		}
	})
	if err = cmp.Or(err, refused); err != nil || len(ask.Budget) == 0 {
		return nil, err
	}
	return []event.Data{event.BudgetChanged{Budget: changed, Author: ask.author()}}, nil
}
