package orchestrator

import (
	"context"
	"fmt"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/budget"
)

// outcome is how a run ends, given its ledger once no delegation is at work.
type outcome func(*ledger) event.TurnEnded

// clientOutcome gathers the results, since the root that would sum them up is another program.
func clientOutcome(l *ledger) event.TurnEnded {
	var results []string
	failure := cancelled()
	for _, d := range l.delegations {
		if d.failure == nil {
			results = append(results, fmt.Sprintf("%s %s: %s", d.DelegationID, d.AgentID, d.result))
		} else if !isCancelled(d.failure) {
			failure = d.failure
		}
	}
	if len(results) == 0 {
		return event.TurnEnded{Error: failure}
	}
	return event.TurnEnded{Result: strings.Join(results, "\n\n")}
}

// rest ends the run once no delegation is at work and, in the same commit, signs the head of every session.
func (r *Run) rest(ctx context.Context, outcome outcome) error {
	for !view(r.control, (*ledger).atRest) {
		if err := r.control.until(ctx, func(l *ledger) bool { return l.working == 0 }); err != nil {
			return err
		}
		err := r.control.update(ctx, func(l *ledger, add func(event.Data) event.Event) {
			if l.working > 0 { // an operator came in between
				return
			}
			heads := map[string]event.Head{r.id: add(lastWord(l, outcome(l))).Head()}
			if r.rootHead.Seq > 0 {
				heads[l.started.RootSession] = r.rootHead
			}
			for _, d := range l.delegations {
				if d.ending.Head.Seq > 0 {
					heads[d.SessionID] = d.ending.Head
				}
			}
			add(event.Seal(r.id, heads, r.o.opts.Key))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func lastWord(l *ledger, ended event.TurnEnded) event.Data {
	switch {
	case l.stopping || isCancelled(ended.Error):
		return event.RunCancelled{}
	case ended.Error != nil:
		return event.RunFailed{Failure: *ended.Error}
	}
	return event.RunCompleted{Result: ended.Result}
}

// workflowOutcome is the results of the last steps, or else the first reason why one did not complete.
func workflowOutcome(l *ledger) event.TurnEnded {
	if len(l.delegations) < l.started.Steps {
		return event.TurnEnded{Error: &event.Failure{Code: "step_failed", Message: "the run was killed before all of its steps were stored; start it anew"}}
	}
	awaited := map[string]bool{}
	for _, d := range l.delegations {
		if d.failure != nil {
			code := "step_failed"
			if l.starved(d) {
				code = budget.Exhausted
			}
			return event.TurnEnded{Error: &event.Failure{Code: code, Message: fmt.Sprintf("step %q (%s): %s", d.Step.ID, d.DelegationID, d.failure.Message)}}
		}
		for _, id := range d.earlier() {
			awaited[id] = true
		}
	}
	last := l.where(func(d delegation) bool { return !awaited[d.DelegationID] })
	if len(last) == 1 {
		return event.TurnEnded{Result: last[0].result}
	}
	results := make([]string, len(last))
	for i, d := range last {
		results[i] = d.Step.ID + ": " + d.result
	}
	return event.TurnEnded{Result: strings.Join(results, "\n\n")}
}
