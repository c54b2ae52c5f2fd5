package orchestrator

import (
	"cmp"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
)

// decide chooses the events that will reopen the run.
func (p *Plan) decide(s *runstate.State, root *session.State, ask Resumption) error {
	p.resumed.Model, p.resumed.ReasoningEffort, p.resumed.Author = s.Opening.Model, ask.Effort, ask.author()
	if s.Opening.Model == "" || (s.Failure != nil && s.Failure.Code == "model_not_found") {
		p.resumed.Model = cmp.Or(ask.DefaultModel, s.Opening.Model)
	}
	if ask.Delegation == "" {
		p.resumed.Model = cmp.Or(ask.Model, p.resumed.Model)
	}
	switch {
	case ask.Delegation != "":
		return p.reopenOne(s, ask)
	case ask.Message != "" && s.MayTakeMessage() != nil:
		return s.MayTakeMessage()
	case s.Started.Steps > 0 && (s.Failure != nil || len(ask.Budget) > 0):
		p.asked = s.RetrySteps("", ask.author())
	case s.Started.Agent != "" && len(s.Delegations) > 0 && (ask.Message != "" || s.Failure != nil):
		ask.Delegation = event.DelegationID(1)
		return p.reopenOne(s, ask)
	case ask.Message != "" && (root == nil || root.Ended() == nil || root.Created().Cause < s.Root.Cause):
		return s.Unfinished("the run")
	case s.Failure != nil || len(ask.Budget) > 0:
		for _, d := range s.Delegations {
			// What failed the root may have failed its last batch too, and has now been mended.
			mended := (root == nil || d.Call > root.LastReply()) && d.Failure != nil && strings.HasPrefix(d.Failure.Code, "model_")
			if (mended && s.Failure != nil) || d.Stopped || (len(ask.Budget) > 0 && d.Starved) {
				p.asked = append(p.asked, event.DelegationResumed{DelegationID: d.DelegationID, Author: ask.author()})
			}
		}
		if root != nil && s.Outcome == runstate.Completed && len(p.asked) > 0 {
			ask.Message = cmp.Or(ask.Message, "The budget has been raised, and the work that it had stopped has gone on. Bring your answer up to date.")
		}
	}
	p.resumed.Message = ask.Message
	return nil
}

func (p *Plan) reopenOne(s *runstate.State, ask Resumption) error {
	d, err := s.LookUp(ask.Delegation)
	if err != nil {
		return err
	}
	p.Delegation, p.resumed.For = d.DelegationID, d.DelegationID
	switch {
	case !d.Ended() && ask.Message == "" && ask.Model == "":
		return nil // it goes on with the run
	case s.Stopping:
		return runstate.ErrStopping
	case !d.Ended() && ask.Model == "":
		p.asked, err = s.Send(d, ask.Message, ask.author())
		return err
	case !d.Ended():
		return s.Unfinished(d.DelegationID)
	case d.Failure == nil && ask.Message == "":
		return fault.New("message_missing", "%s has completed, so a new turn needs a message", d.DelegationID).
			WithOption("add {}", "message", "TEXT")
	}
	p.asked = s.Reopen(d, event.DelegationResumed{DelegationID: d.DelegationID, Message: ask.Message, Model: ask.Model, Author: ask.author()})
	return nil
}
