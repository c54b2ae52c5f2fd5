package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/app"
)

func (c *cli) skillsReload() *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Read every skill anew, and make every watcher do so",
		Long: "Changes are found without this. It is for a file system whose times cannot be relied on.\n" +
			"Delegations that have begun keep their snapshots.",
		Example: "  remit skills reload",
		Args:    operands,
		RunE: c.inLibrary(func(ctx context.Context, library shelf, _ []string) error {
			notice, err := library.Reload(ctx)
			if err != nil {
				return err
			}
			if c.json {
				c.report(notice)
			} else {
				c.out.line("Reloaded: %s active.", count(notice.Skills, "skill"))
			}
			return nil
		}),
	}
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
