package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/service"
)

func (c *cli) show() *cobra.Command {
	return &cobra.Command{
		Use:     "show RUN",
		Short:   "Show a run, its delegations and its result",
		Example: "  remit show last",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			return calling(c, service.ShowRun, theRun, func(run *audit.Run) { c.Run(run, at.Folder(run.ID)) })(ctx, at, args)
		}),
	}
}
