package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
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
	cmd.RunE = c.inHome(func(ctx context.Context, a *app.App, args []string) error {
		if len(args) == 1 && (steer || revoke) {
			return fault.New("usage", "--steer and --revoke need a user").WithHint("see: remit share --help")
		}
		home := a.As(access.Local)
		run, err := home.Resolve(ctx, args[0], app.MayShare)
		var who app.Access
		switch {
		case err != nil:
		case len(args) == 1:
			who, err = home.Access(ctx, run)
		case revoke:
			who, err = home.Unshare(ctx, run, args[1])
		default:
			who, err = home.Share(ctx, run, app.Share{User: args[1], Steer: steer})
		}
		if err == nil {
			c.printAccess(who)
		}
		return err
	})
	cmd.Flags().BoolVar(&steer, "steer", false, "also let the user message, stop and resume it")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the run from the user")
	cmd.MarkFlagsMutuallyExclusive("steer", "revoke")
	return cmd
}

func (c *cli) printAccess(who app.Access) {
	if c.json {
		c.report(who)
		return
	}
	rows := [][]cell{{{bold, cmp.Or(who.Owner, "(admins)")}, {plain, "read, steer, share"}}}
	for _, share := range who.Shares {
		may := "read"
		if share.Steer {
			may += ", steer"
		}
		rows = append(rows, []cell{{bold, share.User}, {plain, may}})
	}
	c.out.table([]string{"USER", "MAY"}, rows)
}
