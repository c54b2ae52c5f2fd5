package audit

import (
	"fmt"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/budget"
	"github.com/remit/remit/internal/run/runstate"
)

// resumes are the actions that need a run on which no process works.
var resumes = []runstate.Action{runstate.Resume, runstate.FollowUp, runstate.Raise}

func possibility(refusal error) Possibility {
	if refusal == nil {
		return Possibility{Possible: true}
	}
	return Possibility{Code: fault.Code(refusal), Reason: refusal.Error()}
}

// advise says what can be done with the run, and what its status does not show.
func (r *Run) advise(s *runstate.State) {
	r.Actions = map[string]Possibility{}
	for action, refusal := range s.Actions() {
		r.Actions[string(action)] = possibility(refusal)
	}
	if s.Ended() && r.spent(s.Rules.Budget.Limits) && s.MayResume() == nil {
		r.Actions[string(runstate.Raise)] = possibility(nil)
		for _, action := range []runstate.Action{runstate.Resume, runstate.FollowUp, runstate.Message} {
			if r.Actions[string(action)].Possible {
				r.Actions[string(action)] = possibility(runstate.NoBudget("the run's budget is spent"))
			}
		}
	}
	for _, action := range resumes {
		if r.Status.Live() && r.Actions[string(action)].Possible {
			r.Actions[string(action)] = possibility(eventlog.Busy(r.ID))
		}
	}
	if r.Status == Completed {
		r.warn(budget.Exhausted, "ran out of budget", func(d Delegation) bool { return d.OutOfBudget })
		r.warn("delegation_failed", "failed", func(d Delegation) bool { return d.Status == Failed && !d.OutOfBudget })
	}
	r.warn("output_incomplete", "left files that were not stored", func(d Delegation) bool { return len(d.Output.Skipped) > 0 })
}

// allowResumes is for a run that turns out to have no process.
func (r *Run) allowResumes() {
	for action, p := range r.Actions {
		if p.Code == eventlog.ErrBusy.Code {
			r.Actions[action] = possibility(nil)
		}
	}
}

func (r *Run) spent(l event.Limits) bool {
	u := r.Usage
	return l.Requests > 0 && u.Requests >= l.Requests || l.Tokens > 0 && u.Input+u.Output+u.CacheRead+u.CacheWrite+u.Estimated >= l.Tokens ||
		l.Cost > 0 && u.Cost != nil && *u.Cost >= l.Cost || l.TimeMS > 0 && r.WorkedMS >= l.TimeMS
}

func (r *Run) warn(code, what string, concerns func(Delegation) bool) {
	var ids []string
	for _, d := range r.Delegations {
		if concerns(d) {
			ids = append(ids, d.ID)
		}
	}
	if n := len(ids); n > 5 {
		ids = append(ids[:4], fmt.Sprintf("%d more", n-4))
	}
	if len(ids) > 0 {
		r.Warnings = append(r.Warnings, event.Failure{Code: code, Message: strings.Join(ids, ", ") + " " + what})
	}
}
