package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

// What the library's verbs share. None opens the log unless it must.

// libraryVerbs are the verbs that manage skills and agents.
func (c *cli) libraryVerbs() []*cobra.Command {
	return []*cobra.Command{c.skills(), c.agents(), c.packs(), c.plugins(), c.integrations(), c.trust()}
}

func (c *cli) libraryFamily(cmd *cobra.Command, verbs ...*cobra.Command) *cobra.Command {
	cmd.PersistentFlags().StringVar(&c.home.Workspace, "workspace", "", "see the library as a run in `DIR` would (default the current folder)")
	return family(cmd, verbs...)
}

// switches are the verbs "enable" and "disable" for one kind of thing.
func (c *cli) switches(noun, example string, on, off service.Switch, inProject *bool) (enable, disable *cobra.Command) {
	verb := func(name, state string, set service.Switch) *cobra.Command {
		return &cobra.Command{
			Use:     name + " NAME",
			Short:   "Turn a " + noun + " " + state,
			Example: "  remit " + noun + "s " + name + " " + example,
			Args:    arguments,
			RunE: c.at(changing(c, set, func(args []string) service.Named { return service.Named{Name: args[0], InProject: *inProject} },
				"The "+noun+" %s is now "+state+".", "The "+noun+" %s was already "+state+".")),
		}
	}
	return verb("enable", "on", on), verb("disable", "off", off)
}

// remover is the verb "rm", once it has its words.
func (c *cli) remover(cmd *cobra.Command, done string, remove service.Switch) *cobra.Command {
	cmd.Use, cmd.Args = "rm NAME", arguments
	cmd.RunE = c.at(changing(c, remove, func(args []string) service.Named { return service.Named{Name: args[0]} }, done, done))
	return cmd
}

// changing prints a change, in the one format if it did something and else in the other.
func changing[In any](c *cli, verb service.Verb[In, library.Change], request func(args []string) In, done, already string) work {
	return func(ctx context.Context, at service.Service, args []string) error {
		change, err := verb.Call(ctx, at, request(args))
		if err == nil {
			terminal.Show(c.Screen, change, func(library.Change) {
				c.Out.Line(map[bool]string{true: done, false: already}[change.Changed], change.Name)
			})
			terminal.WarnOf(c.Screen, change.Warnings)
		}
		return err
	}
}
