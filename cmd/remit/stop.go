package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
)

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
			} else if err == nil && damaged(run) {
				c.out.line("run %.8s is stopped, and its record is damaged", run.ID)
			} else if err == nil {
				c.out.line("run %.8s %s", run.ID, c.out.status(run.Status))
			}
			return err
		}),
	}
}

func damaged(run *audit.Run) bool { return run.Error != nil && run.Error.Code == "log_corrupt" }
