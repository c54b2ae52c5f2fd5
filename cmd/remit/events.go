package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) events() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "events RUN",
		Short:   "Print a run's events in log order",
		Long:    "With --json, each line is an event as it is stored, with its cursor added.",
		Example: "  remit events last --follow\n  remit events last --json | jq 'select(.type == \"tool/call\").data'",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			each := c.EventPrinter(args[0])
			if follow {
				return at.Follow(ctx, args[0], each)
			}
			return at.Events(ctx, args[0], each)
		}),
	}
	cmd.Flags().BoolVar(&follow, "follow", false, "go on with new events until the run stops")
	return cmd
}
