package audit

import (
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/runstate"
)

// Finding is one flaw.
type Finding = finding.Finding

// Evidence is what an agent pointed at to show a flaw.
type Evidence = finding.Evidence

// The statuses of a Finding.
const (
	FindingOpen      = finding.Open
	FindingConfirmed = finding.Confirmed
	FindingDismissed = finding.Dismissed
	FindingAccepted  = finding.Accepted
	FindingFixed     = finding.Fixed
)

// Finding finds one as a person types it: f-2 and 2 mean F-002.
func (r *Run) Finding(typed string) (*Finding, error) {
	if f := finding.Find(r.Findings, typed); f != nil {
		return f, nil
	}
	return nil, fault.New("finding_not_found", "run %.8s has no finding %q", r.ID, typed).WithHint("see: remit findings %.8s", r.ID)
}

// Named returns the findings with those ids, each once.
func (r *Run) Named(typed []string) (all []Finding, _ error) {
	seen := map[string]bool{}
	for _, id := range typed {
		f, err := r.Finding(id)
		if err != nil {
			return nil, err
		} else if !seen[f.ID] {
			all, seen[f.ID] = append(all, *f), true
		}
	}
	return all, nil
}

// find folds in an event that is about a finding.
func (p *Projection) find(e event.Event, data event.Data) error {
	var by string
	if finding.Concerns(e.Type) {
		if i := slices.IndexFunc(p.run.State.Delegations, func(d runstate.Delegation) bool { return d.SessionID == e.Session }); i >= 0 {
			by = event.DelegationID(i + 1)
		}
	}
	changed, err := p.run.Book.Apply(e, data, by)
	for _, id := range changed {
		p.changed[id] = true
	}
	return err
}
