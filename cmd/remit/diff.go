package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
)

func (c *cli) diff() *cobra.Command {
	return &cobra.Command{
		Use:     "diff RUN DELEGATION",
		Short:   "Show how today's library differs from a delegation's snapshot",
		Example: "  remit diff last D-001",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			drift, err := at.Drift(ctx, args[0], args[1])
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(drift)
			case !drift.Drifted:
				c.out.line("No drift: today's library would freeze the same snapshot for %s, with %s.", drift.Delegation, count(len(drift.Skills), "skill"))
			default:
				c.printDrift(drift)
			}
			return nil
		}),
	}
}

func (c *cli) printDrift(drift *app.Drift) {
	p := c.out
	if drift.AgentGone != "" {
		p.line("%s %s", p.paint(bold, "agent %s:", drift.Agent), drift.AgentGone)
	}
	for _, f := range drift.Profile {
		p.line("%s its %s has changed", p.paint(bold, "agent %s:", drift.Agent), f.Path)
		c.printDiff(f.Diff)
	}
	unchanged := 0
	for _, s := range drift.Skills {
		var facts []string
		switch s.Change {
		case "changed":
			facts = append(facts, "changed, from revision "+s.Frozen[:12]+" to "+s.Current[:12])
		case "removed":
			facts = append(facts, "removed from the library, or no longer usable")
		case "added":
			facts = append(facts, "added to the grant")
		}
		if s.Ungranted {
			facts = append(facts, "no longer granted")
		}
		if len(facts) == 0 {
			unchanged++
			continue
		}
		p.line("%s %s", p.paint(bold, "skill %s:", s.Name), strings.Join(facts, "; "))
		if s.Reason != "" {
			p.line("  %s", p.paint(dim, "%s", s.Reason))
		}
		for _, f := range s.Files {
			p.line("  %s %s", string(f.Change), f.Path)
			c.printDiff(f.Diff)
		}
	}
	p.line("%s unchanged. %s keeps its snapshot.", count(unchanged, "skill"), drift.Delegation)
}

func (c *cli) printDiff(text string) {
	for line := range strings.Lines(text) {
		s := map[byte]style{'+': green, '-': red, '@': cyan}[line[0]]
		c.out.line("    %s", c.out.paint(s, "%s", strings.TrimRight(line, "\r\n")))
	}
}
