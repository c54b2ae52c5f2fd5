package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) resume() *cobra.Command {
	var r service.ResumeRequest
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "resume RUN [DELEGATION]",
		Short: "Go on with an interrupted run, or give a delegation a new turn",
		Long: "A delegation keeps its original snapshot, whatever has become of the library.\n" +
			"A command that was under way is never run again: the model is told that its outcome is unknown.",
		Example: "  remit resume last --dry-run\n  remit resume last\n  remit resume 3f2a D-002 --message \"Check the refresh tokens too\"",
		Args:    arguments,
		RunE: c.working(resolved(func(ctx context.Context, at service.Service, args []string) error {
			if r.Run, r.Delegation = args[0], cmp.Or(args[1:]...); dryRun {
				plan := service.PlanRequest{RunRef: theRun(args), Delegation: r.Delegation, Message: r.Message, Choices: r.Choices}
				return calling(c, service.PlanResume, func([]string) service.PlanRequest { return plan }, c.DryRun)(ctx, at, args)
			}
			w, err := service.ResumeRun.Call(ctx, at, r)
			if err != nil {
				return err
			}
			if w.Plan != nil {
				c.Plan(c.Err, w.Plan)
				r.Delegation = w.Plan.Delegation
			}
			if w.Opened == 0 && !w.Status.Live() {
				return c.conclude(w.Run, "")
			}
			_, err = c.finish(ctx, at, w, r.Delegation)
			return err
		})),
	}
	cmd.Flags().StringVar(&r.Message, "message", "", "the `TEXT` of a new turn, for DELEGATION or else for the root")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would happen, and which calls have an unknown outcome")
	cmd.Flags().StringVar(&r.Model, "model", "", "go on with this `PROVIDER/NAME`, for DELEGATION or else for the run")
	cmd.Flags().StringVar(&r.Effort, "effort", "", "go on at this `LEVEL` of reasoning")
	cmd.Flags().StringVar(&r.Workspace, "workspace", "", "the `DIR` that the agents read (default the run's own)")
	cmd.Flags().BoolVar(&r.Force, "force", false, "go on with a run that was imported or restored unfinished")
	cmd.Flags().StringArrayVar(&r.Allow, "allow", nil, "let an imported run use this home's MCP server or integration `NAME`")
	budgetFlag(cmd, &r.Choices)
	c.resumeFlags(cmd)
	secretFlag(cmd, &r.Secrets)
	return cmd
}
