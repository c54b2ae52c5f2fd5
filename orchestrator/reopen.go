package orchestrator

import (
	"cmp"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/session"
)

func (l *ledger) resumable(run string) error {
	if l.started.RootProfile+l.started.Agent+l.started.Client == "" && l.started.Steps == 0 {
		return fault.New("run_not_resumable", "run %.8s is another program's log, which has no snapshot to resume from", run).
			WithHint(`it can be read with "remit show", "trace" and "events"`)
	}
	return nil
}

// decide chooses the events that will reopen the run.
func (p *Plan) decide(l *ledger, root *session.State, ask Resumption) error {
	p.resumed.Model, p.resumed.ReasoningEffort, p.resumed.Author = l.model, ask.Effort, ask.author()
	if l.model == "" || (l.failure != nil && l.failure.Code == "model_not_found") {
		p.resumed.Model = cmp.Or(ask.DefaultModel, l.model)
	}
	if ask.Delegation == "" {
		p.resumed.Model = cmp.Or(ask.Model, p.resumed.Model)
	}
	switch {
	case ask.Delegation != "":
		return p.reopenOne(l, ask)
	case root == nil && l.started.Agent == "" && ask.Message != "":
		return fault.New("usage", "run %.8s has no root of its own to take a message", ask.Run).WithHint("name a delegation")
	case l.started.Steps > 0 && (l.failure != nil || len(ask.Budget) > 0):
		p.asked = l.retrySteps("", ask.author())
	case l.started.Agent != "" && len(l.delegations) > 0 && (ask.Message != "" || l.failure != nil):
		ask.Delegation = event.DelegationID(1)
		return p.reopenOne(l, ask)
	case ask.Message != "" && (root == nil || root.Ended() == nil || root.Created().Cause < l.root.cause):
		return unfinished(ask.Run, "the run")
	case l.failure != nil || len(ask.Budget) > 0:
		for _, d := range l.delegations {
			// What failed the root may have failed its last batch too, and has now been mended.
			mended := (root == nil || d.Call > root.LastReply()) && d.failure != nil && strings.HasPrefix(d.failure.Code, "model_")
			if (mended && l.failure != nil) || d.stopped || (len(ask.Budget) > 0 && l.starved(d)) {
				p.asked = append(p.asked, event.DelegationResumed{DelegationID: d.DelegationID, Author: ask.author()})
			}
		}
		if root != nil && l.completed && len(p.asked) > 0 {
			ask.Message = cmp.Or(ask.Message, "The budget has been raised, and the work that it had stopped has gone on. Bring your answer up to date.")
		}
	}
	p.resumed.Message = ask.Message
	return nil
}

func (p *Plan) reopenOne(l *ledger, ask Resumption) error {
	d, err := l.lookUp(ask.Run, ask.Delegation)
	if err != nil {
		return err
	}
	p.Delegation, p.resumed.For = d.DelegationID, d.DelegationID
	switch {
	case !d.ended && ask.Message == "" && ask.Model == "":
		return nil // it goes on with the run
	case l.stopping:
		return errStopping
	case !d.ended && ask.Model == "":
		p.asked, err = l.message(d, ask.Message, ask.author())
		return err
	case !d.ended:
		return unfinished(ask.Run, d.DelegationID)
	case d.failure == nil && ask.Message == "":
		return fault.New("message_missing", "%s has completed, so a new turn needs a message", d.DelegationID).
			WithHint(`add --message "TEXT"`)
	}
	p.asked = l.reopening(d, event.DelegationResumed{DelegationID: d.DelegationID, Message: ask.Message, Model: ask.Model, Author: ask.author()})
	return nil
}

// reopening gives a delegation that has ended a new turn and, if it is a step that failed, those after it too.
func (l *ledger) reopening(d *delegation, resumed event.DelegationResumed) []event.Data {
	if d.Step == nil || d.failure == nil {
		return []event.Data{resumed}
	}
	return append([]event.Data{resumed}, l.retrySteps(d.DelegationID, resumed.Author)...)
}

func unfinished(run, what string) error {
	return fault.New("turn_unfinished", "%s was interrupted in the middle of a turn, and cannot take a new one yet", what).
		WithHint(`finish it first with "remit resume %.8s"`, run)
}
