package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (c *cli) agentsSuggest() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "suggest AGENT",
		Short:   "Suggest skills that fit an agent and that it is not granted",
		Example: "  remit agents suggest web",
		Args:    arguments,
	}
	var limit int
	limitFlag(cmd, &limit)
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		hits, err := library.Suggest(ctx, args[0], limit)
		if err == nil {
			c.printHits(hits, "No other active skill fits the agent's description and prompt.")
		}
		return err
	})
	return cmd
}
