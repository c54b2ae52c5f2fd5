package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) findings() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "findings RUN [FINDING]",
		Short:   "List a run's findings, show one with its evidence, or judge one",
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
	cmd.AddCommand(c.judging("confirm", "Record that a finding is right", service.ConfirmFinding), c.judging("dismiss", "Set a finding aside, so that it no longer counts", service.DismissFinding))
	return cmd
}

func (c *cli) judging(verb, short string, judge service.Verb[service.JudgementRequest, *audit.Finding]) *cobra.Command {
	var j service.JudgementRequest
	cmd := &cobra.Command{
		Use:     verb + " RUN FINDING",
		Short:   short,
		Long:    "Every judgement stays in the record, and the latest holds. A finished run is sealed again.",
		Example: "  remit findings " + verb + " last F-002 --note \"Checked on the staging site\"",
		Args:    arguments,
		RunE: c.onRun(calling(c, judge, func(args []string) service.JudgementRequest {
			j.Run, j.Finding = args[0], args[1]
			return j
		}, c.Judged)),
	}
	cmd.Flags().StringVar(&j.Note, "note", "", "`TEXT` for the record and the report")
	return cmd
}
