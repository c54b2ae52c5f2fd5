package app

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"strconv"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
)

// Erasure is what was taken out of the home's files.
type Erasure = eventlog.Erasure

// Remove erases a run that no process works on, and leaves a tombstone. actor is
// the token that asks, or "" for a command on this machine.
func (a *App) Remove(ctx context.Context, run, actor string) (*audit.Removal, error) {
	t := eventlog.Tombstone{Run: run, Actor: actor}
	if actor == "" {
		t.User = cmp.Or(a.opts.Getenv("USER"), strconv.Itoa(os.Getuid()))
		if account, err := user.Current(); err == nil {
			t.User = account.Username
		}
	}
	removal, err := audit.Remove(ctx, a.log, a.home, t)
	return removal, cmp.Or(err, a.disownRemoved(ctx))
}

// Check finishes any erasure that was cut short, verifies every run of the home,
// and mends the derived files of the sound ones.
func (a *App) Check(ctx context.Context) (*audit.Checked, error) {
	erased, err := audit.Erase(ctx, a.log, a.home)
	if err != nil {
		return nil, err
	}
	checked, err := audit.Check(ctx, a.log)
	if err == nil && len(erased.Runs) > 0 {
		checked.Erased = &erased
	}
	return checked, err
}
