package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
)

func (c *cli) workers() *cobra.Command {
	return &cobra.Command{
		Use:     "workers",
		Short:   "List a cluster's workers and servers",
		Example: "  remit workers",
		Args:    arguments,
		RunE: c.inPlace(func(ctx context.Context, at place, _ []string) error {
			all, err := at.Nodes(ctx)
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(all)
			case !all.Clustered:
				c.err.line("This home is no part of a cluster: each run has workers of its own. See: remit serve --help")
			default:
				c.printNodes(all)
			}
			return nil
		}),
	}
}

func (c *cli) printNodes(all app.Nodes) {
	for _, warning := range all.Warnings {
		c.options.Warn(warning)
	}
	if len(all.Nodes) == 0 {
		c.err.line("No server and no worker is running.")
		return
	}
	rows := make([][]cell, len(all.Nodes))
	for i, n := range all.Nodes {
		load := cell{green, fmt.Sprintf("%d of %d", n.Busy, n.Slots)}
		if n.Draining {
			load = cell{yellow, load.text + ", draining"}
		} else if n.Slots == 0 {
			load = cell{dim, "-"}
		}
		rows[i] = []cell{
			{bold, n.Name}, {plain, n.Role}, load, {plain, cmp.Or(strings.Join(n.Labels, ","), "-")},
			{plain, cmp.Or(n.Sandbox, "-")}, {plain, moment(n.Started)}, {dim, strings.Join(n.Can, " ")},
		}
	}
	c.out.table([]string{"NAME", "ROLE", "BUSY", "LABELS", "SANDBOX", "SINCE", "CAN"}, rows)
}
