package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/service"
)

func (c *cli) share() *cobra.Command {
	var steer, revoke bool
	cmd := &cobra.Command{
		Use:     "share RUN [USER]",
		Short:   "Let a user of the server see a run",
		Long:    "A user sees only runs that are theirs or shared with them. With no USER, this says who has the run.",
		Example: "  remit share last ann\n  remit share last ann --steer\n  remit share last ann --revoke",
		Args:    arguments,
	}
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 && (steer || revoke) {
			return errors.New("--steer and --revoke need a USER")
		}
		return nil
	}
	cmd.RunE = c.onRun(func(ctx context.Context, at service.Service, args []string) (err error) {
		var who sharing.Access
		switch {
		case len(args) == 1:
			who, err = service.ListShares.Call(ctx, at, theRun(args))
		case revoke:
			who, err = service.UnshareRun.Call(ctx, at, service.ShareRef{Run: args[0], User: args[1]})
		default:
			who, err = service.ShareRun.Call(ctx, at, service.ShareRequest{RunRef: theRun(args), Share: sharing.Share{User: args[1], Steer: steer}})
		}
		if err == nil {
			c.Access(who)
		}
		return err
	})
	cmd.Flags().BoolVar(&steer, "steer", false, "also let a user who is an operator message, approve, stop and resume it")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the run from the user")
	cmd.MarkFlagsMutuallyExclusive("steer", "revoke")
	return cmd
}
