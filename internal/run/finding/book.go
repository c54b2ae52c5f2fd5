package finding

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
)

// Book is the fold of a run's findings. No report is lost in it: one adds to an earlier finding only if it has the very same words.
type Book struct {
	Front
	entries map[string]*Entry
	at      map[string][]*Entry // by file or address; nil until it is needed
}

// Front is what a Book has besides its entries.
type Front struct {
	Last    int           `json:"last,omitempty"` // the number of the last id
	Heading event.Heading `json:"heading,omitzero"`
	Summary string        `json:"summary,omitempty"` // an operator's
	Draft   string        `json:"draft,omitempty"`   // an agent's
	// Retests is the run whose findings were carried into this one, and EarlierTree that of its workspace.
	Retests     string `json:"retests,omitempty"`
	EarlierTree string `json:"earlierTree,omitempty"`
}

// Entry is a finding as a Book keeps it.
type Entry struct {
	Finding
	Under  []string `json:"under,omitempty"`  // the ids of Merged
	Raised string   `json:"raised,omitempty"` // the severity that those give it
	Judged string   `json:"judged,omitempty"` // the status that a retest's "fixed" stands in for
}

// Concerns reports whether a Book needs events of a type.
func Concerns(t event.Type) bool {
	return strings.HasPrefix(string(t), "finding/") || strings.HasPrefix(string(t), "report/")
}

// Entry returns the one with that id, or nil.
func (b *Book) Entry(id string) *Entry { return b.entries[id] }

// Put takes back an entry that was stored.
func (b *Book) Put(e *Entry) {
	if b.entries == nil {
		b.entries = map[string]*Entry{}
	}
	if b.entries[e.ID] = e; b.at != nil {
		b.at[whereOf(e.Pin().Place)] = append(b.at[whereOf(e.Pin().Place)], e)
	}
}

func whereOf(place string) string { return strings.TrimRight(Lines(place).Where, "/") }

func (b *Book) inOrder() []*Entry {
	ids := slices.Collect(maps.Keys(b.entries))
	slices.SortFunc(ids, func(x, y string) int {
		x, subX, _ := strings.Cut(x, ".")
		y, subY, _ := strings.Cut(y, ".")
		return cmp.Or(len(x)-len(y), strings.Compare(x, y), len(subX)-len(subY), strings.Compare(subX, subY))
	})
	all := make([]*Entry, len(ids))
	for i, id := range ids {
		all[i] = b.entries[id]
	}
	return all
}

// beside returns the entries that were reported in the same file, or at the same address.
func (b *Book) beside(place string) []*Entry {
	if b.at == nil {
		b.at = map[string][]*Entry{}
		for _, e := range b.inOrder() {
			b.Put(e)
		}
	}
	return b.at[whereOf(place)]
}

// List returns the findings, the most severe first. It shares nothing that Apply changes.
func (b *Book) List() []Finding {
	all := []Finding{}
	for _, e := range b.inOrder() {
		if e.Into == "" {
			all = append(all, b.View(e))
		}
	}
	Sort(all)
	return all
}

// View is an entry as others see it.
func (b *Book) View(e *Entry) Finding {
	f := e.Finding
	for _, id := range e.Under {
		f.Merged = append(f.Merged, b.entries[id].Finding)
	}
	f.Severity = cmp.Or(e.Raised, f.Severity)
	return f
}

// Apply folds in an event, and returns the ids of the entries that it changed, that of its subject first.
// delegation is the one whose session has the event, or "".
func (b *Book) Apply(e event.Event, data event.Data, delegation string) (changed []string, err error) {
	if _, byOperator := data.(event.Amendment); Concerns(e.Type) && (byOperator || e.Type.Is(event.Control)) != (e.Session == e.Run) {
		return nil, errors.New("it stands in the wrong session")
	} else if Concerns(e.Type) && data != nil && e.Session != e.Run && delegation == "" {
		return nil, errors.New("only a delegation reports a finding")
	}
	switch d := data.(type) {
	case event.RunStarted:
		b.Heading = d.Heading
	case event.ReportEdited:
		b.Heading, b.Summary = d.Heading, d.Summary
	case event.ReportDrafted:
		b.Draft = d.Summary
	case event.FindingReported:
		return b.report(d, Attributed(d.Cited(), delegation, e)), nil
	case event.FindingAdded:
		one := b.add(b.nextID(), d.Wording, Fingerprint(d.Wording, nil))
		one.Added, one.Editor, one.Status, one.Actor = true, d.Actor, Confirmed, d.Actor
		return []string{one.ID}, nil
	case event.FindingsCarried:
		return b.carry(d)
	case event.FindingAssessed:
		return b.assess(d, Assessment{delegation, d.Verdict, b.Retests != "", d.Reason, d.Severity, d.DuplicateOf, Attributed(d.Evidence, delegation, e)})
	case event.FindingJudged, event.FindingEdited, event.FindingMerged:
		return b.triage(data)
	}
	return nil, nil
}

func (b *Book) nextID() string {
	b.Last++
	return ID(strconv.Itoa(b.Last))
}

const (
	maxProposed = 5
	maxCompared = 200 // of the latest in a file
	nearLines   = 3
)

func (b *Book) add(id string, w event.Wording, fingerprint string) *Entry {
	one := &Entry{Finding: Finding{ID: id, Fingerprint: fingerprint, Status: Open, Evidence: []Evidence{}}}
	one.word(w)
	others, line := b.beside(w.Place), Locate(w.Place).Line
	for _, other := range others[max(0, len(others)-maxCompared):] {
		apart := line - Locate(other.Place).Line
		alike := other.Fingerprint == fingerprint || words(other.Title) == words(w.Title) || line > 0 && max(apart, -apart) <= nearLines && other.CWE == w.CWE
		if alike && other.Into == "" && len(one.Duplicates) < maxProposed {
			one.Duplicates = append(one.Duplicates, other.ID)
		}
	}
	b.Put(one)
	return one
}

func (e *Entry) word(w event.Wording) {
	if e.Wording, e.Score = w, nil; w.CVSS != "" {
		if score, err := Score(w.CVSS); err == nil {
			e.Score = &score
		}
	}
}

func (e *Entry) cite(evidence []Evidence) {
	for _, one := range evidence {
		if !slices.ContainsFunc(e.Evidence, func(has Evidence) bool { has.Seq = one.Seq; return has == one }) {
			e.Evidence = append(slices.Clip(e.Evidence), one)
		}
	}
}

func (b *Book) report(d event.FindingReported, evidence []Evidence) []string {
	w, others := event.Wording{Claim: d.Claim, Detail: d.Detail, Particulars: d.Particulars}, b.beside(d.Place)
	if d.Fingerprint == "" {
		return b.reportInFormat1(w, evidence)
	}
	var one *Entry
	if i := slices.IndexFunc(others, func(e *Entry) bool { return e.Origin == "" && *cmp.Or(e.Original, &e.Wording) == w }); i >= 0 {
		one = others[i]
	} else {
		one = b.add(b.nextID(), w, d.Fingerprint)
	}
	one.cite(evidence)
	return []string{one.ID}
}

// reportInFormat1 keeps the ids of that format, in which two reports at one place were one finding if they had
// one title or, after a number, one CWE. What that would hide stands under the first, with an id such as F-001.2.
func (b *Book) reportInFormat1(w event.Wording, evidence []Evidence) []string {
	others, line := b.beside(w.Place), Lines(w.Place).Line
	i := slices.IndexFunc(others, func(e *Entry) bool {
		return e.Into == "" && Lines(e.Place).Line == line && (words(e.Title) == words(w.Title) || line > 0 && e.CWE != "" && e.CWE == w.CWE)
	})
	if i < 0 {
		one := b.add(b.nextID(), w, Fingerprint(w, nil))
		one.cite(evidence)
		return []string{one.ID}
	}
	first := others[i]
	if first.cite(evidence); first.Wording == w {
		return []string{first.ID}
	}
	first.CWE, first.Detail = cmp.Or(first.CWE, w.CWE), cmp.Or(first.Detail, w.Detail)
	n := 2
	for b.entries[first.ID+"."+strconv.Itoa(n)] != nil {
		n++
	}
	one := b.add(first.ID+"."+strconv.Itoa(n), w, Fingerprint(w, nil))
	one.cite(evidence)
	one.Duplicates = nil
	return append([]string{one.ID}, b.merge(one, first)...)
}

func (b *Book) carry(d event.FindingsCarried) (changed []string, err error) {
	if b.Last > 0 || b.Retests != "" {
		return nil, errors.New("findings are carried only into a run that has none")
	}
	if b.Last = d.Last; !d.Known {
		b.Retests, b.EarlierTree = d.From, d.Tree
	}
	for _, c := range d.Findings {
		if n := Number(c.ID); n < 1 || n > d.Last || ID(c.ID) != c.ID {
			return nil, fmt.Errorf("%.40q is no id of the earlier run", c.ID)
		}
		one := b.add(c.ID, event.Wording{Claim: c.Claim, Detail: c.Detail, Particulars: c.Particulars}, c.Fingerprint)
		one.Status, one.Note, one.Actor, one.Origin, one.Earlier, one.Retest, one.Duplicates = c.Status, c.Note, c.Actor, c.Origin, c.Earlier, NotChecked, nil
		if changed = append(changed, c.ID); d.Known {
			one.Retest = ""
		}
	}
	return changed, nil
}

// assess lets only a verdict with evidence end a retest.
func (b *Book) assess(d event.FindingAssessed, a Assessment) ([]string, error) {
	one := b.entries[d.FindingID]
	if one == nil {
		return nil, fmt.Errorf("the run has no finding %.40q", d.FindingID)
	}
	if one.Assessments = append(slices.Clip(one.Assessments), a); one.Retest != "" && len(d.Evidence) > 0 {
		switch {
		case d.Verdict == Fixed && one.Status != Fixed:
			one.Retest, one.Judged, one.Status = Fixed, one.Status, Fixed
		case d.Verdict == Holds && one.Status == Fixed:
			one.Retest, one.Status = StillOpen, one.Judged
		case d.Verdict == Holds:
			one.Retest = StillOpen
		}
	}
	return []string{one.ID}, nil
}
