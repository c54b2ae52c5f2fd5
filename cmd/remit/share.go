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
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		if len(args) == 1 && (steer || revoke) {
			return fault.New("usage", "--steer and --revoke need a user").WithHint("see: remit share --help")
		}
		return c.withShares(ctx, args[0], func(s shares, run string) (err error) {
			var who app.Access
			switch {
			case len(args) == 1:
				who, err = s.Access(ctx, run)
			case revoke:
				who, err = s.Unshare(ctx, run, args[1])
			default:
				who, err = s.Share(ctx, run, app.Share{User: args[1], Steer: steer})
			}
			if err == nil {
				c.printAccess(who)
			}
			return err
		})
	})
	cmd.Flags().BoolVar(&steer, "steer", false, "also let the user message, stop and resume it")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the run from the user")
	cmd.MarkFlagsMutuallyExclusive("steer", "revoke")
	return cmd
}

// shares is a home, or a server.
type shares interface {
	Access(ctx context.Context, run string) (app.Access, error)
	Share(ctx context.Context, run string, share app.Share) (app.Access, error)
	Unshare(ctx context.Context, run, user string) (app.Access, error)
}

func (c *cli) withShares(ctx context.Context, ref string, work func(s shares, run string) error) error {
	if c.server.URL != "" {
		server, err := c.namedServer()
		if err != nil {
			return err
		}
		return work(server, ref)
	}
	return c.withHome(func(a *app.App) error {
		run, err := a.Resolve(ctx, ref)
		if err != nil {
			return err
		}
		return work(a.As(access.Local), run)
	})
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
