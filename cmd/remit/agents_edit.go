package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/service"
)

func (c *cli) agentsEdit() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "edit AGENT",
		Short:   "Change an agent's description, prompt, model or effort",
		Long:    "Change keys of an agent's own file, and keep the rest. An empty value removes the key.\nA built-in agent gets a file in the home that extends it.",
		Example: "  remit agents edit web --effort high --names-only\n  remit agents edit web --model ''",
		Args:    arguments,
	}
	flags := cmd.Flags()
	description := flags.String("description", "", "`TEXT` by which the root chooses the agent")
	prompt := flags.String("prompt", "", "`TEXT` that follows the prompt of all workers")
	spec := flags.String("model", "", "its own model, as `PROVIDER/NAME`")
	effort := flags.String("effort", "", "how much it reasons, as a `LEVEL` of "+strings.Join(model.Efforts, ", "))
	namesOnly := flags.Bool("names-only", false, "list its skills without their descriptions; undo it with --names-only=false")
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		edit := library.AgentEdit{
			Description: ifGiven(cmd, "description", description), Prompt: ifGiven(cmd, "prompt", prompt),
			Model: ifGiven(cmd, "model", spec), Effort: ifGiven(cmd, "effort", effort), NamesOnly: ifGiven(cmd, "names-only", namesOnly),
		}
		if edit == (library.AgentEdit{}) {
			return fault.New("usage", "nothing is to be changed").WithHint("pass --description, --prompt, --model, --effort or --names-only")
		}
		ref := service.AgentRef{Agent: args[0]}
		agent, err := service.ShowAgent.Call(ctx, at, ref)
		if err != nil {
			return err
		}
		edit.Digest = agent.Digest
		if agent, err = service.EditAgent.Call(ctx, at, service.EditAgentRequest{AgentRef: ref, AgentEdit: edit}); err == nil {
			terminal.Show(c.Screen, agent, c.Agent)
		}
		return err
	})
	return cmd
}

func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

func (c *cli) agentsRm() *cobra.Command {
	cmd := c.remover(&cobra.Command{
		Short:   "Delete an agent's own file",
		Long:    "Delete an agent's own file. If that extended or replaced a built-in agent, the built-in one is used again.",
		Example: "  remit agents rm schema",
	}, "Removed %s.", service.RemoveAgent)
	cmd.Use = "rm AGENT"
	return cmd
}
