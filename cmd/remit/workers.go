package main

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) workers() *cobra.Command {
	return &cobra.Command{
		Use:     "workers",
		Short:   "List a cluster's workers and servers",
		Example: "  remit workers",
		Args:    arguments,
		RunE:    c.at(calling(c, service.ListWorkers, nothing, c.Nodes)),
	}
}
