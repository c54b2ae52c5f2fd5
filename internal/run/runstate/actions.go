package runstate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/budget"
)

// What a root or an operator may ask of a run. Each method returns the events
// that say so, or why it may not be. None changes the state.

// Action is something that an operator may do to a whole run.
type Action string

// The actions.
const (
	Stop     Action = "stop"
	Narrow   Action = "narrow"
	Resume   Action = "resume"
	FollowUp Action = "follow-up"
	// Message is one for a delegation, and Raise a resume with a higher budget.
	Message Action = "message"
	Raise   Action = "raise-budget"
)

// Actions has, for each, why it is not possible now, or nil. All that resume the
// run also need that no process works on it, which its log does not tell.
func (s *State) Actions() map[Action]error {
	var finished, unfinished, stopping, completed error
	if !s.Ended() {
		unfinished = s.Unfinished("the run")
	} else {
		finished = fault.New("run_at_rest", "run %.8s has finished", s.ID)
	}
	if s.Stopping {
		stopping = ErrStopping
	}
	if s.Outcome == Completed {
		completed = fault.New("message_missing", "run %.8s has completed, so a new turn needs a message", s.ID)
	}
	return map[Action]error{
		Stop: cmp.Or(finished, stopping), Narrow: s.MayNarrow(), Resume: cmp.Or(s.MayResume(), completed, s.Starving()),
		FollowUp: cmp.Or(s.MayResume(), s.MayTakeMessage(), unfinished), Message: cmp.Or(s.MayResume(), stopping), Raise: cmp.Or(s.MayResume(), s.mayRaise()),
	}
}

// OutOfBudget reports whether d ran out of the budget that still holds.
func (s *State) OutOfBudget(d Delegation) bool { return d.Starved && d.Cause > s.Rebudgeted }

// Starving refuses to go on with a run that could only fail for its budget again.
func (s *State) Starving() error {
	otherwise := func(d Delegation) bool { return d.Outcome == Failed && !s.OutOfBudget(d) }
	if s.Failure == nil || s.Failure.Code != budget.Exhausted || s.Started.RootProfile == "" && slices.ContainsFunc(s.Delegations, otherwise) {
		return nil
	}
	return NoBudget(s.Failure.Message)
}

// NoBudget is the error for work that a budget has ended, as its failure says.
func NoBudget(failure string) error {
	cause, _, _ := strings.Cut(failure, "; ")
	return fault.New(budget.Exhausted, "%s", cause).WithOption("go on with a higher total in {}", "budget")
}

func (s *State) mayRaise() error {
	if s.Starving() == nil && !slices.ContainsFunc(s.Delegations, s.OutOfBudget) {
		return fault.New("usage", "nothing in run %.8s has run out of budget", s.ID)
	}
	return nil
}

// Took reports whether the request with that key has been obeyed.
func (s *State) Took(key string) bool { return key != "" && slices.Contains(s.Keys, key) }

// ErrStopping refuses new work in a run that has been told to stop.
var ErrStopping = fault.New("run_stopping", "the run has been told to stop").WithHint("try again when it has")

// Unfinished is the error for a new turn that must wait for an interrupted one.
func (s *State) Unfinished(what string) error {
	return fault.New("turn_unfinished", "%s is in the middle of a turn, and cannot take a new one yet", what).
		WithHint(`finish it first with "remit resume %.8s"`, s.ID)
}

// MayResume refuses another program's log.
func (s *State) MayResume() error {
	if s.Started.RootProfile+s.Started.Agent+s.Started.Client == "" && s.Started.Steps == 0 {
		return fault.New("run_not_resumable", "run %.8s is another program's log, which has no snapshot to resume from", s.ID).
			WithHint(`it can be read with "remit show", "trace" and "events"`)
	}
	return nil
}

// MayTakeMessage refuses one for a run whose work is given out by steps or by a client.
func (s *State) MayTakeMessage() error {
	if s.Started.RootProfile+s.Started.Agent == "" {
		return fault.New("usage", "run %.8s has no root of its own to take a message", s.ID).WithHint("name a delegation")
	}
	return nil
}

// MayNarrow refuses where no connection could be made.
func (s *State) MayNarrow() error {
	if s.Rules.Scope == nil {
		return fault.New("scope_missing", "the run has no scope, so it has no network to narrow")
	}
	return nil
}

// RoomFor refuses more delegations than the budget has left.
func (s *State) RoomFor(n int) error {
	if limit := s.Rules.Budget.Delegations; limit > 0 && len(s.Delegations)+n > limit {
		return fault.New(budget.Exhausted, "the run's budget of %d delegations has room for %d more, not for %d", limit, max(0, limit-len(s.Delegations)), n)
	}
	return nil
}

// Holds refuses secrets for a run at work that began without them.
func (s *State) Holds(secrets []string) error {
	for _, name := range secrets {
		if !slices.Contains(s.Secrets, name) {
			return fault.New("secret_too_late", "run %.8s is at work without the secret %s, and cannot be given it now", s.ID, name).
				WithHint("wait for the run or stop it, and then send this again")
		}
	}
	return nil
}

// Stop asks for the end of every turn. A run that has finished, or is stopping, stays as it is.
func (s *State) Stop(author event.Author) []event.Data {
	if s.Actions()[Stop] != nil {
		return nil
	}
	return []event.Data{event.StopRequested{Author: author}}
}

// Cancel asks for the end of a delegation's turn. One that has ended, or has been told to, stays as it is.
func (d *Delegation) Cancel(author event.Author) []event.Data {
	if d.Ended() || d.Cancelling != nil {
		return nil
	}
	return []event.Data{event.CancelRequested{DelegationID: d.DelegationID, Author: author}}
}

// Send queues text for a delegation at work, or gives one that has ended a new turn.
func (s *State) Send(d *Delegation, text string, author event.Author) ([]event.Data, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return nil, fault.New("message_missing", "the message is empty").WithHint("say what %s should do", d.DelegationID)
	case s.Stopping:
		return nil, ErrStopping
	case d.Ended():
		return s.Reopen(d, event.DelegationResumed{DelegationID: d.DelegationID, Message: text, Author: author}), nil
	}
	return []event.Data{event.DelegationMessage{DelegationID: d.DelegationID, Text: text, Author: author}}, nil
}

// Reopen gives a delegation that has ended a new turn and, if it is a step that failed, those after it too.
func (s *State) Reopen(d *Delegation, resumed event.DelegationResumed) []event.Data {
	if d.Step == nil || d.Failure == nil {
		return []event.Data{resumed}
	}
	return append([]event.Data{resumed}, s.RetrySteps(d.DelegationID, resumed.Author)...)
}

// Decide answers a request for approval. The first answer holds.
func (s *State) Decide(decision event.ApprovalDecided) ([]event.Data, error) {
	d := s.Find(decision.DelegationID)
	if _, decided := d.Decision(decision.Request); decided || d.Ended() {
		return nil, fault.New("approval_not_pending", "that request of %s has been answered, or its turn has ended", decision.DelegationID)
	}
	return []event.Data{decision}, nil
}

// Distrust takes the network, the logins, the tools and the right to write from an imported run.
func (s *State) Distrust() []event.Data {
	if s.Rules.Scope == nil && !s.Rules.Writable && s.Rules.Logins == nil && s.Rules.Tools == nil {
		return nil
	}
	return []event.Data{event.Rules{Budget: s.Rules.Budget, Approvals: s.Rules.Approvals, Image: s.Rules.Image}}
}
