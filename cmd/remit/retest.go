package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/service"
)

func (c *cli) retest() *cobra.Command {
	var in service.RetestRequest
	var failOn threshold
	cmd := &cobra.Command{
		Use:   "retest RUN [FINDING...]",
		Short: "Check in a new run whether findings have been fixed",
		Long: "Each finding ends as fixed, still open or not checked, and only fresh evidence shows a fix.\n" +
			"The run has the workspace, the model and the rules of the earlier one, as they were last narrowed.",
		Example: "  remit retest last\n  remit retest 3f2a F-001 F-004 --workspace ./shop-fixed",
		Args:    arguments,
		RunE: c.working(resolved(func(ctx context.Context, at service.Service, args []string) error {
			in.Run, in.Findings = args[0], args[1:]
			w, err := service.RetestRun.Call(ctx, at, in)
			if err != nil {
				return err
			}
			run, err := c.gated(ctx, at, w, baseline{}, failOn)
			if run != nil && !c.JSON {
				c.Out.Line("")
				c.Out.Findings(run)
			}
			return err
		})),
	}
	cmd.Flags().StringVar(&in.Agent, "agent", "", "the `ID` of the agent that checks them (default retest)")
	failOn.flag(cmd, never)
	c.sequelFlags(cmd, &in.Sequel)
	return cmd
}

// sequelFlags are those of a new run that follows from an earlier one.
func (c *cli) sequelFlags(cmd *cobra.Command, in *service.Sequel) {
	var file string
	cmd.Flags().StringVarP(&file, "file", "f", "", "take the rules from this engagement `FILE`, in place of the run's")
	cmd.Flags().StringVar(&in.Model, "model", "", "the model, as `PROVIDER/NAME` (default the run's)")
	cmd.Flags().StringVar(&in.Effort, "effort", "", "how much the model reasons, as a `LEVEL`")
	cmd.Flags().StringVar(&in.Workspace, "workspace", "", "the `DIR` that the agents read (default the run's)")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if file != "" {
			if in.File, err = engagement.Load(file); err != nil {
				return verbError{err}
			}
		}
		return run(cmd, args)
	}
	budgetFlag(cmd, &in.Choices)
	c.workFlags(cmd)
	secretFlag(cmd, &in.Secrets)
}
