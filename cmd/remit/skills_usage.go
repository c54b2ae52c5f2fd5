package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsUsage() *cobra.Command {
	var unused bool
	cmd := &cobra.Command{
		Use:     "usage [NAME]",
		Short:   "Show which delegations froze or loaded a skill, and which grants nobody loads",
		Example: "  remit skills usage injection-tracing\n  remit skills usage --unused",
		Args:    arguments,
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		var current string
		var unknown error
		verb, named := service.LibraryUsage, service.SkillRef{Skill: cmp.Or(args...)}
		if len(args) > 0 {
			var s library.Detail
			if s, unknown = service.ShowSkill.Call(ctx, at, named); unknown == nil {
				current = s.Revision
			}
			verb = service.SkillUsage
		}
		used, err := verb.Call(ctx, at, named)
		if err != nil {
			return err
		}
		if terminal.WarnOf(c.Screen, used.Uncounted); unknown != nil && len(used.Grants) == 0 {
			return unknown // a skill that has gone from the library may still have a history
		}
		if unused {
			used.Grants = slices.DeleteFunc(used.Grants, func(g audit.GrantUsage) bool { return !g.Granted || g.Loaded > 0 })
		}
		c.SkillUsage(used, current)
		return nil
	})
	cmd.Flags().BoolVar(&unused, "unused", false, "list only the grants that no delegation has loaded")
	return cmd
}
