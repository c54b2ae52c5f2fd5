package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsLs() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:     "ls [DIR]",
		Short:   "List the library's skills, nearest first, or just those in a folder",
		Example: "  remit skills ls\n  remit skills ls ./checkout --json\n  remit skills ls --watch",
		Args:    arguments,
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		switch {
		case watch && len(args) > 0:
			return fault.New("usage", "--watch follows the library, and takes no DIR").WithHint("leave out one of the two")
		case watch:
			return c.watchSkills(ctx, at)
		case len(args) > 0:
			return library.Examine(ctx, args[0], func(catalog *library.Catalog) error {
				terminal.WarnOf(c.Screen, catalog.Warnings())
				c.Skills(catalog.Skills(), true)
				return nil
			})
		}
		return c.listSkills(ctx, at)
	})
	cmd.Flags().BoolVar(&watch, "watch", false, "go on, and print a notice of each change; with --json, print only notices, one per line")
	return cmd
}

func (c *cli) listSkills(ctx context.Context, at service.Service) error {
	list, err := service.AllSkills(ctx, at)
	if err != nil {
		return err
	}
	skills := list.Skills
	terminal.WarnOf(c.Screen, list.Warnings)
	c.Skills(skills, false)
	revisions := make([]string, len(skills))
	for i, s := range skills {
		revisions[i] = s.Revision
	}
	c.warnInLibrary(ctx, at, revisions...)
	if root := list.Untrusted; root != "" && !c.JSON {
		c.Err.Line("The project's skills are off until you trust it: remit trust %s", root)
	}
	return nil
}

func (c *cli) watchSkills(ctx context.Context, at service.Service) error {
	return at.WatchLibrary(ctx, func(n library.Notice) error {
		switch {
		case c.JSON:
			c.Document(string(event.Marshal(n)) + "\n")
		case n.Type == library.NoticeListed:
			if err := c.listSkills(ctx, at); err != nil {
				return err
			}
		}
		c.Changed(n)
		return c.Out.Failed
	})
}
