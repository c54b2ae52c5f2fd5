package main

import (
	"context"
	"slices"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

// warnOfWithdrawn tells of those revisions that no delegation may load, which the library itself does not know.
func (c *cli) warnOfWithdrawn(ctx context.Context, revisions ...string) {
	if c.server.URL == "" && !app.HasWithdrawals(c.options) { // so the library's verbs need not open the log
		return
	}
	err := c.withPlace(func(at place) error {
		all, err := at.Withdrawals(ctx)
		for _, w := range all {
			if slices.Contains(revisions, w.Revision) {
				c.options.Warn(fault.New("skill_withdrawn", "revision %.12s of %s is withdrawn, so no delegation can load it", w.Revision, w.Name).
					WithHint("to undo that: remit skills reinstate %s", w.Name))
			}
		}
		return err
	})
	if err != nil {
		c.options.Warn(err)
	}
}
