package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

func (c *cli) packs() *cobra.Command {
	enable, disable := c.switches("pack", "builtin", service.EnablePack, service.DisablePack, new(false))
	rm := c.remover(&cobra.Command{
		Short: "Delete a pack",
		Long: "Delete a pack's skills. If an agent is granted one by name, the pack is listed as missing\n" +
			"until it is installed or removed again.",
		Example: "  remit packs rm team",
	}, "Removed the pack %s.", service.RemovePack)
	return c.libraryFamily(&cobra.Command{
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
		RunE:    c.at(calling(c, service.ListPacks, nothing, c.Packs)),
	}
}

func packFlags(cmd *cobra.Command, opts *library.PackOptions, force string) {
	cmd.Flags().StringVar(&opts.Name, "name", "", "the pack's `NAME` (default that in pack.json, else the folder's)")
	cmd.Flags().StringVar(&opts.Version, "version", "", "the pack's `VERSION` (default that in pack.json, else 0.0.0)")
	cmd.Flags().BoolVar(&opts.Skip, "skip", false, "leave out the skills that are invalid, blocked or in conflict")
	cmd.Flags().BoolVar(&opts.Force, "force", false, force)
	waiveFlag(cmd, &opts.Waive)
}

func (c *cli) packsBuild() *cobra.Command {
	var opts library.PackOptions
	var out string
	cmd := &cobra.Command{
		Use:     "build DIR",
		Short:   "Scan a folder of skills and write it as one file",
		Long:    "Scan a folder of skills and write it as one ZIP file. The same skills give the same file. It needs no home.",
		Example: "  remit packs build ./skills --name team --version 1.0.0",
		Args:    arguments,
	}
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		result, file, err := library.BuildPack(ctx, args[0], out, opts)
		if err == nil {
			c.Pack(result, file, "Built "+file+":")
		}
		return err
	})
	cmd.Flags().VarP((*outputFile)(&out), "output", "o", "write to `FILE` (default NAME-VERSION.zip)")
	packFlags(cmd, &opts, "replace the file")
	return cmd
}

func (c *cli) packsInstall() *cobra.Command {
	var opts library.PackOptions
	cmd := &cobra.Command{
		Use:     "install PATH",
		Short:   "Scan a pack and install all of it, or none",
		Long:    "PATH is a built pack, or any folder, .zip or .tar.gz file of skills.",
		Example: "  remit packs install team-1.0.0.zip --digest DIGEST\n  remit packs install ./checkout --name community --version 2026.1 --skip",
		Args:    arguments,
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		result, err := service.AddPack(ctx, at, args[0], opts)
		if err != nil {
			return err
		}
		if c.Pack(result, "", "Installed"); !c.JSON {
			c.Err.Line("To use all of it: remit agents grant AGENT --pack %s", result.Name)
		}
		return nil
	})
	cmd.Flags().StringVar(&opts.Digest, "digest", "", "refuse the pack unless it has this `DIGEST`")
	packFlags(cmd, &opts, "replace the installed pack of that name")
	return cmd
}
