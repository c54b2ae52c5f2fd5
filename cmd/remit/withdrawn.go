package main

import (
	"context"
	"slices"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/service"
)

// warnOfWithdrawn tells of those revisions that no delegation may load, which the library itself does not know.
func (c *cli) warnOfWithdrawn(ctx context.Context, at service.Service, revisions []string) error {
	all, err := service.ListWithdrawals.Call(ctx, at, service.None{})
	for _, w := range all.Withdrawals {
		if slices.Contains(revisions, w.Revision) {
			c.Warn(fault.New("skill_withdrawn", "revision %.12s of %s is withdrawn, so no delegation can load it", w.Revision, w.Name).
				WithHint("to undo that: remit skills reinstate %s", w.Name))
		}
	}
	return err
}

// warnInLibrary is warnOfWithdrawn for a verb of the library, which opens the log only if there is a withdrawal.
func (c *cli) warnInLibrary(ctx context.Context, at service.Service, revisions ...string) {
	if c.server.URL == "" && !app.HasWithdrawals(c.home.Options) {
		return
	}
	if err := c.warnOfWithdrawn(ctx, at, revisions); err != nil {
		c.Warn(err)
	}
}
