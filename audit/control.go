package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
)

// control folds in an event of the control session, and holds it against the sessions that it speaks of.
func (p *Projection) control(e event.Event, data event.Data) error {
	one, err := p.run.State.Apply(e.Time, data)
	if err != nil {
		return err
	} else if one != nil {
		p.changed[one.DelegationID] = true
	}
	switch d := data.(type) {
	case event.RunSealed:
		for session, head := range d.Heads {
			p.expect(session, head, "the run's seal")
		}
	case event.DelegationCompleted, event.DelegationCancelled, event.DelegationFailed:
		p.expect(one.SessionID, one.Ending.Head, "the end of "+one.DelegationID)
	case event.ApprovalDecided:
		if a := p.session(one.SessionID).PendingApproval(); a != nil && a.Request == d.Request {
			a.Verdict, a.Decided, a.Actor, a.Reason = map[bool]Verdict{true: Approved, false: Denied}[d.Approved], e.Time, d.Actor, d.Reason
			a.Always, p.changed[one.SessionID] = d.Always != "", true
		}
	}
	return nil
}

// expect checks that a session stands where the control session says that it does.
func (p *Projection) expect(session string, head event.Head, namedBy string) {
	if head.Seq == 0 {
		return
	}
	switch has := p.session(session).Head; {
	case has.Seq < head.Seq:
		p.MarkDamaged(session, fmt.Errorf("it is missing; %s has the session up to event %d", namedBy, head.Seq))
	case has != head && p.session(session).Damage == nil:
		p.MarkDamaged(session, fmt.Errorf("the session is not the one that %s names", namedBy))
		p.session(session).Damage.Seq = head.Seq
	}
}

// runOf is the part of a run's view that its state decides.
func runOf(s *runstate.State) Run {
	r := Run{
		ID: s.ID, Objective: s.Started.Objective, Status: cmp.Or(Status(s.Outcome), Running), Error: errorOf(s.Turn),
		Started: s.Turns()[0].AskedAt, Ended: s.EndedAt, Turns: turnsOf(s.History, s.Clock),
		Model: s.Opening.Model, Sandbox: s.Opening.Sandbox, Workspace: s.Opening.Workspace, Server: s.Opening.Server,
		Imported: s.Started.Imported, Actor: s.Started.Actor, Client: s.Started.Client, Secrets: s.AllSecrets, Stranded: s.Stranded,
		Fork: s.Started.Fork, Rules: s.FirstRules, WorkedMS: s.Clock.MS,
	}
	if r.Result, _ = s.Answer(); s.Interrupted {
		r.Status = Interrupted
	}
	for _, n := range s.Narrowings {
		r.Narrowings = append(r.Narrowings, ScopeChange(n))
	}
	for _, b := range s.Budgets {
		r.BudgetChanges = append(r.BudgetChanges, BudgetChange(b))
	}
	if r.ScopeNow, r.WorkedAt = s.Rules.Scope, s.Clock.Latest; s.Started.RootSession != "" || slices.ContainsFunc(s.Delegations, func(d runstate.Delegation) bool {
		return d.Step != nil && slices.Contains(s.Rules.Budget.ReserveFor, d.AgentID)
	}) {
		r.Reserve = s.Rules.Budget.Reserve
	}
	return r
}

// delegationOf is the same for a delegation.
func delegationOf(s *runstate.State, one *runstate.Delegation) Delegation {
	d := Delegation{
		ID: one.DelegationID, AgentID: one.AgentID, Parent: one.Parent, Task: one.Task, Step: one.Step,
		Status: cmp.Or(Status(one.Outcome), Starting), Reason: one.Waiting, Error: errorOf(one.Turn),
		Started: one.AskedAt, Ended: one.EndedAt, Turns: turnsOf(one.History, s.Clock), OutOfBudget: s.OutOfBudget(*one),
		Snapshot: one.Frozen.Snapshot, GrantedSkills: one.Frozen.Skills, Notes: one.Frozen.Notes, Legacy: one.Frozen.Legacy,
	}
	for _, t := range one.Turns() {
		d.WorkedMS += t.WorkedMS(s.Clock)
	}
	if d.Result, _ = one.Answer(); one.Resumed() {
		d.Started = one.Earlier[0].AskedAt
	}
	if one.Outcome == runstate.Skipped {
		d.Reason = one.Failure.Message
	} else if one.Active && !one.Ended() {
		d.Status = Active
	}
	return d
}

func errorOf(t runstate.Turn) *event.Failure {
	if t.Outcome != runstate.Failed {
		return nil
	}
	return t.Failure
}

func turnsOf(h runstate.History, clock runstate.Clock) (all []Turn) {
	if !h.Resumed() {
		return nil
	}
	for _, t := range h.Turns() {
		all = append(all, Turn{t.Question, Status(t.Outcome), t.Result, errorOf(t), t.AskedAt, t.EndedAt, t.WorkedMS(clock)})
	}
	return all
}
