package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
)

func (c *cli) skillsNew() *cobra.Command {
	var description, dir string
	cmd := &cobra.Command{
		Use:     "new NAME",
		Short:   "Start a skill in the home",
		Example: "  remit skills new migration-review --description 'Checks migrations for locks. Use when a schema changes.'",
		Args:    arguments,
	}
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		path, err := library.NewSkill(ctx, args[0], description, dir)
		if dir != "" {
			return c.created(path, err, fmt.Sprintf("Edit it, and check it with \"remit skills validate %s\". Unless that is in a trusted project, add it with: remit skills install %[1]s", filepath.Dir(path)))
		}
		return c.created(path, err, "Edit it, check it with \"remit skills validate\", and grant it with: remit agents grant AGENT "+args[0])
	})
	cmd.Flags().StringVar(&description, "description", "", "`TEXT` by which a model chooses the skill")
	cmd.Flags().StringVar(&dir, "dir", "", "make it below `DIR`, such as a project's .agents/skills")
	return cmd
}
