package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
)

func (c *cli) resume() *cobra.Command {
	var r app.Resumption
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "resume RUN [DELEGATION]",
		Short: "Go on with an interrupted run, or give a delegation a new turn",
		Long: "A delegation keeps its original snapshot, whatever has become of the library.\n" +
			"A command that was under way is never run again: the model is told that its outcome is unknown.",
		Example: "  remit resume last --dry-run\n  remit resume last\n  remit resume 3f2a D-002 --message \"Check the refresh tokens too\"",
		Args:    arguments,
		RunE: c.working(resolved(func(ctx context.Context, at place, args []string) error {
			if r.Run = args[0]; len(args) > 1 {
				r.Delegation = args[1]
			}
			if dryRun {
				return c.dryRun(ctx, at, r)
			}
			job, plan, err := at.resume(ctx, r)
			if err != nil {
				return err
			}
			if plan != nil {
				c.printPlan(c.err, plan)
			}
			if job == nil {
				run, err := at.Run(ctx, r.Run)
				if err != nil {
					return err
				}
				return c.conclude(run, "")
			}
			run, err := at.carryOut(ctx, job)
			if err != nil {
				return err
			}
			if plan != nil {
				r.Delegation = plan.Delegation
			} else if d, err := run.Delegation(r.Delegation); err == nil {
				r.Delegation = d.ID
			}
			return c.conclude(run, r.Delegation)
		})),
	}
	cmd.Flags().StringVar(&r.Message, "message", "", "the `TEXT` of a new turn, for DELEGATION or else for the root")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would happen, and which calls have an unknown outcome")
	cmd.Flags().StringVar(&r.Model, "model", "", "go on with this `PROVIDER/NAME`, for DELEGATION or else for the run")
	cmd.Flags().StringVar(&r.Effort, "effort", "", "go on at this `LEVEL` of reasoning")
	cmd.Flags().StringVar(&r.Workspace, "workspace", "", "the `DIR` that the agents read (default the run's own)")
	budgetFlag(cmd, &r.Settings)
	c.resumeFlags(cmd, &r.Settings)
	secretFlag(cmd, &r.Settings)
	return cmd
}

func (c *cli) dryRun(ctx context.Context, at place, r app.Resumption) error {
	plan, err := at.Plan(ctx, r)
	switch {
	case err != nil:
		return err
	case c.json:
		c.report(plan)
	default:
		c.printPlan(c.out, plan)
		if len(plan.Secrets) > 0 {
			c.out.line("It needs its secrets again: --secret %s", strings.Join(plan.Secrets, " --secret "))
		}
		c.err.line("This was a dry run: nothing was changed.")
	}
	return nil
}

var actions = map[string]string{
	"start": "starts", "continue": "goes on with its turn", "retry": "tries its last turn again",
	"new-turn": "gets a new turn", "record": "has ended, which only needs recording",
}

func (c *cli) printPlan(p *printer, plan *app.Plan) {
	if len(plan.Steps) == 0 {
		p.line("Run %.8s has completed, and has nothing left to do. --message gives it, or one of its delegations, a new turn.", plan.Run)
	}
	for _, step := range plan.Steps {
		label := brief(step.Delegation+" "+step.Agent, 40)
		p.line("%s  %s", p.paint(bold, "%s", label), cmp.Or(actions[string(step.Action)], string(step.Action)))
		for _, call := range step.Unknown {
			p.line("  %s %s", p.paint(yellow, "outcome unknown, not run again (tool_outcome_unknown):"), describeCall(call.Name, call.Arguments))
		}
		for _, call := range step.Held {
			p.line("  %s %s", p.paint(dim, "held for approval:"), describeCall(call.Name, call.Arguments))
		}
		for _, call := range step.NotStarted {
			p.line("  %s %s", p.paint(dim, "not started, runs only if it has no effects:"), describeCall(call.Name, call.Arguments))
		}
	}
}
