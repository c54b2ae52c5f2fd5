package finding

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
)

// The statuses of a Finding.
const (
	Open      = "open"
	Confirmed = "confirmed"
	Dismissed = "dismissed"
	Accepted  = "accepted" // the client bears the risk
	Fixed     = "fixed"
)

// The verdicts of an Assessment, besides Fixed.
const (
	Holds   = "holds"
	Refuted = "refuted"
	Unsure  = "unsure"
)

// How a retest ends for a finding, besides Fixed.
const (
	StillOpen  = "still-open"
	NotChecked = "not-checked"
)

// Finding is one flaw.
type Finding struct {
	ID string `json:"id"`
	event.Wording
	Score       *float64 `json:"score,omitempty"` // of its CVSS vector
	Fingerprint string   `json:"fingerprint"`
	// Status, Note and Actor are those of the latest judgement.
	Status   string     `json:"status"`
	Note     string     `json:"note"`
	Actor    string     `json:"actor"`
	Evidence []Evidence `json:"evidence"`
	// Original has the words as they were reported, once they have been edited.
	Original *event.Wording `json:"original,omitempty"`
	// Editor made the latest edit or, if Added is set, the finding.
	Editor string `json:"editor,omitempty"`
	Added  bool   `json:"added,omitempty"`
	// Duplicates are earlier findings that it is likely to repeat.
	Duplicates  []string     `json:"likelyDuplicates,omitempty"`
	Assessments []Assessment `json:"assessments,omitempty"`
	// Merged are the findings that stand under it, each with Into. It has the highest severity of any, unless it was edited since.
	Merged []Finding `json:"merged,omitempty"`
	Into   string    `json:"mergedInto,omitempty"`
	// In a retest, Origin is the run that first had it, Earlier its evidence then, and Retest "fixed", "still-open" or "not-checked".
	Origin  string `json:"origin,omitempty"`
	Earlier string `json:"earlierEvidence,omitempty"`
	Retest  string `json:"retest,omitempty"`
	// Baseline is "new" or "known", in a report that has one.
	Baseline string `json:"baseline,omitempty"`
}

// Evidence is an event.Evidence, and who pointed at it.
type Evidence struct {
	Delegation string `json:"delegation"`
	Session    string `json:"session"`
	Kind       string `json:"kind"`
	Quote      string `json:"quote"`
	Path       string `json:"path,omitempty"`
	Line       int    `json:"line,omitempty"`
	Request    string `json:"request,omitempty"`
	Seq        uint64 `json:"seq"` // of an output's tool/result, or else of the event that cites it
	Tool       string `json:"tool"`
	Arguments  string `json:"arguments"`
	// Sent and Received are a request and its response, in a report.
	Sent     string `json:"sent,omitempty"`
	Received string `json:"received,omitempty"`
}

// Source is Label for a reader who does not have the run.
func (e Evidence) Source() string {
	if e.Kind == event.InRequest {
		return "a request"
	}
	return e.Label()
}

// Label says what was pointed at.
func (e Evidence) Label() string {
	switch more := strings.Count(e.Quote, "\n"); {
	case e.Kind == event.InFile && more > 0:
		return fmt.Sprintf("%s:%d-%d", e.Path, e.Line, e.Line+more)
	case e.Kind == event.InFile:
		return fmt.Sprintf("%s:%d", e.Path, e.Line)
	case e.Kind == event.InRequest:
		return "request " + e.Request
	}
	return e.Tool + " " + e.Arguments
}

// Attributed says who pointed at some evidence, in which event.
func Attributed(all []event.Evidence, delegation string, in event.Event) (out []Evidence) {
	for _, e := range all {
		if e.Kind != event.InOutput {
			e.Result = in.Seq
		}
		out = append(out, Evidence{
			Delegation: delegation, Session: in.Session, Kind: e.Kind, Quote: e.Quote, Path: e.Path, Line: e.Line, Request: e.Request, Seq: e.Result, Tool: e.Tool, Arguments: e.Arguments,
		})
	}
	return out
}

// Assessment is an agent's verdict on a finding.
type Assessment struct {
	Delegation  string     `json:"delegation"`
	Verdict     string     `json:"verdict"`
	Retest      bool       `json:"retest,omitempty"`
	Reason      string     `json:"reason"`
	Severity    string     `json:"proposedSeverity,omitempty"`
	DuplicateOf string     `json:"proposedDuplicateOf,omitempty"`
	Evidence    []Evidence `json:"evidence,omitempty"`
}

// From reports whether a delegation reported f.
func (f Finding) From(delegation string) bool {
	return slices.ContainsFunc(f.Evidence, func(e Evidence) bool { return e.Delegation == delegation }) ||
		slices.ContainsFunc(f.Merged, func(m Finding) bool { return m.From(delegation) })
}

// Stands reports whether f has still to be acted on.
func (f Finding) Stands() bool { return f.Status == Open || f.Status == Confirmed }

// Pin names f in an event.
func (f Finding) Pin() event.Pin {
	reported := cmp.Or(f.Original, &f.Wording)
	return event.Pin{FindingID: f.ID, Title: reported.Title, Place: reported.Place}
}

var idPattern = regexp.MustCompile(`(?i)^\s*f?-?(\d{1,9})(\.\d+)?\s*$`)

// ID is a finding's as a person types it: f-2 and 2 mean F-002.
func ID(typed string) string {
	m := idPattern.FindStringSubmatch(typed)
	if m == nil {
		return typed
	}
	n, _ := strconv.Atoi(m[1])
	return fmt.Sprintf("F-%03d%s", n, m[2])
}

// Number is 2 for F-002 and F-002.1.
func Number(id string) (n int) {
	_, _ = fmt.Sscanf(id, "F-%d", &n) // what is no id has none
	return n
}

// Find returns the finding with an id, also one that is merged, or nil.
func Find(all []Finding, typed string) *Finding {
	id := ID(typed)
	for i := range all {
		if all[i].ID == id {
			return &all[i]
		} else if len(all[i].Merged) > 0 {
			if f := Find(all[i].Merged, id); f != nil {
				return f
			}
		}
	}
	return nil
}

// Sort puts the most severe first.
func Sort(all []Finding) {
	slices.SortStableFunc(all, func(a, b Finding) int { return Rank(a.Severity) - Rank(b.Severity) })
}
