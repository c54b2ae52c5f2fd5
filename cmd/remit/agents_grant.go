package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

func (c *cli) agentsGrant() *cobra.Command {
	return c.grantEditor(&cobra.Command{
		Use:     "grant AGENT [SKILL...]",
		Short:   "Give an agent skills, or a whole pack",
		Long:    "Give an agent skills, or a whole pack. Only later delegations get them.\nA built-in agent gets a file in the home that extends it.",
		Example: "  remit agents grant web migration-review\n  remit agents grant web --pack team",
	}, "Granted", "to", service.GrantSkills)
}

func (c *cli) agentsRevoke() *cobra.Command {
	return c.grantEditor(&cobra.Command{
		Use:     "revoke AGENT [SKILL...]",
		Short:   "Take skills or a pack from an agent, even inherited ones",
		Long:    "Take skills or a pack from an agent, even inherited ones. Delegations that have begun keep their snapshots.",
		Example: "  remit agents revoke web browser-boundary-checks",
	}, "Revoked", "from", service.RevokeSkills)
}

func (c *cli) grantEditor(cmd *cobra.Command, done, preposition string, edit service.Verb[service.GrantRequest, library.GrantChange]) *cobra.Command {
	packs := cmd.Flags().StringSlice("pack", nil, "every skill of the pack `NAME`, whichever version is installed; may be repeated")
	cmd.Args = arguments
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		if len(*packs)+len(args[1:]) == 0 {
			return fault.New("usage", "name a SKILL, or a pack with --pack").WithHint(`"remit agents show %s" lists what it has, and "remit agents suggest %[1]s" what might fit`, args[0])
		}
		change, err := edit.Call(ctx, at, service.GrantRequest{AgentRef: service.AgentRef{Agent: args[0]}, Skills: args[1:], Packs: *packs})
		switch {
		case err != nil:
			return err
		case c.JSON:
			c.Report(change)
			return nil
		case len(change.Changed) > 0:
			c.Out.Line("%s %s %s %s, in %s. It now has %s.", done, strings.Join(change.Changed, ", "), preposition, change.Agent, change.File, format.Count(len(change.Skills), "skill"))
		}
		if len(change.Unchanged) > 0 {
			c.Out.Line("%s already has %s.", change.Agent, strings.Join(change.Unchanged, ", "))
		}
		return nil
	})
	return cmd
}
