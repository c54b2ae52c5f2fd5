package finding

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/remit/remit/eventlog/event"
)

// Line is a finding in one.
func (f Finding) Line() string {
	parts := []string{fmt.Sprintf("%s %s, %s: %s (%s)", f.ID, f.Severity, cmp.Or(f.Retest, f.Status), f.Title, f.Place)}
	if len(f.Duplicates) > 0 {
		parts = append(parts, "may repeat "+strings.Join(f.Duplicates, ", "))
	}
	for _, a := range f.Assessments {
		parts = append(parts, a.Delegation+" says "+a.Verdict)
	}
	return strings.Join(parts, "; ")
}

// Carried is a finding of a run, as a retest takes it over.
func (f Finding) Carried(run string) event.Carried {
	var earlier []string
	for _, e := range f.Evidence {
		earlier = append(earlier, e.Source()+"\n"+e.Quote)
	}
	for _, m := range f.Merged {
		earlier = append(earlier, "Merged into it: "+m.Title+" ("+m.Place+")\n"+m.Carried(run).Earlier)
	}
	if f.Status == Fixed { // until that is shown again
		f.Status = Open
	}
	return event.Carried{
		ID: f.ID, Claim: f.Claim, Detail: f.Detail, Particulars: f.Particulars, Fingerprint: f.Fingerprint, Status: f.Status, Note: f.Note, Actor: f.Actor,
		Origin: cmp.Or(f.Origin, run), Earlier: cmp.Or(strings.Join(earlier, "\n\n"), f.Earlier),
	}
}

// Text is all of a finding, for an agent.
func (f Finding) Text() string {
	text := f.Line()
	add := func(name, value string) {
		if value != "" {
			text += "\n" + name + ": " + value
		}
	}
	add("Class", strings.Join(strings.Fields(f.CWE+" "+f.OWASP+" "+f.CVSS), " "))
	add("Detail", f.Detail)
	add("Impact", f.Impact)
	add("Steps", f.Steps)
	add("Remedy", f.Remedy)
	add("Evidence in the earlier run", f.Earlier)
	for _, e := range f.Evidence {
		add("Evidence", e.Label()+"\n"+e.Quote)
	}
	for _, a := range f.Assessments {
		add(a.Delegation+" says "+a.Verdict, a.Reason)
	}
	for _, m := range f.Merged {
		add("Merged into it", m.Line())
	}
	return text
}
