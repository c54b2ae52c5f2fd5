package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) agents() *cobra.Command {
	return c.libraryFamily(&cobra.Command{
		Use:     "agents",
		Short:   "List agents, and change what they are granted",
		Example: "  remit agents show web\n  remit agents grant web migration-review",
	}, c.agentsLs(), c.agentsShow(), c.agentsNew(), c.agentsEdit(), c.agentsRm(), c.agentsSuggest(), c.agentsGrant(), c.agentsRevoke())
}

func (c *cli) agentsLs() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Short:   "List the agents, and say which could not be given work",
		Example: "  remit agents ls --json",
		Args:    arguments,
		RunE:    c.at(calling(c, service.ListAgents, nothing, c.Agents)),
	}
}

func (c *cli) agentsShow() *cobra.Command {
	return &cobra.Command{
		Use:     "show AGENT",
		Short:   "Show an agent with all that it inherits",
		Long:    "Show an agent with all that it inherits. It fails if a delegation to the agent would be refused.",
		Example: "  remit agents show web",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, args []string) error {
			agent, err := service.ShowAgent.Call(ctx, at, service.AgentRef{Agent: args[0]})
			if err != nil {
				return err
			}
			terminal.Show(c.Screen, agent, c.Agent)
			revisions := make([]string, len(agent.Grants))
			for i, g := range agent.Grants {
				revisions[i] = g.Revision
			}
			c.warnInLibrary(ctx, at, revisions...)
			if agent.Error != nil {
				return agent.Error
			}
			return nil
		}),
	}
}
