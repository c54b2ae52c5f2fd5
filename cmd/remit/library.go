package main

import (
	"context"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/client"
)

// What the library's verbs share. None opens the log unless it must.

// libraryVerbs are the verbs that manage skills and agents.
func (c *cli) libraryVerbs() []*cobra.Command {
	return []*cobra.Command{c.skills(), c.agents(), c.packs(), c.plugins(), c.trust()}
}

func libraryFamily(cmd *cobra.Command, verbs ...*cobra.Command) *cobra.Command {
	cmd.PersistentFlags().String("workspace", "", "see the library as a run in `DIR` would (default the current folder)")
	return family(cmd, verbs...)
}

// libraryOpener opens the server's library, or else the home's as it is seen from the verb's workspace.
type libraryOpener func() (shelf, error)

// mayUseLibrary is an action that needs a library only for some arguments.
func (c *cli) mayUseLibrary(work func(context.Context, libraryOpener, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return action(func(ctx context.Context, args []string) error {
			return work(ctx, sync.OnceValues(func() (shelf, error) { return c.openLibrary(cmd) }), args)
		})(cmd, args)
	}
}

func (c *cli) openLibrary(cmd *cobra.Command) (shelf, error) {
	workspace, err := c.libraryWorkspace(cmd)
	if err != nil {
		return nil, err
	}
	if c.server.URL == "" {
		library, err := app.OpenLibrary(c.options, workspace)
		return &homeShelf{Library: library, c: c}, err
	}
	server, err := c.namedServer()
	return server.Library(), err
}

func (c *cli) libraryWorkspace(cmd *cobra.Command) (string, error) {
	workspace, _ := cmd.Flags().GetString("workspace") // a verb with no such flag has the default
	if workspace != "" && c.server.URL != "" {
		return "", client.Unsupported("--workspace", "leave it out: a server shows the library as it is seen from its own")
	}
	return workspace, nil
}

// inLibrary is an action with the library open.
func (c *cli) inLibrary(work func(context.Context, shelf, []string) error) func(*cobra.Command, []string) error {
	return c.mayUseLibrary(func(ctx context.Context, open libraryOpener, args []string) error {
		library, err := open()
		if err != nil {
			return err
		}
		return work(ctx, library, args)
	})
}

func warnOf[E error](c *cli, warnings []E) {
	for _, warning := range warnings {
		c.options.Warn(warning)
	}
}

// switches are the verbs "enable" and "disable" for one kind of thing.
func (c *cli) switches(noun, example string, set func(shelf, context.Context, string, bool) (app.LibraryChange, error)) (enable, disable *cobra.Command) {
	verb := func(name, state string) *cobra.Command {
		return &cobra.Command{
			Use:     name + " NAME",
			Short:   "Turn a " + noun + " " + state,
			Example: "  remit " + noun + "s " + name + " " + example,
			Args:    arguments,
			RunE: c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
				change, err := set(library, ctx, args[0], state == "on")
				return c.changed(change, err, "The "+noun+" %s is now "+state+".", "The "+noun+" %s was already "+state+".")
			}),
		}
	}
	return verb("enable", "on"), verb("disable", "off")
}

// remover is the verb "rm", once it has its words.
func (c *cli) remover(cmd *cobra.Command, done string, remove func(shelf, context.Context, string) (app.LibraryChange, error)) *cobra.Command {
	cmd.Use, cmd.Args = "rm NAME", arguments
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		change, err := remove(library, ctx, args[0])
		return c.changed(change, err, done, done)
	})
	return cmd
}

// changed prints a change, in the one format if it did something and else in the other.
func (c *cli) changed(change app.LibraryChange, err error, done, already string) error {
	switch {
	case err != nil:
		return err
	case c.json:
		c.report(change)
	case change.Changed:
		c.out.line(done, change.Name)
	default:
		c.out.line(already, change.Name)
	}
	warnOf(c, change.Warnings)
	return nil
}

func standing(s app.SkillStatus) cell {
	switch s {
	case app.SkillActive:
		return cell{green, string(s)}
	case app.SkillInvalid, app.SkillMissing:
		return cell{red, string(s)}
	}
	return cell{yellow, string(s)}
}

// fact prints a line of a description, unless there is nothing to say.
func (p *printer) fact(label string, values ...string) {
	if text := strings.Join(values, ", "); text != "" {
		p.line("  %s %s", p.paint(dim, "%-12s", label), text)
	}
}

func (c *cli) created(path string, err error, next string) error {
	switch {
	case err != nil:
		return err
	case c.json:
		c.report(map[string]string{"path": path})
	default:
		c.out.line("%s", path)
		c.err.line("%s", next)
	}
	return nil
}
