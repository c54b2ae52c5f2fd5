package app

import (
	"context"
	"io"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/backup"
	"github.com/remit/remit/internal/disk"
	"github.com/remit/remit/internal/layout"
	"github.com/remit/remit/internal/signer"
)

// Damages is the damage that a read of the log found.
type Damages = eventlog.Damages

// BackupSummary says what a backup or a restore covered.
type BackupSummary = backup.Summary

// Folder is where a run's derived files are.
func (a *App) Folder(run string) string { return layout.Home(a.home).Run(run) }

// Record is a run of this home, read from the log itself.
func (a *App) Record(run string) audit.Record { return audit.InLog(a.log, run) }

// Follow passes on a run's events, from its first, until no process works on it any more.
func (a *App) Follow(ctx context.Context, run string, each func(event.Event) error) error {
	return a.log.FollowRun(ctx, run, each)
}

// Decode returns an event's data, with its large fields.
func (a *App) Decode(ctx context.Context, e event.Event) (event.Data, error) {
	return e.Decode(func(digest string) ([]byte, error) { return a.Record(e.Run).Object(ctx, digest) })
}

// Tail is a place in a run's events.
type Tail = eventlog.Tail

// Tail returns the place after the event with that cursor or, with "", before the run's first.
func (a *App) Tail(ctx context.Context, run, cursor string) (Tail, error) {
	return a.log.Tail(ctx, run, cursor)
}

// Announcements calls each with the run of new commits, until ctx ends. Some may be lost.
func (a *App) Announcements(ctx context.Context, each func(run string)) error {
	return a.log.Announcements(ctx, each)
}

// Fingerprint identifies the home's key.
func (a *App) Fingerprint() (string, error) {
	key, err := signer.Load(a.home)
	if err != nil {
		return "", err
	}
	return key.Fingerprint(), nil
}

// Export writes a run to path as one signed file, whole or not at all.
func (a *App) Export(ctx context.Context, run, path string) (v *audit.Verification, err error) {
	key, err := signer.Load(a.home)
	if err != nil {
		return nil, err
	}
	err = disk.Write(path, func(w io.Writer) (err error) {
		v, err = audit.Export(ctx, a.Record(run), key, time.Now(), w)
		return err
	})
	return v, err
}

// Backup writes the home to path. Runs may be going on.
func (a *App) Backup(ctx context.Context, path string) (summary *backup.Summary, err error) {
	if r := a.replica(); r != nil {
		if err := r.Pull(ctx); err != nil {
			return nil, err
		}
	}
	err = disk.Write(path, func(w io.Writer) (err error) {
		summary, err = backup.Write(ctx, a.log, a.home, time.Now(), w)
		return err
	})
	return summary, err
}

// Restore adds what a backup holds to the home.
func (a *App) Restore(ctx context.Context, path string) (*backup.Summary, error) {
	summary, err := backup.Restore(ctx, a.log, a.home, path)
	if r := a.replica(); err == nil && r != nil {
		err = r.Join(ctx)
	}
	if err != nil {
		return nil, err
	}
	return summary, a.disownRemoved(ctx)
}

// DescribeBackup verifies the backup at path, and says what it holds.
func DescribeBackup(ctx context.Context, path string) (*BackupSummary, error) {
	return backup.Describe(ctx, path)
}
