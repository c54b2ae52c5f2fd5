package finding

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/remit/remit/eventlog/event"
)

func (b *Book) triage(data event.Data) (changed []string, err error) {
	var pin event.Pin
	switch d := data.(type) {
	case event.FindingJudged:
		if pin = (event.Pin{FindingID: d.FindingID, Title: d.Title, Place: d.Place}); !slices.Contains([]string{Open, Confirmed, Dismissed, Accepted}, d.Status) {
			return nil, fmt.Errorf("%.40q is no judgement", d.Status)
		}
	case event.FindingEdited:
		pin = d.Pin
	case event.FindingMerged:
		pin = d.Pin
	}
	one := b.entries[pin.FindingID]
	if one == nil || one.Pin() != pin {
		return nil, fmt.Errorf("it is no operator's word on a finding %.40q that was reported", pin.FindingID)
	}
	changed = []string{one.ID}
	switch d := data.(type) {
	case event.FindingJudged:
		if one.Status, one.Note, one.Actor = d.Status, d.Note, d.Actor; one.Retest == Fixed {
			one.Retest = StillOpen
		}
	case event.FindingEdited:
		if d.Now.Severity == one.Raised { // the editor saw that, and left it
			d.Now.Severity = one.Severity
		} else {
			one.Raised = ""
		}
		one.Original, one.Editor = cmp.Or(one.Original, new(one.Wording)), d.Actor
		one.word(d.Now)
		changed = append(changed, b.raise(b.entries[one.Into])...)
	case event.FindingMerged:
		into := b.entries[d.Into]
		if into != nil && into.Into != "" { // two operators merged at once
			into = b.entries[into.Into]
		}
		if into == nil && d.Into != "" {
			return nil, fmt.Errorf("the run has no finding %.40q", d.Into)
		} else if into != one {
			changed = append(changed, b.merge(one, into)...)
		}
	}
	return changed, nil
}

// merge puts one, and those under it, under into. With nil, it stands alone.
func (b *Book) merge(one, into *Entry) (changed []string) {
	if former := b.entries[one.Into]; former != nil {
		former.Under, one.Into = slices.DeleteFunc(slices.Clone(former.Under), func(id string) bool { return id == one.ID }), ""
		changed = b.raise(former)
	}
	if into == nil {
		return changed
	}
	moved := append([]string{one.ID}, one.Under...)
	for _, id := range moved {
		b.entries[id].Into = into.ID
	}
	into.Under, one.Under, one.Raised = slices.Concat(into.Under, moved), nil, ""
	return slices.Concat(changed, moved, b.raise(into))
}

// raise gives an entry the highest severity of those under it. If that is a higher one, it needs a new judgement.
func (b *Book) raise(e *Entry) []string {
	if e == nil {
		return nil
	}
	before := cmp.Or(e.Raised, e.Severity)
	e.Raised = ""
	for _, id := range e.Under {
		if under := b.entries[id]; under.Status != Dismissed && Rank(under.Severity) < Rank(cmp.Or(e.Raised, e.Severity)) {
			e.Raised = under.Severity
		}
	}
	if Rank(cmp.Or(e.Raised, e.Severity)) < Rank(before) && !e.Stands() {
		e.Status, e.Note, e.Actor = Open, "", ""
	}
	return []string{e.ID}
}
