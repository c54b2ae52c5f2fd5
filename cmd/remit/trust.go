package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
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
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		switch {
		case len(args) == 0 && revoke:
			return fault.New("usage", "--revoke needs a DIR").WithHint(`"remit trust" lists the trusted projects`)
		case len(args) == 0:
			return calling(c, service.ListTrusted, nothing, c.trusted)(ctx, at, args)
		}
		request := func([]string) service.TrustRequest {
			return service.TrustRequest{Folder: service.Folder{Path: args[0]}, Revoke: revoke}
		}
		if revoke {
			return changing(c, service.SetTrust, request, "%s is no longer trusted.", "%s was not trusted.")(ctx, at, args)
		}
		return changing(c, service.SetTrust, request, "%s is now trusted.", "%s was already trusted.")(ctx, at, args)
	})
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw the trust")
	return cmd
}

func (c *cli) trusted(list service.TrustList) {
	if len(list.Trusted) == 0 {
		c.Err.Line("No project is trusted. To trust one: remit trust DIR")
	}
	for _, dir := range list.Trusted {
		c.Out.Line("%s", dir)
	}
}
