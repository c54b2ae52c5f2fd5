package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/skill"
)

func (c *cli) skillsLs() *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:     "ls [DIR]",
		Short:   "List the library's skills, nearest first, or just those in a folder",
		Example: "  remit skills ls\n  remit skills ls ./checkout --json\n  remit skills ls --watch",
		Args:    arguments,
	}
	cmd.RunE = c.mayUseLibrary(func(ctx context.Context, open libraryOpener, args []string) error {
		switch {
		case watch && len(args) > 0:
			return fault.New("usage", "--watch follows the library, and takes no DIR").WithHint("leave out one of the two")
		case watch:
			return c.watchSkills(ctx, open)
		case len(args) > 0:
			return app.ExamineSkills(ctx, args[0], func(catalog *app.Catalog) error {
				warnOf(c, catalog.Warnings())
				c.printSkills(catalog.Skills(), true)
				return nil
			})
		}
		library, err := open()
		if err != nil {
			return err
		}
		return c.listSkills(ctx, library)
	})
	cmd.Flags().BoolVar(&watch, "watch", false, "go on, and print a notice of each change; with --json, print only notices, one per line")
	return cmd
}

func (c *cli) listSkills(ctx context.Context, library shelf) error {
	skills, err := library.Skills(ctx)
	if err != nil {
		return err
	}
	c.printSkills(skills, false)
	revisions := make([]string, len(skills))
	for i, s := range skills {
		revisions[i] = s.Revision
	}
	c.warnInLibrary(ctx, revisions...)
	if root := library.Untrusted(); root != "" && !c.json {
		c.err.line("The project's skills are off until you trust it: remit trust %s", root)
	}
	return nil
}

func (c *cli) printSkills(skills []*app.Skill, byPath bool) {
	if c.json {
		c.report(map[string]any{"skills": skills})
		return
	}
	if len(skills) == 0 {
		c.err.line("No SKILL.md is there.")
		return
	}
	header := []string{"NAME", "STATUS", "SOURCE", "DESCRIPTION"}
	if byPath {
		header[2] = "PATH"
	}
	rows := make([][]cell, len(skills))
	var problems []error
	for i, s := range skills {
		rows[i] = []cell{{bold, cmp.Or(s.Name, "?")}, standing(s.Status), {plain, cmp.Or(s.Source, s.Path)}, {plain, brief(s.Description, 60)}}
		for _, d := range s.Diagnostics {
			if d.Severity == skill.SeverityError {
				problems = append(problems, fault.New(d.Code, "%s: %s", strings.TrimSpace(s.Where()+" "+s.ID), d.Message))
			}
		}
	}
	c.out.table(header, rows)
	warnOf(c, problems)
}

func (c *cli) watchSkills(ctx context.Context, open libraryOpener) error {
	library, err := open()
	if err != nil {
		return err
	}
	return library.Watch(ctx, func(n app.LibraryNotice) error {
		switch {
		case c.json:
			c.out.write(string(event.Marshal(n))+"\n", nil)
			c.reported = true
		case n.Type == app.NoticeListed:
			if err := c.listSkills(ctx, library); err != nil {
				return err
			}
		case n.Type == app.NoticeChanged:
			c.out.line("%s %s", c.out.paint(bold, "%s", n.Type), strings.Join(noticeFacts(n), "; "))
		}
		if n.Error != nil {
			c.err.problem(yellow, "warning: the last good catalog is kept", n.Error)
		}
		return c.out.failed
	})
}

func noticeFacts(n app.LibraryNotice) (facts []string) {
	if n.Forced {
		facts = append(facts, "reloaded")
	}
	for _, part := range []struct {
		label string
		names []string
	}{{"added", n.Added}, {"changed", n.Changed}, {"removed", n.Removed}, {"agents", n.Agents}} {
		if len(part.names) > 0 {
			facts = append(facts, part.label+": "+brief(strings.Join(part.names, ", "), 200))
		}
	}
	return append(facts, count(n.Skills, "skill")+" active")
}
