package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
)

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
	c.resumeFlags(cmd, &settings)
	secretFlag(cmd, &settings)
	return cmd
}
