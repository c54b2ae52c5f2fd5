package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/runstate"
)

// The statuses of a Finding.
const (
	FindingOpen      = "open"
	FindingConfirmed = "confirmed"
	FindingDismissed = "dismissed"
)

// Finding is one flaw, however often it was reported. It has the words of the
// first report and the highest severity of any.
type Finding struct {
	ID string `json:"id"`
	event.Claim
	Detail string `json:"detail"`
	// Status, Note and Actor are those of the latest judgement.
	Status   string     `json:"status"`
	Note     string     `json:"note"`
	Actor    string     `json:"actor"`
	Evidence []Evidence `json:"evidence"`
}

// Evidence is a passage of a tool's result.
type Evidence struct {
	Delegation string `json:"delegation"`
	Session    string `json:"session"`
	Seq        uint64 `json:"seq"` // of the tool/result
	Tool       string `json:"tool"`
	Arguments  string `json:"arguments"`
	Quote      string `json:"quote"`
}

// From reports whether a delegation reported f.
func (f Finding) From(delegation string) bool {
	return slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Delegation == delegation })
}

func findingID(n int) string { return fmt.Sprintf("F-%03d", n) }

// Finding finds one as a person types it: f-2 and 2 mean F-002.
func (r *Run) Finding(typed string) (*Finding, error) {
	n, _ := strconv.Atoi(strings.TrimLeft(typed, "Ff-")) // 0 finds none
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.ID == findingID(n) }); i >= 0 {
		return &r.Findings[i], nil
	}
	return nil, fault.New("finding_not_found", "run %.8s has no finding %q", r.ID, typed).WithHint("see: remit findings %.8s", r.ID)
}

// find folds in an event that is about a finding.
func (p *Projection) find(e event.Event, data event.Data) error {
	found := &p.run.Found
	switch d := data.(type) {
	case event.FindingReported:
		by := slices.IndexFunc(p.run.State.Delegations, func(d runstate.Delegation) bool { return d.SessionID == e.Session })
		if by < 0 {
			return errors.New("only a delegation reports a finding")
		}
		i := slices.IndexFunc(*found, func(f Finding) bool { return finding.Same(f.Claim, d.Claim) })
		if i < 0 {
			i, *found = len(*found), append(*found, Finding{ID: findingID(len(*found) + 1), Claim: d.Claim, Detail: d.Detail, Status: FindingOpen})
		}
		f := &(*found)[i]
		if f.CWE, f.Detail = cmp.Or(f.CWE, d.CWE), cmp.Or(f.Detail, d.Detail); finding.Rank(d.Severity) < finding.Rank(f.Severity) {
			f.Severity = d.Severity
		}
		if proof := (Evidence{event.DelegationID(by + 1), e.Session, d.Result, d.Tool, d.Arguments, d.Quote}); !slices.Contains(f.Evidence, proof) {
			f.Evidence = append(slices.Clip(f.Evidence), proof)
		}
	case event.FindingJudged:
		i := slices.IndexFunc(*found, func(f Finding) bool { return f.ID == d.FindingID && f.Title == d.Title && f.Place == d.Place })
		if i < 0 || e.Session != p.run.State.ID || (d.Status != FindingConfirmed && d.Status != FindingDismissed) {
			return fmt.Errorf("it is no operator's judgement of a finding %q that was reported", d.FindingID)
		}
		f := &(*found)[i]
		f.Status, f.Note, f.Actor = d.Status, d.Note, d.Actor
	}
	return nil
}

func bySeverity(found []Finding) []Finding {
	sorted := append([]Finding{}, found...)
	slices.SortStableFunc(sorted, func(a, b Finding) int { return finding.Rank(a.Severity) - finding.Rank(b.Severity) })
	return sorted
}
