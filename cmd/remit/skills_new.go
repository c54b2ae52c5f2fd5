package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsNew() *cobra.Command {
	var description, dir string
	var force bool
	cmd := &cobra.Command{
		Use:     "new NAME",
		Short:   "Start a skill in the home",
		Example: "  remit skills new migration-review --description 'Checks migrations for locks. Use when a schema changes.'",
		Args:    arguments,
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		made, err := service.NewSkill.Call(ctx, at, service.NewSkillRequest{Name: args[0], Description: description, Dir: dir, Force: force})
		if err == nil && dir != "" {
			c.Created(made.Path, fmt.Sprintf("Edit it, and check it with \"remit skills validate %s\". Unless that is in a trusted project, add it with: remit skills install %[1]s", filepath.Dir(made.Path)))
		} else if err == nil {
			c.Created(made.Path, "Edit it, check it with \"remit skills validate\", and grant it with: remit agents grant AGENT "+args[0])
		}
		return err
	})
	cmd.Flags().StringVar(&description, "description", "", "`TEXT` by which a model chooses the skill")
	cmd.Flags().StringVar(&dir, "dir", "", "make it below `DIR`, such as a project's .agents/skills")
	cmd.Flags().BoolVar(&force, "force", false, "take the place of a granted skill of that name; nothing is overwritten")
	return cmd
}
