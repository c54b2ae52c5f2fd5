package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
)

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
			case damaged(run):
				c.out.line("%s has been told to end.", d.ID)
			case d.Status == audit.Interrupted:
				c.out.line("%s is interrupted, and will be cancelled when the run is resumed.", d.ID)
			default:
				c.out.line("%s %s", d.ID, c.out.status(d.Status))
			}
			return err
		}),
	}
}
