package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

func (c *cli) scope() *cobra.Command {
	var n app.Narrowing
	cmd := &cobra.Command{
		Use:     "scope RUN",
		Short:   "Show a run's scope and its connections, or narrow it",
		Long:    "A narrowing holds at once and for good. Open connections that fall outside it end.",
		Example: "  remit scope last\n  remit scope last --deny db.staging.shop.example --rate 1/s --until 30m",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			narrows := len(n.Deny) > 0 || n.Until+n.Rate != ""
			if narrows {
				if err := at.Narrow(ctx, args[0], n, ""); err != nil {
					return err
				}
			}
			run, err := at.Run(ctx, args[0])
			switch {
			case narrows && fault.Code(err) == "log_corrupt":
				c.options.Warn(fmt.Errorf("the scope is narrowed, but cannot be shown: %w", err))
				return nil
			case err != nil:
				return err
			case c.json:
				c.report(run)
				return nil
			}
			c.out.scope(run.Scope())
			for _, d := range run.Delegations {
				for _, contact := range d.Contacts {
					c.out.line("%s  %s", d.ID, c.out.contact(contact))
				}
			}
			return nil
		}),
	}
	cmd.Flags().StringArrayVar(&n.Deny, "deny", nil, "exclude this `ENTRY`, written as in an engagement; may be repeated")
	cmd.Flags().StringVar(&n.Until, "until", "", "close the scope at `TIME`: now, a length of time, or a date and time")
	cmd.Flags().StringVar(&n.Rate, "rate", "", "lower the `RATE` of new connections, as in 1/s")
	return cmd
}
