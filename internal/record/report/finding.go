package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/finding"
)

// What Markdown and HTML say alike of a finding.

const (
	evidenceLead = "Each piece of evidence says where it is from. It shows what was there, not that the conclusion is right. " +
		"An open finding has not been judged by a person."
	noFindings = "No finding stands. That is no proof that there is no flaw: see the coverage."
)

// State is where a finding stands.
func State(f audit.Finding) string {
	if f.Into != "" && f.Stands() {
		return "merged into " + f.Into
	}
	words := f.Status
	if f.Retest != "" && f.Retest != f.Status {
		words = strings.TrimPrefix(words+", ", finding.Open+", ") + spaced(f.Retest)
	}
	return strings.TrimSuffix(words+", "+f.Baseline, ", ")
}

func facts(f audit.Finding) (s section) {
	s.fact("Place", code(f.Place))
	s.fact("Weakness", plain(f.CWE))
	s.fact("OWASP", plain(f.OWASP))
	if f.Score != nil {
		s.fact("CVSS", cell{Text: fmt.Sprintf("%.1f", *f.Score), Note: f.CVSS})
	}
	s.fact("Judgement", plain(judgement(f)))
	if f.Added {
		s.fact("Recorded by", plain(operator(f.Editor)+", so Remit has no evidence of it"))
	} else if was := f.Original; was != nil {
		s.fact("Edited by", cell{Text: operator(f.Editor), Note: fmt.Sprintf("reported as %s: %s", was.Severity, was.Title)})
	}
	s.fact("May repeat", plain(strings.Join(f.Duplicates, ", ")))
	return s
}

// judgement is "" where no person has given one.
func judgement(f audit.Finding) string {
	if f.Status == finding.Fixed || f.Status == finding.Open && f.Note == "" || f.Added && f.Status == finding.Confirmed && f.Note == "" {
		return ""
	}
	verb := strings.Replace(f.Status, finding.Open, "reopened", 1)
	if f.Actor != "" {
		verb += " by " + f.Actor
	}
	return strings.TrimSuffix(capital(verb)+": "+f.Note, ": ")
}

func body(f audit.Finding) (all []block) {
	add := func(title string, blocks []block) {
		if len(blocks) > 0 {
			all = append(append(all, block{Kind: "heading", Text: title}), blocks...)
		}
	}
	all = prose(f.Detail)
	add("Impact", prose(f.Impact))
	add("Steps to reproduce", prose(f.Steps))
	add("Evidence", exhibits(f.Evidence))
	if f.Earlier != "" {
		add(fmt.Sprintf("Evidence in run %.8s", f.Origin), []block{{Kind: "pre", Text: f.Earlier}})
	}
	add("Remedy", prose(f.Remedy))
	for _, a := range f.Assessments {
		title := "Second look: " + a.Verdict
		if a.Retest {
			title = "Retest: " + strings.Replace(a.Verdict, finding.Holds, "still open", 1)
		}
		reason := a.Reason
		if a.Severity != "" && a.Severity != f.Severity {
			reason += "\n\nIt proposes the severity " + a.Severity + "."
		}
		if a.DuplicateOf != "" && f.Into == "" {
			reason += "\n\nIt takes this for a duplicate of " + a.DuplicateOf + "."
		}
		add(title, append(prose(reason), exhibits(a.Evidence)...))
	}
	if f.Retest == finding.NotChecked {
		add("Retest: not checked", prose("The retest gave no verdict with evidence, so this is not known to be fixed."))
	}
	return all
}

func exhibits(evidence []audit.Evidence) (all []block) {
	for _, e := range evidence {
		caption, by := "", " ("+e.Delegation+")"
		switch {
		case e.Kind == event.InFile:
			caption = e.Label() + ", which Remit read from the workspace" + by
		case e.Kind == event.InRequest:
			all = append(all, block{Kind: "caption", Text: "Request " + e.Request + ", as Remit recorded it"}, block{Kind: "pre", Text: cmp.Or(e.Sent, e.Quote)})
			caption, e.Quote = "Its response", e.Received
		case e.Tool == "exec":
			caption = "Printed by the agent's command" + by + ": " + clip(strings.TrimPrefix(call(e.Tool, e.Arguments), "exec "), 600)
		default:
			caption = "From the result of the agent's call" + by + ": " + clip(call(e.Tool, e.Arguments), 600)
		}
		all = append(all, block{Kind: "caption", Text: caption}, block{Kind: "pre", Text: e.Quote})
	}
	return all
}
