package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/fault"
)

func (c *cli) trust() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Let a project's own skills be used, or list the trusted projects",
		Long: "A trusted project's skills come before all others, so they can take the place of any granted skill,\n" +
			"now and after every later change to the project. Trust does not reach into a repository below DIR.",
		Example: "  remit skills review . && remit trust .\n  remit trust\n  remit trust --revoke .",
		Args:    arguments,
	}
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		switch {
		case len(args) == 0 && revoke:
			return fault.New("usage", "--revoke needs a DIR").WithHint(`"remit trust" lists the trusted projects`)
		case len(args) == 0:
			return c.printTrusted(ctx, library)
		}
		change, err := library.SetTrust(ctx, args[0], !revoke)
		if revoke {
			return c.changed(change, err, "%s is no longer trusted.", "%s was not trusted.")
		}
		return c.changed(change, err, "%s is now trusted.", "%s was already trusted.")
	})
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw the trust")
	return cmd
}

func (c *cli) printTrusted(ctx context.Context, library shelf) error {
	trusted, err := library.Trusted(ctx)
	switch {
	case err != nil:
		return err
	case c.json:
		c.report(map[string]any{"trusted": trusted})
	case len(trusted) == 0:
		c.err.line("No project is trusted. To trust one: remit trust DIR")
	default:
		for _, dir := range trusted {
			c.out.line("%s", dir)
		}
	}
	return nil
}
