package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/report"
)

func (c *cli) findings() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "findings RUN [FINDING]",
		Short:   "List a run's findings, show one with its evidence, or judge one",
		Example: "  remit findings last\n  remit findings last F-002\n  remit findings dismiss last F-002 --note \"Only the tests use it\"",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			run, err := at.Run(ctx, args[0])
			switch {
			case err != nil:
				return err
			case len(args) > 1:
				return c.showFinding(run, args[1])
			case c.json:
				c.report(run.Findings)
			default:
				if c.out.findings(run); run.Scripted {
					c.err.line("The model's replies in this run were scripted.")
				}
			}
			return nil
		}),
	}
	cmd.AddCommand(c.judging("confirm", "Record that a finding is right", true), c.judging("dismiss", "Set a finding aside, so that it no longer counts", false))
	return cmd
}

func (c *cli) judging(verb, short string, confirmed bool) *cobra.Command {
	j := app.Judgement{Confirmed: confirmed}
	cmd := &cobra.Command{
		Use:     verb + " RUN FINDING",
		Short:   short,
		Long:    "Every judgement stays in the record, and the latest holds. A run at rest is sealed again.",
		Example: "  remit findings " + verb + " last F-002 --note \"Checked on the staging site\"",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			j.Finding = args[1]
			if err := at.Judge(ctx, args[0], j); err != nil {
				return err
			}
			run, err := at.Run(ctx, args[0])
			if err != nil {
				return err
			}
			f, err := run.Finding(j.Finding)
			switch {
			case err != nil:
			case c.json:
				c.report(f)
			default:
				c.out.line("%s", c.out.finding(*f))
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&j.Note, "note", "", "`TEXT` for the record and the report")
	return cmd
}

func (c *cli) showFinding(run *audit.Run, id string) error {
	f, err := run.Finding(id)
	if err != nil {
		return err
	}
	if c.json {
		c.report(f)
		return nil
	}
	p := c.out
	p.line("%s", p.finding(*f))
	judged := ""
	if f.Status != audit.FindingOpen {
		judged = strings.TrimSuffix(cmp.Or(f.Actor, "the home's owner")+": "+f.Note, ": ")
	}
	for _, fact := range [][2]string{{"weakness", f.CWE}, {"detail", f.Detail}, {"remedy", f.Remedy}, {"judged by", judged}} {
		if fact[1] != "" {
			p.fact(fact[0], fact[1])
		}
	}
	for _, e := range f.Evidence {
		p.line("\n%s  %s\n    %s", p.paint(bold, "%s, event %d", e.Delegation, e.Seq), describeCall(e.Tool, e.Arguments), strings.ReplaceAll(e.Quote, "\n", "\n    "))
	}
	return nil
}

func severityStyle(severity string) style {
	return map[string]style{"critical": red, "high": red, "medium": yellow}[severity]
}

func (p *printer) claim(c event.Claim) styled {
	return p.paint(plain, "%s: %s %s", p.paint(severityStyle(c.Severity), "%s", c.Severity), brief(c.Title, 100), p.paint(dim, "(%s)", brief(c.Place, 80)))
}

func (p *printer) finding(f audit.Finding) styled {
	if f.Status == audit.FindingOpen {
		return p.paint(plain, "%s %s", f.ID, p.claim(f.Claim))
	}
	return p.paint(plain, "%s %s, %s", f.ID, p.claim(f.Claim), f.Status)
}

func (p *printer) findings(run *audit.Run) {
	rows := make([][]cell, len(run.Findings))
	for i, f := range run.Findings {
		rows[i] = []cell{{bold, f.ID}, {severityStyle(f.Severity), f.Severity}, {plain, f.Status}, {plain, brief(f.Place, 40)}, {plain, f.Title}}
		if f.Status == audit.FindingDismissed {
			for j := range rows[i] {
				rows[i][j].style = dim
			}
		}
	}
	if len(rows) > 0 {
		p.table([]string{"ID", "SEVERITY", "STATUS", "PLACE", "FINDING"}, rows)
	}
	p.line("%s", report.Tally(run.Findings))
}
