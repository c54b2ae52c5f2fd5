package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

func (c *cli) agentsGrant() *cobra.Command {
	return c.grantEditor(&cobra.Command{
		Use:     "grant AGENT [SKILL...]",
		Short:   "Give an agent skills, or a whole pack",
		Long:    "Give an agent skills, or a whole pack. Only later delegations get them.\nA built-in agent gets a file in the home that extends it.",
		Example: "  remit agents grant web migration-review\n  remit agents grant web --pack team",
	}, "Granted", "to", shelf.Grant)
}

func (c *cli) agentsRevoke() *cobra.Command {
	return c.grantEditor(&cobra.Command{
		Use:     "revoke AGENT [SKILL...]",
		Short:   "Take skills or a pack from an agent, even inherited ones",
		Long:    "Take skills or a pack from an agent, even inherited ones. Delegations that have begun keep their snapshots.",
		Example: "  remit agents revoke web browser-boundary-checks",
	}, "Revoked", "from", shelf.Revoke)
}

func (c *cli) grantEditor(cmd *cobra.Command, done, preposition string, edit func(shelf, context.Context, string, []app.GrantRef) (app.GrantChange, error)) *cobra.Command {
	packs := cmd.Flags().StringSlice("pack", nil, "every skill of the pack `NAME`, whichever version is installed; may be repeated")
	cmd.Args = arguments
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		var refs []app.GrantRef
		for _, name := range *packs {
			refs = append(refs, app.GrantRef{Name: name, Pack: true})
		}
		for _, name := range args[1:] {
			refs = append(refs, app.GrantRef{Name: name})
		}
		if len(refs) == 0 {
			return fault.New("usage", "name a SKILL, or a pack with --pack").WithHint(`"remit agents show %s" lists what it has, and "remit agents suggest %[1]s" what might fit`, args[0])
		}
		change, err := edit(library, ctx, args[0], refs)
		switch {
		case err != nil:
			return err
		case c.json:
			c.report(change)
			return nil
		case len(change.Changed) > 0:
			c.out.line("%s %s %s %s, in %s. It now has %s.", done, strings.Join(change.Changed, ", "), preposition, change.Agent, change.File, count(len(change.Skills), "skill"))
		}
		if len(change.Unchanged) > 0 {
			c.out.line("%s already has %s.", change.Agent, strings.Join(change.Unchanged, ", "))
		}
		return nil
	})
	return cmd
}
