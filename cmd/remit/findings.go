package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/service"
)

func (c *cli) findings() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "findings RUN [FINDING]",
		Short:   "List a run's findings, show one with its evidence, or triage them",
		Example: "  remit findings last\n  remit findings last F-002\n  remit findings dismiss last F-002 --note \"Only the tests use it\"",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			run, err := showRun(ctx, at, args[0])
			switch {
			case err != nil:
				return err
			case len(args) > 1:
				f, err := run.Finding(args[1])
				if err == nil {
					terminal.Show(c.Screen, f, c.Finding)
				}
				return err
			case c.JSON:
				c.Report(run.Findings)
			default:
				if c.Out.Findings(run); run.Scripted {
					c.Err.Line("The model's replies in this run were scripted.")
				}
			}
			return nil
		}),
	}
	cmd.AddCommand(
		c.judging("confirm", audit.FindingConfirmed, "Record that findings are right"),
		c.judging("dismiss", audit.FindingDismissed, "Set findings aside, so that they no longer count"),
		c.judging("accept", audit.FindingAccepted, "Record that the client bears the risk of findings"),
		c.judging("reopen", audit.FindingOpen, "Take a judgement back"),
		c.editFindings(), c.addFinding(),
		c.regrouping("merge RUN FINDING OTHER...", "Put other findings under the first, which takes the highest severity", "F-002 F-005", service.MergeFindings),
		c.regrouping("split RUN FINDING...", "Make merged findings stand alone again", "F-005", service.SplitFindings),
	)
	return cmd
}

func selection(args []string) service.Selection {
	return service.Selection{RunRef: theRun(args), Findings: args[1:]}
}

// triaging prints one finding as an object, and several as an array.
func triaging[In any](c *cli, verb service.Verb[In, []audit.Finding], request func(args []string) In) runE {
	return c.onRun(func(ctx context.Context, at service.Service, args []string) error {
		all, err := verb.Call(ctx, at, request(args))
		if err == nil && len(args) == 2 {
			terminal.Show(c.Screen, &all[0], c.Judged)
		} else if err == nil {
			terminal.Show(c.Screen, all, func([]audit.Finding) {
				for _, f := range all {
					c.Judged(&f)
				}
			})
		}
		return err
	})
}

func (c *cli) judging(verb, status, short string) *cobra.Command {
	var note string
	cmd := &cobra.Command{
		Use:     verb + " RUN FINDING...",
		Short:   short,
		Long:    "Every judgement stays in the record, and the latest holds. A finished run is sealed again.",
		Example: "  remit findings " + verb + " last F-002 F-005 --note \"Checked on the staging site\"",
		Args:    arguments,
		RunE: triaging(c, service.JudgeFindings, func(args []string) service.JudgementsRequest {
			return service.JudgementsRequest{Selection: selection(args), Status: status, Note: note}
		}),
	}
	cmd.Flags().StringVar(&note, "note", "", "`TEXT` for the record, and for the report's internal copy")
	if status == audit.FindingAccepted {
		cmd.Flags().Lookup("note").Usage = "`TEXT` for the record and the report"
	}
	return cmd
}

func (c *cli) regrouping(use, short, example string, verb service.Verb[service.Selection, []audit.Finding]) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Example: "  remit findings " + use[:5] + " last " + example, Args: arguments, RunE: triaging(c, verb, selection)}
}

func (c *cli) editFindings() *cobra.Command {
	var words runner.Rewording
	cmd := &cobra.Command{
		Use:     "edit RUN FINDING...",
		Short:   "Change the words of findings",
		Long:    "What the agent wrote stays in the record.",
		Example: "  remit findings edit last F-002 --severity medium --title \"Orders can be read by any customer\"",
		Args:    arguments,
		RunE: triaging(c, service.EditFindings, func(args []string) service.EditRequest {
			return service.EditRequest{Selection: selection(args), Rewording: words}
		}),
	}
	wordingFlags(cmd, &words)
	return cmd
}

func (c *cli) addFinding() *cobra.Command {
	var words runner.Rewording
	cmd := &cobra.Command{
		Use:     "add RUN",
		Short:   "Add a finding of your own",
		Example: "  remit findings add last --title \"Backups are public\" --severity high --place https://shop.example/backups/",
		Args:    arguments,
		RunE: c.onRun(calling(c, service.AddFinding, func(args []string) service.AddRequest {
			return service.AddRequest{RunRef: theRun(args), Rewording: words}
		}, c.Judged)),
	}
	wordingFlags(cmd, &words)
	return cmd
}

func wordingFlags(cmd *cobra.Command, w *runner.Rewording) {
	optional(cmd, &w.Title, "title", "what is wrong, in a line of `TEXT`")
	optional(cmd, &w.Severity, "severity", "the `SEVERITY`: critical, high, medium, low or info")
	optional(cmd, &w.CVSS, "cvss", "a `VECTOR` of CVSS 3.1 or 4.0, which without --severity sets that too")
	optional(cmd, &w.Place, "place", "a file and line, or a URL, as the `PLACE`")
	optional(cmd, &w.CWE, "cwe", "the weakness, as a `CWE`")
	optional(cmd, &w.OWASP, "owasp", "the OWASP `CATEGORY`")
	optional(cmd, &w.Detail, "detail", "the cause, as `TEXT`")
	optional(cmd, &w.Impact, "impact", "who can do what, as `TEXT`")
	optional(cmd, &w.Steps, "steps", "how to reproduce it, as numbered lines of `TEXT`")
	optional(cmd, &w.Remedy, "remedy", "the fix, as `TEXT`")
}
