package runstate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/budget"
)

// Apply folds in the control session's next event, and returns the delegation that it
// is about, if any. An event that no run can have is an error, and changes nothing.
// data is nil for a type that this release does not know.
func (s *State) Apply(now time.Time, data event.Data) (*Delegation, error) {
	if err := s.malformed(data); err != nil {
		return nil, err
	}
	s.Seq++
	s.Clock.Tick(now, data)
	s.applyToRun(now, data)
	id, about := subject(data)
	if !about {
		return nil, nil
	}
	d := s.Find(id)
	s.applyToDelegation(d, now, data)
	return d, nil
}

func (s *State) malformed(data event.Data) error {
	started, first := data.(event.RunStarted)
	reserved, reserves := data.(event.DelegationReserved)
	next := len(s.Delegations) + 1
	switch id, about := subject(data); {
	case first != (s.Seq == 0):
		return errors.New("a run has one run/started, as its first event")
	case started.RootSession != "" && !event.IsID(started.RootSession):
		return errors.New("its root session is not a UUID")
	case reserves && (event.DelegationNumber(id) != next || !event.IsID(reserved.SessionID)):
		return fmt.Errorf("it does not reserve %s with a session", event.DelegationID(next))
	case about && !reserves && s.Find(id).DelegationID == "":
		return fmt.Errorf("it names %q, which was never reserved", id)
	}
	return nil
}

// subject returns the id of the delegation that an event is about.
func subject(data event.Data) (id string, about bool) {
	if d, about := data.(event.OfDelegation); about {
		return d.Delegation(), true
	}
	return "", false
}

func (s *State) applyToRun(now time.Time, data event.Data) {
	s.SealDue = false
	if d, amends := data.(event.Amendment); amends && s.Ended() { // only then does a seal vouch for its signer
		s.SealDue, s.Signer = true, cmp.Or(d.SealedBy(), s.Signer)
	}
	if d, asked := data.(interface{ Asker() event.Author }); asked && d.Asker().Key != "" && !s.Took(d.Asker().Key) {
		s.Keys = append(slices.Clip(s.Keys), d.Asker().Key)
	}
	switch d := data.(type) {
	case event.RunStarted:
		s.Started = d
		s.open(now, event.RunResumed{
			Message: d.Objective, Workspace: d.Workspace, Model: d.Model, ReasoningEffort: d.ReasoningEffort, Sandbox: d.Sandbox,
			Secrets: d.Secrets, Signer: d.Signer, Server: d.Server, User: d.User,
		})
	case event.RunResumed:
		s.open(now, d)
	case event.RunInterrupted:
		s.Interrupted = true
	case event.RunWaiting:
		s.Stranded = &d.Failure
	case event.StopRequested:
		s.Stopping = true
	case event.RunCompleted:
		s.finish(Completed, d.Result, nil, now)
	case event.RunFailed:
		s.finish(Failed, "", &d.Failure, now)
	case event.RunCancelled:
		s.finish(Cancelled, "", Cancellation(), now)
	case event.RunSealed:
		s.Sealed = d.Heads
	case event.Rules:
		s.Rules, s.FirstRules = d, cmp.Or(s.FirstRules, &d)
	case event.BudgetChanged:
		first := *cmp.Or(s.FirstRules, &event.Rules{})
		s.Rules.Budget, first.Budget, s.FirstRules = d.Budget, d.Budget, &first
		s.Budgets, s.Rebudgeted = append(slices.Clip(s.Budgets), BudgetChange{now, d}), s.Seq
	case event.ScopeNarrowed:
		if s.Narrowings = append(slices.Clip(s.Narrowings), Narrowing{now, d}); s.Rules.Scope != nil {
			s.Rules.Scope = new(s.Rules.Scope.Narrowed(d))
		}
	case event.Prices:
		s.Prices = d.Models
	case event.DelegationReserved:
		s.Delegations = append(s.Delegations, Delegation{DelegationReserved: d, Detached: d.Background})
	}
}

func (s *State) open(now time.Time, d event.RunResumed) {
	if s.Opened == 0 || s.Ended() {
		s.begin(Request{s.Seq, d.Message}, now)
		s.activate(s.Clock)
	}
	if d.Message != "" {
		s.Root = Request{s.Seq, d.Message}
	}
	if d.Model != s.Opening.Model {
		s.FormerModels = append(slices.Clip(s.FormerModels), s.Opening.Model)
	}
	if !s.Stopping || d.Secrets != nil { // winding down takes none
		s.Secrets = d.Secrets
	}
	if s.TakeOvers++; !d.TakeOver {
		s.TakeOvers = 0
	}
	s.Opened, s.Opening, s.Signer, s.Effort = s.Seq, d, d.Signer, cmp.Or(d.ReasoningEffort, s.Effort)
	s.AllSecrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.AllSecrets, d.Secrets))))
	s.Interrupted, s.Stranded = false, nil
}

func (s *State) finish(how Outcome, result string, failure *event.Failure, now time.Time) {
	s.end(how, result, failure, now, s.Clock)
	s.Stopping, s.Interrupted, s.SealDue = false, false, true
}

func (s *State) applyToDelegation(one *Delegation, now time.Time, data event.Data) {
	end := func(how Outcome, result string, failure *event.Failure, ending event.Ending) {
		if !one.Ended() {
			s.Working--
		}
		if ending.Findings == nil { // a turn that never began takes none back
			ending.Findings = one.Ending.Findings
		}
		one.end(how, result, failure, now, s.Clock)
		one.Ending, one.Cancelling, one.Waiting, s.TakeOvers = ending, nil, "", 0
	}
	switch d := data.(type) {
	case event.DelegationReserved:
		one.begin(Request{s.Seq, d.Task}, now)
		s.Working++
	case event.DelegationResumed:
		s.resume(one, d, now)
	case event.DelegationFrozen:
		one.Frozen = d
	case event.DelegationWaiting:
		one.Waiting = d.Reason
	case event.DelegationActive:
		one.activate(s.Clock)
	case event.DelegationMessage:
		// What comes through a client cannot be told from its model's words.
		source := event.Source{Kind: event.SourceUser, Cause: s.Seq, Operator: d.Call == 0 && d.Via == "" && s.Started.Client == ""}
		one.Queued = append(slices.Clip(one.Queued), event.UserMessage{Source: source, Text: d.Text})
		one.obey(d.Author)
	case event.ApprovalDecided:
		one.Decisions = append(slices.Clip(one.Decisions), d)
	case event.CancelRequested:
		one.Cancelling = cmp.Or(d.Failure, Cancellation())
		one.obey(d.Author)
	case event.DelegationCompleted:
		end(Completed, d.Result, nil, d.Ending)
	case event.DelegationFailed:
		one.Starved = d.Code == budget.Exhausted
		end(Failed, "", &d.Failure, d.Ending)
	case event.DelegationCancelled:
		one.Stopped = one.Cancelling == nil
		end(Cancelled, "", Cancellation(), d.Ending)
	case event.DelegationSkipped:
		one.Starved = !slices.ContainsFunc(one.needs(), func(id string) bool { return s.Find(id).Failure != nil && !s.Find(id).Starved })
		end(Skipped, "", &event.Failure{Code: codeSkipped, Message: d.Reason}, one.Ending)
	}
}

func (s *State) resume(one *Delegation, d event.DelegationResumed, now time.Time) {
	if one.Ended() {
		s.Working++
	}
	one.begin(Request{s.Seq, d.Message}, now)
	if n := len(one.Queued); one.Question == "" && n > 0 {
		one.Question = one.Queued[n-1].Text
	}
	if s.Opening.For == d.DelegationID && s.Cause == s.Opened && s.Message == "" && d.Message != "" { // the run's turn is for this
		s.Message, s.Question = d.Message, d.Message
	}
	one.Detached, one.ByRoot, one.Relayed = one.Detached || d.Call > 0, d.Call > 0, d.Via != "" && d.Message != ""
	one.Model, one.Stopped, one.Starved = cmp.Or(d.Model, one.Model), false, false
	one.obey(d.Author)
}

func (d *Delegation) obey(author event.Author) {
	if author.Call > 0 {
		d.Obeyed = append(slices.Clip(d.Obeyed), author.Call)
	}
}

// codeSkipped is the error of a step that did not run.
const codeSkipped = "skipped"
