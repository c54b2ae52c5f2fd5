package terminal

import (
	"cmp"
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
	p.fact("weakness", f.CWE)
	p.fact("detail", f.Detail)
	p.fact("remedy", f.Remedy)
	if f.Status != audit.FindingOpen {
		p.fact("judged by", strings.TrimSuffix(cmp.Or(f.Actor, "the home's owner")+": "+f.Note, ": "))
	}
	for _, e := range f.Evidence {
		p.Line("\n%s  %s\n    %s", p.paint(bold, "%s, event %d", e.Delegation, e.Seq), DescribeCall(e.Tool, e.Arguments), strings.ReplaceAll(e.Quote, "\n", "\n    "))
	}
}

func severityStyle(severity string) style {
	return map[string]style{"critical": red, "high": red, "medium": yellow}[severity]
}

func (p *Printer) claim(c event.Claim) styled {
	return p.paint(plain, "%s: %s %s", p.paint(severityStyle(c.Severity), "%s", c.Severity), Brief(c.Title, 100), p.paint(dim, "(%s)", Brief(c.Place, 80)))
}

func (p *Printer) finding(f audit.Finding) styled {
	if f.Status == audit.FindingOpen {
		return p.paint(plain, "%s %s", f.ID, p.claim(f.Claim))
	}
	return p.paint(plain, "%s %s, %s", f.ID, p.claim(f.Claim), f.Status)
}

// Findings prints a run's as a table.
func (p *Printer) Findings(run *audit.Run) {
	rows := make([][]cell, len(run.Findings))
	for i, f := range run.Findings {
		rows[i] = []cell{{bold, f.ID}, {severityStyle(f.Severity), f.Severity}, {plain, f.Status}, {plain, Brief(f.Place, 40)}, {plain, f.Title}}
		if f.Status == audit.FindingDismissed {
			for j := range rows[i] {
				rows[i][j].style = dim
			}
		}
	}
	if len(rows) > 0 {
		p.table([]string{"ID", "SEVERITY", "STATUS", "PLACE", "FINDING"}, rows)
	}
	p.Line("%s", report.Tally(run.Findings))
}
