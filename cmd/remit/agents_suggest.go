package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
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
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		hits, err := service.SuggestSkills.Call(ctx, at, service.SuggestRequest{AgentRef: service.AgentRef{Agent: args[0]}, Ranking: service.Ranking{Limit: limit}})
		if err == nil {
			c.ranked(at, limit, hits, "No other active skill fits the agent's description and prompt.")
		}
		return err
	})
	return cmd
}
