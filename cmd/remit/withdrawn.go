package main

import (
	"context"
	"slices"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

// warnOfWithdrawn tells of those revisions that no delegation may load, which the library itself does not know.
func (c *cli) warnOfWithdrawn(ctx context.Context, at place, revisions []string) error {
	all, err := at.Withdrawals(ctx)
	for _, w := range all {
		if slices.Contains(revisions, w.Revision) {
			c.options.Warn(fault.New("skill_withdrawn", "revision %.12s of %s is withdrawn, so no delegation can load it", w.Revision, w.Name).
				WithHint("to undo that: remit skills reinstate %s", w.Name))
		}
	}
	return err
}

// warnInLibrary is warnOfWithdrawn for a verb of the library, which opens the log only if there is a withdrawal.
func (c *cli) warnInLibrary(ctx context.Context, revisions ...string) {
	if c.server.URL == "" && !app.HasWithdrawals(c.options) {
		return
	}
	if err := c.withPlace(func(at place) error { return c.warnOfWithdrawn(ctx, at, revisions) }); err != nil {
		c.options.Warn(err)
	}
}
