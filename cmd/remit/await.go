package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) await() *cobra.Command {
	return &cobra.Command{
		Use:     "await RUN [DELEGATION]",
		Short:   "Wait for a run or a delegation, and print its result",
		Example: "  remit await last D-002",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			run, err := at.Await(ctx, args[0], args[1:])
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
