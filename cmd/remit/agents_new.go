package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
)

func (c *cli) agentsNew() *cobra.Command {
	var description, extends string
	cmd := &cobra.Command{
		Use:     "new AGENT",
		Short:   "Start an agent in the home",
		Example: "  remit agents new schema --extends code-review --description 'Reviews database changes.'",
		Args:    arguments,
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		if strings.TrimSpace(description+extends) == "" {
			return fault.New("usage", "the agent needs a description, by which the root chooses it").WithHint("pass --description, --extends or both")
		}
		made, err := service.NewAgent.Call(ctx, at, service.NewAgentRequest{ID: args[0], Description: description, Extends: extends})
		if err == nil {
			c.Created(made.Path, "Give it a prompt there, and find it skills with: remit agents suggest "+args[0])
		}
		return err
	})
	cmd.Flags().StringVar(&description, "description", "", "`TEXT` by which the root chooses the agent")
	cmd.Flags().StringVar(&extends, "extends", "", "the `AGENT` to start from")
	return cmd
}
