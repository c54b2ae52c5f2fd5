package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsInstall() *cobra.Command {
	var in service.InstallRequest
	cmd := &cobra.Command{
		Use:   "install PATH",
		Short: "Scan a skill and copy it into the home",
		Long: "PATH is a skill's folder, or a .skill, .zip or .tar.gz file of one. With --from, it is a path in\n" +
			"that delegation's output. A critical finding blocks the install.",
		Example: "  remit skills install ./migration-review.skill\n  remit skills install migration-review --from last/D-001",
		Args:    arguments,
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) (err error) {
		if in.Path = args[0]; cmd.Flags().Changed("from") {
			if err := c.fromOutput(ctx, at, &in); err != nil {
				return err
			}
		}
		installed, err := service.InstallSkill.Call(ctx, at, in)
		if err == nil {
			c.Installed(installed)
		}
		return err
	})
	cmd.Flags().StringVar(&in.From, "from", "", "take PATH from the output of `RUN/DELEGATION`")
	cmd.Flags().BoolVar(&in.Force, "force", false, "replace the home's skill of that name, or take the place of a granted one")
	cmd.Flags().BoolVar(&in.Opinion, "opinion", false, "first send a redacted copy to a model, and refuse the skill if that judges it harmful")
	cmd.Flags().StringVar(&in.Model, "model", "", "the model for --opinion, as `PROVIDER/NAME` (default $REMIT_MODEL)")
	waiveFlag(cmd, &in.Waive)
	return cmd
}

func waiveFlag(cmd *cobra.Command, revisions *[]string) {
	cmd.Flags().StringSliceVar(revisions, "waive", nil, "accept the critical findings of the skill with this `REVISION`, and of no other; may be repeated")
}

// fromOutput makes the request's path one in a delegation's output.
func (c *cli) fromOutput(ctx context.Context, at service.Service, in *service.InstallRequest) error {
	ref, delegation, _ := strings.Cut(in.From, "/")
	if ref == "" || delegation == "" {
		return fault.New("usage", "--from takes a run and a delegation, not %q", in.From).WithHint("write it like last/D-001")
	}
	run, err := showRun(ctx, at, ref)
	if err != nil {
		return err
	}
	// What the delegation left and the log lacks, the skill will lack too.
	if d, err := run.Delegation(delegation); err == nil && len(d.Output.Skipped) > 0 {
		c.Warn(fault.New("output_incomplete", "part of the output was not stored, and cannot be installed: %s", terminal.Brief(strings.Join(d.Output.Skipped, "; "), 400)))
	}
	in.From, in.Within = run.ID+"/"+delegation, in.Path
	return nil
}
