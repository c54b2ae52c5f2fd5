package audit

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
)

func (p *projection) control(e event.Event, data event.Data) error {
	r := &p.run
	if _, first := data.(event.RunStarted); first != (e.Seq == 1) {
		return errors.New("a run has one run/started, as its first event")
	}
	switch d := data.(type) {
	case event.RunStarted:
		if d.RootSession != "" && !event.IsID(d.RootSession) {
			return errors.New("its root session is not a UUID")
		}
		r.Objective, r.Started, r.RootSession, r.Imported = d.Objective, e.Time, d.RootSession, d.Imported
		r.Model, r.Sandbox, r.Workspace, r.Actor, r.Client = d.Model, d.Sandbox, d.Workspace, d.Actor, d.Client
		r.Secrets, r.Server = d.Secrets, d.Server
	case event.RunResumed:
		r.Run = Run{
			ID: r.ID, Objective: r.Objective, Status: Running, Started: r.Started, Imported: r.Imported,
			Model: d.Model, Sandbox: d.Sandbox, Workspace: d.Workspace, Actor: r.Actor, Client: r.Client, Server: d.Server,
			Rules: r.Rules, Narrowings: r.Narrowings, WorkedMS: r.WorkedMS,
			Secrets: slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Secrets, d.Secrets)))),
		}
	case event.RunInterrupted:
		r.Status = Interrupted
	case event.RunWaiting:
		r.Stranded = &d.Failure
	case event.RunCompleted:
		r.Status, r.Result, r.Ended = Completed, d.Result, e.Time
	case event.RunFailed:
		r.Status, r.Error, r.Ended = Failed, &d.Failure, e.Time
	case event.RunCancelled:
		r.Status, r.Ended = Cancelled, e.Time
	case event.RunSealed:
		for session, head := range d.Heads {
			p.expect(session, head, "the run's seal")
		}
	case event.DelegationReserved:
		if event.DelegationNumber(d.DelegationID) != len(p.delegations)+1 || !event.IsID(d.SessionID) {
			return fmt.Errorf("it does not reserve %s with a session", event.DelegationID(len(p.delegations)+1))
		}
		p.delegations = append(p.delegations, &Delegation{
			ID: d.DelegationID, AgentID: d.AgentID, Parent: d.Parent, Task: d.Task, Step: d.Step, Status: Starting, Started: e.Time,
			Activity: Activity{SessionID: d.SessionID},
		})
		p.changed[d.DelegationID] = true
	default:
		p.rule(e, data)
		return p.delegationEvent(e, data)
	}
	return nil
}

func (p *projection) delegationEvent(e event.Event, data event.Data) error {
	update := func(id string, change func(*Delegation)) error {
		n := event.DelegationNumber(id)
		if n == 0 || n > len(p.delegations) {
			return fmt.Errorf("it names %q, which was never reserved", id)
		}
		change(p.delegations[n-1])
		p.changed[id] = true
		return nil
	}
	switch d := data.(type) {
	case event.DelegationFrozen:
		return update(d.DelegationID, func(one *Delegation) {
			one.Snapshot, one.GrantedSkills, one.Notes, one.Legacy = d.Snapshot, d.Skills, d.Notes, d.Legacy
		})
	case event.DelegationActive:
		return update(d.DelegationID, func(one *Delegation) { one.Status = Active })
	case event.DelegationWaiting:
		return update(d.DelegationID, func(one *Delegation) { one.Reason = d.Reason })
	case event.DelegationResumed:
		return update(d.DelegationID, func(one *Delegation) {
			one.Status, one.Reason, one.Result, one.Error, one.Ended = Starting, "", "", nil, time.Time{}
		})
	case event.DelegationSkipped:
		return update(d.DelegationID, func(one *Delegation) { one.Status, one.Reason, one.Ended = Skipped, d.Reason, e.Time })
	case event.DelegationCompleted:
		return update(d.DelegationID, func(one *Delegation) {
			one.Status, one.Result, one.Ended = Completed, d.Result, e.Time
			p.expect(one.SessionID, d.Head, "the end of "+one.ID)
		})
	case event.DelegationCancelled:
		return update(d.DelegationID, func(one *Delegation) {
			one.Status, one.Ended = Cancelled, e.Time
			p.expect(one.SessionID, d.Head, "the end of "+one.ID)
		})
	case event.DelegationFailed:
		return update(d.DelegationID, func(one *Delegation) {
			one.Status, one.Error, one.Ended = Failed, &d.Failure, e.Time
			p.expect(one.SessionID, d.Head, "the end of "+one.ID)
		})
	}
	return nil
}

// expect checks that a session stands where the control session says that it does.
func (p *projection) expect(session string, head event.Head, witness string) {
	if head.Seq == 0 {
		return
	}
	switch has := p.session(session).Head; {
	case has.Seq < head.Seq:
		p.damage(session, fmt.Errorf("it is missing; %s has the session up to event %d", witness, head.Seq))
	case has != head && p.session(session).Damage == nil:
		p.damage(session, fmt.Errorf("the session is not the one that %s names", witness))
		p.session(session).Damage.Seq = head.Seq
	}
}
