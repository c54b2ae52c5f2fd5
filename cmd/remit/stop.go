package main

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) stop() *cobra.Command {
	return &cobra.Command{
		Use:     "stop RUN",
		Short:   "End every turn and every command of a run",
		Long:    "The run finishes as cancelled, and is sealed. It can still be resumed.",
		Example: "  remit stop last",
		Args:    arguments,
		RunE:    c.onRun(calling(c, service.StopRun, theRun, c.Stopped)),
	}
}
