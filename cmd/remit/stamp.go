package main

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/service"
)

func (c *cli) stamp() *cobra.Command {
	return &cobra.Command{
		Use:     "stamp RUN",
		Short:   "Add the time stamp that a run's last seal did not get",
		Long:    "The authority is time_stamps.url in config.yaml. It is sent one hash.",
		Example: "  remit stamp last",
		Args:    arguments,
		RunE:    c.onRun(calling(c, service.StampRun, theRun, func(v *audit.Verification) { c.Verification(v, "the run's key") })),
	}
}
