package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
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
	cmd.RunE = c.onRun(func(ctx context.Context, at place, args []string) (err error) {
		var who app.Access
		switch s := at.shares(); {
		case len(args) == 1:
			who, err = s.Access(ctx, args[0])
		case revoke:
			who, err = s.Unshare(ctx, args[0], args[1])
		default:
			who, err = s.Share(ctx, args[0], app.Share{User: args[1], Steer: steer})
		}
		if err == nil {
			c.printAccess(who)
		}
		return err
	})
	cmd.Flags().BoolVar(&steer, "steer", false, "also let a user who is an operator message, approve, stop and resume it")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the run from the user")
	cmd.MarkFlagsMutuallyExclusive("steer", "revoke")
	return cmd
}

// shares says who has a run, and changes that.
type shares interface {
	Access(ctx context.Context, run string) (app.Access, error)
	Share(ctx context.Context, run string, share app.Share) (app.Access, error)
	Unshare(ctx context.Context, run, user string) (app.Access, error)
}

func (c *cli) printAccess(who app.Access) {
	if who.Warning != nil {
		c.options.Warn(who.Warning)
	}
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
