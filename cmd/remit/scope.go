package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
)

func (c *cli) scope() *cobra.Command {
	var n service.NarrowRequest
	cmd := &cobra.Command{
		Use:     "scope RUN",
		Short:   "Show a run's scope and its connections, or narrow it",
		Long:    "A narrowing holds at once and for good. Open connections that fall outside it end.",
		Example: "  remit scope last\n  remit scope last --deny db.staging.shop.example --rate 1/s --until 30m",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			narrows := len(n.Deny) > 0 || n.Until+n.Rate != ""
			if n.Run = args[0]; narrows {
				narrowed, err := service.NarrowScope.Call(ctx, at, n)
				if err != nil {
					return err
				}
				for _, idle := range narrowed.Idle {
					c.Warn(idle)
				}
			}
			err := calling(c, service.ShowRun, theRun, c.Scope)(ctx, at, args)
			if narrows && fault.Code(err) == "log_corrupt" {
				c.Warn(fmt.Errorf("the scope is narrowed, but cannot be shown: %w", err))
				return nil
			}
			return err
		}),
	}
	cmd.Flags().StringArrayVar(&n.Deny, "deny", nil, "exclude this `ENTRY`, written as in an engagement; may be repeated")
	cmd.Flags().StringVar(&n.Until, "until", "", "close the scope at `TIME`: now, a length of time, or a date and time")
	cmd.Flags().StringVar(&n.Rate, "rate", "", "lower the `RATE` of requests, as in 1/s")
	return cmd
}
