package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

func (c *cli) skillsInstall() *cobra.Command {
	var opts app.InstallOptions
	var from string
	cmd := &cobra.Command{
		Use:   "install PATH",
		Short: "Scan a skill and copy it into the home",
		Long: "PATH is a skill's folder, or a .skill, .zip or .tar.gz file of one. With --from, it is a path in\n" +
			"that delegation's output. A critical finding blocks the install.",
		Example: "  remit skills install ./migration-review.skill\n  remit skills install migration-review --from last/D-001",
		Args:    arguments,
	}
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) (err error) {
		var installed app.Installed
		if cmd.Flags().Changed("from") {
			installed, err = c.installOutput(ctx, library, from, args[0], opts)
		} else {
			installed, err = library.Install(ctx, args[0], opts)
		}
		if err == nil {
			c.printInstalled(installed)
		}
		return err
	})
	cmd.Flags().StringVar(&from, "from", "", "take PATH from the output of `RUN/DELEGATION`")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "replace the home's skill of that name")
	waiveFlag(cmd, &opts.Waive)
	return cmd
}

func waiveFlag(cmd *cobra.Command, revisions *[]string) {
	cmd.Flags().StringSliceVar(revisions, "waive", nil, "accept the critical findings of the skill with this `REVISION`, and of no other; may be repeated")
}

func (c *cli) installOutput(ctx context.Context, library shelf, from, path string, opts app.InstallOptions) (installed app.Installed, err error) {
	ref, delegation, _ := strings.Cut(from, "/")
	if ref == "" || delegation == "" {
		return installed, fault.New("usage", "--from takes a run and a delegation, not %q", from).WithHint("write it like last/D-001")
	}
	var run *audit.Run
	err = c.withPlace(func(at place) (err error) {
		if ref, err = at.Resolve(ctx, ref); err == nil {
			run, err = at.Run(ctx, ref)
		}
		return err
	})
	if err != nil {
		return installed, err
	}
	// What the delegation left and the log lacks, the skill will lack too.
	if d, err := run.Delegation(delegation); err == nil && len(d.Output.Skipped) > 0 {
		c.options.Warn(fault.New("output_incomplete", "part of the output was not stored, and cannot be installed: %s", brief(strings.Join(d.Output.Skipped, "; "), 400)))
	}
	return library.InstallOutput(ctx, run.ID, delegation, path, opts)
}

func (c *cli) printInstalled(s app.Installed) {
	defer warnOf(c, s.Warnings)
	if c.json {
		c.report(s)
		return
	}
	verb := "Installed"
	if s.Replaced {
		verb = "Replaced"
	}
	c.out.line("%s %s, revision %.12s, in %s", verb, c.out.paint(bold, "%s", s.Name), s.Revision, s.Path)
	if s.Waived {
		c.err.line("Its critical findings are waived for this revision, in config.yaml.")
	}
	if len(s.Findings)+len(s.Incomplete) > 0 {
		c.err.line("The scan has %s, and left %s unassessed: remit skills review %s", count(len(s.Findings), "finding"), count(len(s.Incomplete), "part"), s.Name)
	}
	c.err.line("To use it: remit agents grant AGENT %s", s.Name)
}
