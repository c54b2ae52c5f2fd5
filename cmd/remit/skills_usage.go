package main

import (
	"context"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/skill"
)

func (c *cli) skillsUsage() *cobra.Command {
	var unused bool
	cmd := &cobra.Command{
		Use:     "usage [NAME]",
		Short:   "Show which delegations froze or loaded a skill, and which grants nobody loads",
		Example: "  remit skills usage injection-tracing\n  remit skills usage --unused",
		Args:    arguments,
	}
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		var name, current string
		var unknown error
		if len(args) > 0 {
			name, _ = skill.Canonical(args[0])
			var s *app.Skill
			if s, unknown = library.Lookup(ctx, name); unknown == nil && s.Name != "" {
				name, current = s.Name, s.Revision
			}
		}
		used, err := library.Usage(ctx, name)
		if err != nil {
			return err
		}
		if warnOf(c, used.Uncounted); unknown != nil && len(used.Grants) == 0 {
			return unknown // a skill that has gone from the library may still have a history
		}
		if unused {
			used.Grants = slices.DeleteFunc(used.Grants, func(g audit.GrantUsage) bool { return !g.Granted || g.Loaded > 0 })
		}
		c.printSkillUsage(used, current)
		return nil
	})
	cmd.Flags().BoolVar(&unused, "unused", false, "list only the grants that no delegation has loaded")
	return cmd
}

func (c *cli) printSkillUsage(used *audit.SkillUsage, current string) {
	if c.json {
		c.report(used)
		return
	}
	if len(used.Grants) == 0 {
		c.err.line("There is no such grant.")
		return
	}
	var rows [][]cell
	for _, g := range used.Grants {
		last := cell{plain, moment(g.LastLoaded)}
		if g.Loaded == 0 {
			last = cell{yellow, "never"}
		}
		if !g.Granted {
			last = cell{dim, last.text + " (no longer granted)"}
		}
		rows = append(rows, []cell{{bold, g.Skill}, {plain, g.AgentID}, {plain, strconv.Itoa(g.Frozen)}, {plain, strconv.Itoa(g.Loaded)}, last})
	}
	c.out.table([]string{"SKILL", "AGENT", "FROZEN", "LOADED", "LAST LOADED"}, rows)
	if len(used.Delegations) == 0 {
		return
	}
	rows = nil
	for _, d := range used.Delegations {
		use, revision := cell{dim, "frozen"}, d.Revision[:12]
		if d.Loaded {
			use = cell{green, "loaded"}
		}
		if d.Revision == current {
			revision += " (current)"
		}
		rows = append(rows, []cell{{bold, d.Run[:8]}, {plain, d.Delegation}, {plain, d.AgentID}, {plain, moment(d.Started)}, use, {plain, revision}})
	}
	c.out.line("")
	c.out.table([]string{"RUN", "DELEGATION", "AGENT", "STARTED", "USE", "REVISION"}, rows)
}
