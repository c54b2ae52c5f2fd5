package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/service"
)

func (c *cli) cancel() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel RUN DELEGATION",
		Short:   "End a delegation's turn and its commands, and let the run go on",
		Example: "  remit cancel last D-002",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			return calling(c, service.Cancel, theDelegation, func(run *audit.Run) { c.Cancelled(run, args[1]) })(ctx, at, args)
		}),
	}
}
