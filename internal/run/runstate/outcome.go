package runstate

import (
	"fmt"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/budget"
)

// IsCancelled reports whether a turn failed only by being told to end.
func IsCancelled(f *event.Failure) bool { return f != nil && f.Code == event.Cancelled }

// EndTurn records how a delegation's turn ended, with the head of its session.
// A message that came too late for the turn gets it another.
func (s *State) EndTurn(id string, turn event.TurnEnded, head event.Head) []event.Data {
	d, ending := s.Find(id), event.Ending{Head: head, Output: turn.Output.Bundle, Findings: turn.Findings}
	switch {
	case IsCancelled(turn.Error):
		return []event.Data{event.DelegationCancelled{DelegationID: id, Ending: ending}}
	case turn.Error != nil:
		return []event.Data{event.DelegationFailed{DelegationID: id, AttemptedSessionID: d.SessionID, Failure: *turn.Error, Ending: ending}}
	}
	all := []event.Data{event.DelegationCompleted{DelegationID: id, Result: turn.Result, Ending: ending}}
	if d.LastQueued() > turn.Heard && s.MustEnd(id) == nil {
		all = append(all, event.DelegationResumed{DelegationID: id})
	}
	return all
}

// Finish returns the event that ends a run in which no delegation is at work.
// own is how its root's turn ended, or why its one task was refused.
func (s *State) Finish(own *event.TurnEnded) event.Data {
	var ended event.TurnEnded
	switch {
	case own != nil:
		ended = *own
	case s.Started.Client != "":
		ended = s.gathered()
	case s.Started.Steps > 0:
		ended = s.lastSteps()
	default:
		ended = event.TurnEnded{Result: s.Delegations[0].Result, Error: s.Delegations[0].Failure}
	}
	switch {
	case s.Stopping || IsCancelled(ended.Error):
		return event.RunCancelled{}
	case ended.Error != nil:
		return event.RunFailed{Failure: *ended.Error}
	}
	return event.RunCompleted{Result: ended.Result}
}

// gathered is all the results, since the root that would sum them up is another program.
func (s *State) gathered() event.TurnEnded {
	var results []string
	failure := Cancellation()
	for _, d := range s.Delegations {
		if d.Failure == nil {
			results = append(results, fmt.Sprintf("%s %s: %s", d.DelegationID, d.AgentID, d.Result))
		} else if d.Outcome != Cancelled {
			failure = d.Failure
		}
	}
	if len(results) == 0 {
		return event.TurnEnded{Error: failure}
	}
	return event.TurnEnded{Result: strings.Join(results, "\n\n")}
}

// lastSteps is the results of those that no step waits for, or else the first reason why one did not complete.
func (s *State) lastSteps() event.TurnEnded {
	if len(s.Delegations) < s.Started.Steps { // format 1 could split a commit
		return event.TurnEnded{Error: &event.Failure{Code: "step_failed", Message: "the run was killed before all of its steps were stored; start it anew"}}
	}
	awaited := map[string]bool{}
	for _, d := range s.Delegations {
		if d.Failure != nil {
			code := "step_failed"
			if d.Starved {
				code = budget.Exhausted
			}
			return event.TurnEnded{Error: &event.Failure{Code: code, Message: fmt.Sprintf("step %q (%s): %s", d.Step.ID, d.DelegationID, d.Failure.Message)}}
		}
		for _, id := range d.WaitsFor() {
			awaited[id] = true
		}
	}
	last := s.Where(func(d Delegation) bool { return !awaited[d.DelegationID] })
	if len(last) == 1 {
		return event.TurnEnded{Result: last[0].Result}
	}
	results := make([]string, len(last))
	for i, d := range last {
		results[i] = d.Step.ID + ": " + d.Result
	}
	return event.TurnEnded{Result: strings.Join(results, "\n\n")}
}

// Heads are those that a seal signs, but for the control session's and the root's.
func (s *State) Heads() map[string]event.Head {
	heads := map[string]event.Head{}
	for _, d := range s.Delegations {
		if d.Ending.Head.Seq > 0 {
			heads[d.SessionID] = d.Ending.Head
		}
	}
	return heads
}
