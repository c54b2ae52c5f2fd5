// Package runstate is the one fold of a run's control session. It knows each turn
// of the run and of its delegations, says what may be done now, and refuses an
// event that must not be written. It does no I/O and has no clock.
//
// The fold never changes memory that a copy of a Delegation shares, so such a copy is a snapshot.
package runstate

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// State is a run as its control session has it. It survives JSON, but for
// Delegations, which are stored one by one.
type State struct {
	ID      string
	Seq     uint64 // of the last event
	Started event.RunStarted
	History
	Delegations []Delegation `json:"-"`
	Working     int          // how many of them have not ended

	// Opened is the seq of the latest run/started or run/resumed, which is Opening.
	Opened  uint64
	Opening event.RunResumed
	// Root is what the root was last asked.
	Root   Request
	Effort string
	// FormerModels are those that the run had before its present one.
	FormerModels []string
	Signer       string
	// Secrets names those that its work was last given, and AllSecrets those that it ever was.
	Secrets, AllSecrets []string

	// Rules are as they now stand. FirstRules have only the later budgets, not the Narrowings.
	Rules      event.Rules
	FirstRules *event.Rules
	Narrowings []Narrowing
	Prices     map[string]event.Price
	// Budgets are the later ones, and Rebudgeted is the seq of the last.
	Budgets    []BudgetChange
	Rebudgeted uint64
	// Keys stand for the requests that must not be obeyed twice.
	Keys []string

	Stopping, Interrupted bool
	// Stranded is why no server of a cluster has taken it over.
	Stranded *event.Failure
	// TakeOvers counts those since an operator last resumed it, or a delegation last ended.
	TakeOvers int
	// Sealed are the heads in its latest seal, and SealDue is set while only a seal may come next.
	Sealed  map[string]event.Head
	SealDue bool

	Clock Clock
}

// Narrowing is one change to a run's scope.
type Narrowing struct {
	Time time.Time
	event.ScopeNarrowed
}

// BudgetChange is a new budget.
type BudgetChange struct {
	Time time.Time
	event.BudgetChanged
}

// Delegation is one task for one agent.
type Delegation struct {
	event.DelegationReserved `json:"reserved"`
	History
	Frozen event.DelegationFrozen `json:",omitzero"`
	// Ending is of its last turn that had a session.
	Ending event.Ending `json:",omitzero"`
	// Model is an operator's choice, over the frozen one.
	Model string `json:",omitempty"`
	// Waiting is why no worker has taken it.
	Waiting string `json:",omitempty"`
	// Cancelling is how its turn has been told to end.
	Cancelling *event.Failure `json:",omitempty"`
	// Queued are the messages that came during its turns, and Decisions the answers to its requests for approval.
	Queued    []event.UserMessage     `json:",omitempty"`
	Decisions []event.ApprovalDecided `json:",omitempty"`
	// Obeyed are the root's calls that have left their mark on it.
	Obeyed []uint64 `json:",omitempty"`
	// Detached is set if the root does not wait for its turn unless it chooses to.
	Detached bool `json:",omitempty"`
	// ByRoot is set if the root asked for a later turn, and Relayed if an MCP client did.
	ByRoot, Relayed bool `json:",omitempty"`
	// Stopped is set if it was cancelled with the whole run, and Starved if it did not complete for want of budget alone.
	Stopped, Starved bool `json:",omitempty"`
}

// Clone returns a state that later events of either do not change.
func (s *State) Clone() *State {
	clone := *s
	clone.Delegations = slices.Clone(s.Delegations)
	return &clone
}

// Find returns a delegation with no id if there is no such one.
func (s *State) Find(id string) *Delegation {
	if n := event.DelegationNumber(id); n > 0 && n <= len(s.Delegations) {
		return &s.Delegations[n-1]
	}
	return &Delegation{}
}

// LookUp finds a delegation as a person types it: D-2 and 2 mean D-002, and so does its step's id.
func (s *State) LookUp(typed string) (*Delegation, error) {
	number, _ := strconv.Atoi(strings.TrimLeft(typed, "Dd-")) // 0 finds none
	if d := s.Find(event.DelegationID(number)); d.DelegationID != "" {
		return d, nil
	}
	if i := slices.IndexFunc(s.Delegations, func(d Delegation) bool { return d.Step != nil && d.Step.ID == typed }); i >= 0 {
		return &s.Delegations[i], nil
	}
	missing := fault.New("delegation_not_found", "run %.8s has no delegation %q", s.ID, typed)
	if typed == "root" {
		return nil, missing.WithHint(`the root takes a message only once the run has ended: remit resume %.8s --message TEXT`, s.ID)
	}
	return nil, missing.WithHint(`"remit show %.8s" lists its delegations`, s.ID)
}

// Where returns copies of the delegations that match.
func (s *State) Where(match func(Delegation) bool) (found []Delegation) {
	for _, d := range s.Delegations {
		if match(d) {
			found = append(found, d)
		}
	}
	return found
}

// MustEnd returns how a delegation's turn has been told to end, or nil if it has not.
func (s *State) MustEnd(id string) *event.Failure {
	if why := s.Find(id).Cancelling; why != nil || !s.Stopping {
		return why
	}
	return Cancellation()
}

// StandIn is the model that replaces the frozen one, or "" if none does. When an
// operator changes the run's model, it changes for each session that had the old one.
func (s *State) StandIn(frozen, chosen string) string {
	if chosen == "" && slices.Contains(s.FormerModels, frozen) {
		chosen = s.Opening.Model
	}
	if chosen == frozen {
		return ""
	}
	return chosen
}

// Labels are those that its worker must have.
func (d Delegation) Labels() []string {
	if d.Step == nil {
		return d.Frozen.Labels
	}
	return slices.Concat(d.Frozen.Labels, d.Step.Labels)
}

// LabelsInForce are those that bind a delegation which a cluster has frozen, wherever its run is
// now. With no scope it reaches no network, and one that must end does no work.
func (s *State) LabelsInForce(d Delegation) []string {
	if s.Rules.Scope == nil || s.MustEnd(d.DelegationID) != nil {
		return nil
	}
	return d.Labels()
}

// Decision returns an operator's answer to the approval/requested with that seq.
func (d Delegation) Decision(request uint64) (decision event.ApprovalDecided, found bool) {
	for _, decision := range d.Decisions {
		if decision.Request == request {
			return decision, true
		}
	}
	return decision, false
}

// Standing returns the answer by which an operator has approved all requests like one that is held.
func (s *State) Standing(held string) (decision event.ApprovalDecided, found bool) {
	for _, d := range s.Delegations {
		for _, decision := range d.Decisions {
			if held != "" && decision.Always == held {
				return decision, true
			}
		}
	}
	return decision, false
}

// LastQueued is the seq of the last message for it, or 0.
func (d Delegation) LastQueued() uint64 {
	if len(d.Queued) == 0 {
		return 0
	}
	return d.Queued[len(d.Queued)-1].Source.Cause
}
