package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsShow() *cobra.Command {
	return &cobra.Command{
		Use:     "show NAME",
		Short:   "Show a skill, by its name or its id",
		Long:    "Show a skill, by its name or its id. Of an untrusted project's skill, only the metadata is shown.",
		Example: "  remit skills show injection-tracing",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, args []string) error {
			detail, err := service.ShowSkill.Call(ctx, at, service.SkillRef{Skill: args[0]})
			if err != nil {
				return err
			}
			terminal.Show(c.Screen, detail, c.Skill)
			c.warnInLibrary(ctx, at, detail.Revision)
			return nil
		}),
	}
}
