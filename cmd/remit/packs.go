package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
)

func (c *cli) packs() *cobra.Command {
	enable, disable := c.switches("pack", "builtin", shelf.SetPack)
	rm := c.remover(&cobra.Command{
		Short: "Delete a pack",
		Long: "Delete a pack's skills. If an agent is granted one by name, the pack is listed as missing\n" +
			"until it is installed or removed again.",
		Example: "  remit packs rm team",
	}, "Removed the pack %s.", shelf.RemovePack)
	return libraryFamily(&cobra.Command{
		Use:     "packs",
		Short:   "Build and install versioned sets of skills",
		Example: "  remit packs build ./skills --name team --version 1.0.0\n  remit packs install team-1.0.0.zip",
	}, c.packsLs(), c.packsBuild(), c.packsInstall(), enable, disable, rm)
}

func (c *cli) packsLs() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Short:   "List the packs",
		Example: "  remit packs ls --json",
		Args:    arguments,
		RunE: c.inLibrary(func(ctx context.Context, library shelf, _ []string) error {
			packs, err := library.Packs(ctx)
			if err != nil {
				return err
			}
			if c.json {
				c.report(map[string]any{"packs": packs})
				return nil
			}
			var rows [][]cell
			for _, p := range packs {
				rows = append(rows, []cell{
					{bold, p.Name}, {plain, p.Version}, standing(p.Status), {plain, strconv.Itoa(len(p.Skills))},
					{dim, p.Digest[:min(len(p.Digest), 12)]}, {plain, brief(cmp.Or(p.Problem, p.Description), 60)},
				})
			}
			c.out.table([]string{"PACK", "VERSION", "STATUS", "SKILLS", "DIGEST", "DESCRIPTION"}, rows)
			return nil
		}),
	}
}

func packFlags(cmd *cobra.Command, opts *app.PackOptions, force string) {
	cmd.Flags().StringVar(&opts.Name, "name", "", "the pack's `NAME` (default that in pack.json, else the folder's)")
	cmd.Flags().StringVar(&opts.Version, "version", "", "the pack's `VERSION` (default that in pack.json, else 0.0.0)")
	cmd.Flags().BoolVar(&opts.Skip, "skip", false, "leave out the skills that are invalid, blocked or in conflict")
	cmd.Flags().BoolVar(&opts.Force, "force", false, force)
	waiveFlag(cmd, &opts.Waive)
}

func (c *cli) packsBuild() *cobra.Command {
	var opts app.PackOptions
	var out string
	cmd := &cobra.Command{
		Use:     "build DIR",
		Short:   "Scan a folder of skills and write it as one file",
		Long:    "Scan a folder of skills and write it as one ZIP file. The same skills give the same file. It needs no home.",
		Example: "  remit packs build ./skills --name team --version 1.0.0",
		Args:    arguments,
	}
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		result, file, err := app.BuildPack(ctx, args[0], out, opts)
		if err == nil {
			c.printPack(result, file, "Built "+file+":")
		}
		return err
	})
	cmd.Flags().VarP((*outputFile)(&out), "output", "o", "write to `FILE` (default NAME-VERSION.zip)")
	packFlags(cmd, &opts, "replace the file")
	return cmd
}

func (c *cli) packsInstall() *cobra.Command {
	var opts app.PackOptions
	cmd := &cobra.Command{
		Use:     "install PATH",
		Short:   "Scan a pack and install all of it, or none",
		Long:    "PATH is a built pack, or any folder, .zip or .tar.gz file of skills.",
		Example: "  remit packs install team-1.0.0.zip --digest DIGEST\n  remit packs install ./checkout --name community --version 2026.1 --skip",
		Args:    arguments,
	}
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		result, err := library.InstallPack(ctx, args[0], opts)
		if err != nil {
			return err
		}
		if c.printPack(result, "", "Installed"); !c.json {
			c.err.line("To use all of it: remit agents grant AGENT --pack %s", result.Name)
		}
		return nil
	})
	cmd.Flags().StringVar(&opts.Digest, "digest", "", "refuse the pack unless it has this `DIGEST`")
	packFlags(cmd, &opts, "replace the installed pack of that name")
	return cmd
}

func (c *cli) printPack(p app.PackResult, file, done string) {
	defer warnOf(c, p.Warnings)
	if warnOf(c, p.Skipped); c.json {
		c.report(struct {
			app.PackResult
			Path string `json:"path,omitempty"`
		}{p, file})
		return
	}
	c.out.line("%s %s %s, with %s", done, c.out.paint(bold, "%s", p.Name), p.Version, count(len(p.Skills), "skill"))
	c.out.fact("digest", p.Digest)
	c.out.fact("replaces", p.Replaced)
	if len(p.Skipped) > 0 {
		c.out.fact("left out", strconv.Itoa(len(p.Skipped)))
	}
	if p.Status != app.SkillActive {
		c.out.fact("status", string(p.Status))
	}
}
