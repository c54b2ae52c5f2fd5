package main

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) diff() *cobra.Command {
	return &cobra.Command{
		Use:     "diff RUN DELEGATION",
		Short:   "Show how today's library differs from a delegation's snapshot",
		Example: "  remit diff last D-001",
		Args:    arguments,
		RunE:    c.onRun(calling(c, service.DiffDelegation, theDelegation, c.Drift)),
	}
}
