package audit

import (
	"errors"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/runstate"
)

// Projection folds the events of one run, in log order, into its view. It does
// no I/O but to fetch large fields.
type Projection struct {
	run      runRow
	sessions map[string]*sessionRow
	// changed holds the ids of the delegations and sessions that Changes has yet to give.
	changed map[string]bool
}

type runRow struct {
	State runstate.State `json:"state"`
	Book  finding.Book   `json:"book"` // its entries have rows of their own
}

// NewProjection returns the projection of a run with no events.
func NewProjection(run string) *Projection {
	return &Projection{run: runRow{State: runstate.State{ID: run}}, sessions: map[string]*sessionRow{}, changed: map[string]bool{}}
}

func (p *Projection) session(id string) *sessionRow {
	if p.sessions[id] == nil {
		p.sessions[id] = &sessionRow{Activity: Activity{SessionID: id}}
	}
	return p.sessions[id]
}

// Apply folds in the next event and returns its data. An event that does not fit
// marks its session as damaged, and the rest of that session is left out.
// An error means only that a fetch failed, and nothing was folded.
func (p *Projection) Apply(e event.Event, fetch event.Fetch) (event.Data, error) {
	s := p.session(e.Session)
	if s.damaged() {
		return nil, nil
	}
	data, err := eventlog.Decode(e, fetch)
	if damage := eventlog.DamageIn(err); damage != nil {
		err = errors.New(damage[0].Reason)
	} else if err != nil {
		return nil, err
	}
	if misplaced := e.Follows(s.Head); misplaced != nil {
		err = misplaced
	}
	if err == nil {
		err = p.find(e, data)
	}
	if err == nil && e.Session == p.run.State.ID {
		err = p.control(e, data)
	} else if err == nil {
		s.apply(e, data, p.run.State.Prices)
		p.run.State.Clock.Tick(e.Time, data)
	}
	if err != nil {
		p.MarkDamaged(e.Session, err)
		return nil, nil
	}
	s.Head, p.changed[e.Session] = e.Head(), true
	return data, nil
}

func (s *sessionRow) damaged() bool { return s.Damage != nil }

// MarkDamaged marks the event after the session's head.
func (p *Projection) MarkDamaged(session string, why error) {
	if s := p.session(session); s.Damage == nil {
		s.Damage = &eventlog.Damage{Run: p.run.State.ID, Session: session, Seq: s.Head.Seq + 1, Reason: why.Error()}
		p.changed[session] = true
	}
}

// Damage lists the damaged sessions. acknowledged are heads that the run is
// known to have reached, from before its last event was folded in.
func (p *Projection) Damage(acknowledged map[string]event.Head) eventlog.Damages {
	var all eventlog.Damages
	for _, s := range p.sessions {
		if s.Damage != nil {
			all = append(all, s.Damage)
		}
	}
	for id, mark := range acknowledged {
		var has event.Head
		if s := p.sessions[id]; s != nil && s.Damage != nil {
			continue
		} else if s != nil {
			has = s.Head
		}
		if seq, err := eventlog.Reached(has, mark); err != nil {
			all = append(all, &eventlog.Damage{Run: p.run.State.ID, Session: id, Seq: seq, Reason: err.Error()})
		}
	}
	return all
}

// Ended reports whether the run has, at no cost.
func (p *Projection) Ended() bool { return p.run.State.Ended() }

// Run returns the view as it is now. It shares nothing that a later apply changes.
func (p *Projection) Run() Run {
	state := &p.run.State
	r := runOf(state)
	book := &p.run.Book
	r.Scripted, r.Findings, r.Heading, r.Retests = scripted(r.Model), book.List(), book.Heading, book.Retests
	r.Summary, r.DraftSummary, r.LastFinding = book.Summary, book.Draft, book.Last
	activity := func(session string) Activity {
		s := p.sessions[session]
		if s == nil {
			return Activity{SessionID: session, LoadedSkills: []string{}}
		}
		a := s.Activity
		a.LoadedSkills, a.SkillCalls = append([]string{}, a.LoadedSkills...), slices.Clone(a.SkillCalls)
		a.Narrowings = slices.Clone(a.Narrowings)
		a.Contacts, a.Approvals = slices.Clone(a.Contacts), slices.Clone(a.Approvals)
		a.Secrets, a.BrokeredCalls, a.ServerChanges = slices.Clone(a.Secrets), slices.Clone(a.BrokeredCalls), slices.Clone(a.ServerChanges)
		r.Usage.add(a.Usage)
		r.Scripted = r.Scripted || s.Scripted
		return a
	}
	if state.Started.RootSession != "" {
		root := activity(state.Started.RootSession)
		root.withLegacy(nil)
		r.Root = &root
	}
	r.Delegations = make([]Delegation, len(state.Delegations))
	for i := range state.Delegations {
		d := &r.Delegations[i]
		*d = delegationOf(state, &state.Delegations[i])
		d.Activity = activity(state.Delegations[i].SessionID)
		d.withLegacy(d.Legacy)
		// The reason why no worker could take it holds until one has.
		if s := p.sessions[d.SessionID]; d.Status != Skipped && s != nil && s.Claimed {
			d.Reason = ""
		}
		if a := d.PendingApproval(); a != nil && d.Status.Ended() {
			a.Verdict = Abandoned
		}
		for _, message := range state.Delegations[i].Queued {
			if s := p.sessions[d.SessionID]; s == nil || s.Heard < message.Source.Cause {
				d.Queued = append(d.Queued, message.Text)
			}
		}
	}
	r.advise(state)
	switch r.Status {
	case Interrupted:
		r.Interrupt()
	case Running:
		if r.showWaiting(); r.Stranded != nil {
			r.Orphan()
		}
	}
	return r
}

func scripted(model string) bool { return strings.HasPrefix(model, "script/") }

// MarkCorrupt shows that the view is not the run's whole history.
func (r *Run) MarkCorrupt(why error) {
	f := fault.From(why)
	r.Interrupt()
	r.Status, r.Result, r.Error = Failed, "", &event.Failure{Code: f.Code, Message: f.Text()}
	for _, action := range resumes {
		if r.Actions != nil {
			r.Actions[string(action)] = possibility(f)
		}
	}
}
