package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
)

// The verbs that steer a run, whichever process works on it.

func (c *cli) message() *cobra.Command {
	var settings app.Settings
	cmd := &cobra.Command{
		Use:   "message RUN DELEGATION TEXT",
		Short: "Send a delegation a message",
		Long: "A delegation at work reads it before its next step. One that has ended gets a new turn.\n" +
			"If no process is working on the run, this resumes it.",
		Example: "  remit message last D-002 \"Leave the admin pages out\"",
		Args:    arguments,
		RunE: c.working(resolved(func(ctx context.Context, at place, args []string) error {
			job, ids, err := at.send(ctx, app.Resumption{Run: args[0], Delegation: args[1], Message: args[2], Settings: settings})
			if err != nil {
				return err
			}
			if job == nil {
				run, err := at.Run(ctx, args[0])
				if err == nil && c.json {
					c.report(run)
				} else if err == nil {
					c.out.line("%s has the message. Wait for its answer with: remit await %.8s %[1]s", ids[0], run.ID)
				}
				return err
			}
			run, err := at.carryOut(ctx, job)
			if err != nil {
				return err
			}
			return c.conclude(run, ids[0])
		})),
	}
	c.workFlags(cmd, &settings)
	secretFlag(cmd, &settings)
	return cmd
}

func (c *cli) await() *cobra.Command {
	return &cobra.Command{
		Use:     "await RUN [DELEGATION]",
		Short:   "Wait for a run or a delegation, and print its result",
		Example: "  remit await last D-002",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			run, err := at.Await(ctx, args[0], args[1:], nil)
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return c.conclude(run, "")
			}
			d, err := run.Delegation(args[1])
			if err != nil {
				return err
			}
			return c.conclude(run, d.ID)
		}),
	}
}

func (c *cli) cancel() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel RUN DELEGATION",
		Short:   "End a delegation's turn and its commands, and let the run go on",
		Example: "  remit cancel last D-002",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			run, err := at.Cancel(ctx, args[0], args[1], "")
			if err != nil {
				return err
			}
			d, err := run.Delegation(args[1])
			switch {
			case err != nil:
			case c.json:
				c.report(run)
			case d.Status == audit.Interrupted:
				c.out.line("%s is interrupted, and will be cancelled when the run is resumed.", d.ID)
			default:
				c.out.line("%s %s", d.ID, c.out.status(d.Status))
			}
			return err
		}),
	}
}

func (c *cli) stop() *cobra.Command {
	return &cobra.Command{
		Use:     "stop RUN",
		Short:   "End every turn and every command of a run",
		Long:    "The run comes to rest as cancelled, and is sealed. It can still be resumed.",
		Example: "  remit stop last",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			run, err := at.Stop(ctx, args[0], "")
			if err == nil && c.json {
				c.report(run)
			} else if err == nil {
				c.out.line("run %.8s %s", run.ID, c.out.status(run.Status))
			}
			return err
		}),
	}
}
