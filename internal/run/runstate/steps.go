package runstate

import (
	"fmt"
	"slices"

	"github.com/remit/remit/eventlog/event"
)

func (d Delegation) needs() []string {
	if d.Step == nil {
		return nil
	}
	return d.Step.Needs
}

// WaitsFor lists the delegations that a step needs, or comes after.
func (d Delegation) WaitsFor() []string {
	if d.Step == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Step.Needs, d.Step.After))))
}

// SkipReason says why a step must be skipped, or "" if it need not be. One that has begun, or that an
// operator names, goes on. The report is written of whatever the budget let the others do.
func (s *State) SkipReason(d Delegation) string {
	if d.Active || s.Opening.For == d.DelegationID || (d.Resumed() && d.Message != "" && d.Message != updateMessage) {
		return ""
	}
	reports := slices.Contains(s.Rules.Budget.ReserveFor, d.AgentID)
	for _, id := range d.needs() {
		if need := s.Find(id); need.Failure != nil && (!reports || !need.Starved) {
			return fmt.Sprintf("it needs the step %q, which did not complete", need.Step.ID)
		}
	}
	return ""
}

const updateMessage = "Steps before yours have gone on, and you have their new results. Bring your work up to date."

// RetrySteps reopens the steps that did not complete, and every step after them.
// Given one that is being reopened by name, it reopens only what comes after that.
func (s *State) RetrySteps(named string, author event.Author) (all []event.Data) {
	again := map[string]bool{named: true}
	for _, d := range s.Delegations {
		affected := slices.ContainsFunc(d.WaitsFor(), func(id string) bool { return again[id] })
		switch {
		case !d.Ended():
			again[d.DelegationID] = again[d.DelegationID] || named == "" || affected
		case d.Outcome == Cancelled && (!d.Stopped || named != ""): // an operator chose that
		case affected || (d.Failure != nil && named == ""):
			resumed := event.DelegationResumed{DelegationID: d.DelegationID, Author: author}
			if _, answered := d.Answer(); answered { // with no message, it would only repeat its answer
				resumed.Message = updateMessage
			}
			again[d.DelegationID], all = true, append(all, resumed)
		}
	}
	return all
}
