package audit

import (
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
)

// projection folds the events of one run, in log order, into its view. It does
// no I/O but to fetch large fields.
type projection struct {
	run         runRow
	delegations []*Delegation // without their Activity, which is their session's
	sessions    map[string]*sessionRow
	// changed holds the ids of the delegations and sessions that the index has yet to store.
	changed map[string]bool
	// shown holds the digest of each loaded_skills.md that the index has written.
	shown map[string][sha256.Size]byte
}

type runRow struct {
	Run                                // without Root, Delegations and Usage
	RootSession string                 `json:"rootSession,omitempty"`
	First       uint64                 `json:"first"` // the run's first commit, which orders the runs
	Events      int                    `json:"events"`
	Last        event.Cursor           `json:"last"`
	Prices      map[string]event.Price `json:"prices,omitempty"`
	Found       []Finding              `json:"found,omitempty"` // in the order of their ids
	Latest      time.Time              `json:"latest,omitzero"` // of the events that WorkedMS counts; zero while no process is at work
}

// newProjection returns the projection of a run with no events.
func newProjection(run string) *projection {
	return &projection{run: runRow{Run: Run{ID: run, Status: Running}}, sessions: map[string]*sessionRow{}, changed: map[string]bool{}, shown: map[string][sha256.Size]byte{}}
}

func (p *projection) session(id string) *sessionRow {
	if p.sessions[id] == nil {
		p.sessions[id] = &sessionRow{Activity: Activity{SessionID: id}}
	}
	return p.sessions[id]
}

// apply folds in the next event and returns its data. An event that does not fit
// marks its session as damaged, and the rest of that session is left out.
// An error means only that a fetch failed, and nothing was folded.
func (p *projection) apply(e event.Event, fetch event.Fetch) (event.Data, error) {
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
	if err == nil && e.Session == p.run.ID {
		err = p.control(e, data)
	} else if err == nil {
		s.apply(e, data, p.run.Prices)
	}
	if err != nil {
		p.damage(e.Session, err)
		return nil, nil
	}
	s.Head, p.changed[e.Session] = e.Head(), true
	p.run.tick(e.Time, data)
	return data, nil
}

func (r *runRow) tick(now time.Time, data event.Data) {
	switch data.(type) {
	case event.RunStarted, event.RunResumed:
		r.Latest = now
	case event.RunSealed, event.RunInterrupted:
		r.Latest = time.Time{}
	default:
		if !r.Latest.IsZero() && now.After(r.Latest) && !event.FromOutside(data) {
			r.WorkedMS, r.Latest = r.WorkedMS+now.Sub(r.Latest).Milliseconds(), now
		}
	}
}

func (s *sessionRow) damaged() bool { return s.Damage != nil }

// damage marks the event after the session's head.
func (p *projection) damage(session string, why error) {
	if s := p.session(session); s.Damage == nil {
		s.Damage = &eventlog.Damage{Run: p.run.ID, Session: session, Seq: s.Head.Seq + 1, Reason: why.Error()}
		p.changed[session] = true
	}
}

// Damage lists the damaged sessions. acknowledged are heads that the run is
// known to have reached, from before its last event was folded in.
func (p *projection) Damage(acknowledged map[string]event.Head) eventlog.Damages {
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
			all = append(all, &eventlog.Damage{Run: p.run.ID, Session: id, Seq: seq, Reason: err.Error()})
		}
	}
	return all
}

// Run returns the view as it is now. It shares nothing that a later apply changes.
func (p *projection) Run() Run {
	r := p.run.Run
	r.Scripted, r.Findings = scripted(r.Model), bySeverity(p.run.Found)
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
	if p.run.RootSession != "" {
		root := activity(p.run.RootSession)
		root.withLegacy(nil)
		r.Root = &root
	}
	r.Delegations = make([]Delegation, len(p.delegations))
	for i, d := range p.delegations {
		r.Delegations[i] = *d
		r.Delegations[i].Activity = activity(d.SessionID)
		r.Delegations[i].withLegacy(d.Legacy)
		// The reason why no worker could take it holds until one has.
		if s := p.sessions[d.SessionID]; d.Status != Skipped && (d.Status.Ended() || (s != nil && s.Claimed)) {
			r.Delegations[i].Reason = ""
		}
	}
	switch r.Status {
	case Interrupted:
		r.interrupt()
	case Running:
		if r.showWaiting(); r.Stranded != nil {
			r.orphan()
		}
	}
	return r
}

func scripted(model string) bool { return strings.HasPrefix(model, "script/") }

// spoil shows that the view is not the run's whole history.
func (r *Run) spoil(why error) {
	f := fault.From(why)
	r.interrupt()
	r.Status, r.Result, r.Error = Failed, "", &event.Failure{Code: f.Code, Message: f.Text()}
}
