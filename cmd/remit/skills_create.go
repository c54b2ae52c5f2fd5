package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsCreate() *cobra.Command {
	var in service.CreateSkillRequest
	cmd := &cobra.Command{
		Use:     "create TEXT",
		Short:   "Have a model write a skill, for you to install",
		Long:    "Start a run that writes the skill which TEXT describes. It can read the workspace, and installs nothing.",
		Example: "  remit skills create 'Release checks, from docs/releasing.md' --model anthropic/MODEL",
		Args:    arguments,
		RunE: c.working(func(ctx context.Context, at service.Service, args []string) error {
			in.Objective, in.Workspace = args[0], c.home.Workspace
			w, err := service.CreateSkill.Call(ctx, at, in)
			if err != nil {
				return err
			}
			run, err := c.finish(ctx, at, w, "")
			if err == nil && !c.JSON {
				c.Err.Line("To install what it wrote: remit skills install . --from %.8s/D-001", run.ID)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&in.Model, "model", "", "the model, as `PROVIDER/NAME` (default $REMIT_MODEL)")
	c.workFlags(cmd)
	return cmd
}
