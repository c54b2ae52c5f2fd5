package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/record/report"
)

// Judged prints a finding on one line.
func (c *Screen) Judged(f *audit.Finding) { c.Out.Line("%s", c.Out.finding(*f)) }

// Finding prints one with its evidence.
func (c *Screen) Finding(f *audit.Finding) {
	p := c.Out
	p.Line("%s", p.finding(*f))
	p.fact("weakness", strings.TrimSpace(f.CWE+" "+f.OWASP))
	if f.Score != nil {
		p.fact("cvss", fmt.Sprintf("%.1f, %s", *f.Score, f.CVSS))
	}
	p.fact("detail", f.Detail)
	p.fact("impact", f.Impact)
	p.fact("steps", f.Steps)
	p.fact("remedy", f.Remedy)
	p.fact("may repeat", strings.Join(f.Duplicates, ", "))
	if f.Original != nil {
		p.fact("reported as", f.Original.Severity+": "+f.Original.Title)
	}
	if f.Status != audit.FindingOpen && f.Status != audit.FindingFixed {
		p.fact("judged by", strings.TrimSuffix(cmp.Or(f.Actor, "the home's owner")+": "+f.Note, ": "))
	}
	p.evidence(f.Evidence)
	for _, a := range f.Assessments {
		p.Line("\n%s  %s", p.paint(bold, "%s says %s", a.Delegation, a.Verdict), a.Reason)
		p.fact("proposes", strings.TrimSpace(a.Severity+" "+a.DuplicateOf))
		p.evidence(a.Evidence)
	}
	for _, m := range f.Merged {
		p.Line("\n%s", p.finding(m))
	}
}

func (p *Printer) evidence(all []audit.Evidence) {
	for _, e := range all {
		source := e.Label()
		if e.Kind == event.InOutput {
			source = DescribeCall(e.Tool, e.Arguments)
		}
		p.Line("\n%s  %s\n    %s", p.paint(bold, "%s, event %d", e.Delegation, e.Seq), source, strings.ReplaceAll(e.Quote, "\n", "\n    "))
	}
}

func severityStyle(severity string) style {
	return map[string]style{"critical": red, "high": red, "medium": yellow}[severity]
}

func (p *Printer) claim(c event.Claim) styled {
	return p.paint(plain, "%s: %s %s", p.paint(severityStyle(c.Severity), "%s", c.Severity), Brief(c.Title, 100), p.paint(dim, "(%s)", Brief(c.Place, 80)))
}

func (p *Printer) finding(f audit.Finding) styled {
	if report.State(f) == audit.FindingOpen {
		return p.paint(plain, "%s %s", f.ID, p.claim(f.Claim))
	}
	return p.paint(plain, "%s %s, %s", f.ID, p.claim(f.Claim), report.State(f))
}

// Findings prints a run's as a table.
func (p *Printer) Findings(run *audit.Run) {
	var rows [][]cell
	for _, top := range run.Findings {
		for _, f := range append([]audit.Finding{top}, top.Merged...) {
			row := []cell{{bold, f.ID}, {severityStyle(f.Severity), f.Severity}, {plain, report.State(f)}, {plain, Brief(f.Place, 40)}, {plain, f.Title}}
			if len(f.Duplicates) > 0 && f.Into == "" && f.Status == audit.FindingOpen {
				row[4].text += " (may repeat " + strings.Join(f.Duplicates, ", ") + ")"
			}
			for _, a := range f.Assessments {
				if !a.Retest {
					row[2].text = report.State(f) + ", second look: " + a.Verdict
				}
			}
			for i := 0; i < len(row) && (!f.Stands() || f.Into != ""); i++ {
				row[i].style = dim
			}
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 {
		p.table([]string{"ID", "SEVERITY", "STATUS", "PLACE", "FINDING"}, rows)
	}
	p.Line("%s", report.Tally(run.Findings))
}
