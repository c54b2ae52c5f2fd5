package eventlog

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// Eraser is what an erasure needs from the layers above the log.
type Eraser interface {
	// Forget deletes what was derived from the runs. Their commits have gone.
	Forget(ctx context.Context, runs []string) error
	// Needs returns the objects that e needs besides those that it lists.
	Needs(ctx context.Context, e event.Event) ([]string, error)
	// Prune deletes the copies of objects that are not in use. No new use begins meanwhile.
	Prune(inUse func(digest string) bool) error
}

// Erasure is what one call of Erase did.
type Erasure struct {
	// Runs are the removed runs that were not yet wholly erased.
	Runs    []string `json:"runs,omitempty"`
	Commits int      `json:"commits"`
	Objects int      `json:"objects"`
	// SetAside are the copies of damaged blocks that were deleted, since a bad record could be anyone's.
	SetAside []string `json:"setAside,omitempty"`
	// Unfinished says what had to be left, and what lets a later call finish.
	Unfinished *fault.Error `json:"unfinished,omitempty"`
}

// Erase takes out of the home's files whatever is left of the runs that have a
// tombstone. Each step can be repeated, so it finishes an erasure that was cut short.
func (r Removals) Erase(ctx context.Context, above Eraser) (out Erasure, err error) {
	turn, err := r.log.Leases.claim(ctx, "erasure", false)
	for errors.Is(err, ErrBusy) && pause(ctx, 20*time.Millisecond) == nil {
		turn, err = r.log.Leases.claim(ctx, "erasure", false)
	}
	if err != nil {
		return out, cmp.Or(context.Cause(ctx), err)
	}
	defer turn.End(false)
	ctx, done := turn.Keep(ctx)
	defer done()
	if out.Runs, err = r.log.removedRuns(); err != nil {
		return out, err
	}
	if out.Runs = slices.DeleteFunc(out.Runs, r.Erased); len(out.Runs) == 0 {
		return out, nil
	}
	for _, step := range []func() error{
		func() error { return mark(r.log.home.shredding()) },
		func() error { return r.log.eraseCommits(ctx, &out) },
		func() error { return r.log.eraseFiles(ctx, &out) },
		func() error { return above.Forget(ctx, out.Runs) },
		func() error { return r.log.eraseObjects(ctx, turn.Tenure, above, &out) },
		func() error { return r.log.conclude(ctx, &out) },
	} {
		if err := r.log.opts.Intercept(step); err != nil {
			return out, err
		}
	}
	return out, nil
}

func mark(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	_, err := disk.ReadOrCreate(path, func() []byte { return nil })
	return err
}

// eraseCommits goes round again for a commit that was on its way when the tombstone was written.
func (l *Log) eraseCommits(ctx context.Context, out *Erasure) error {
	for _, run := range out.Runs {
		for before := -1; before < out.Commits; {
			before = out.Commits
			if _, err := l.Scan(ctx, run, 0, func(c Commit) error {
				out.Commits++
				return l.opts.Intercept(func() error { return l.delete(ctx, eventStream, c.Seq, true) })
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Log) eraseFiles(ctx context.Context, out *Erasure) error {
	out.SetAside = l.Holder.SetAside()
	errs := []error{os.RemoveAll(l.home.damaged())}
	for _, run := range out.Runs {
		errs = append(errs, l.Removals.Unmark(run), l.SetPartial(ctx, run, false), os.RemoveAll(filepath.Join(l.home.leases(), run)))
	}
	return errors.Join(errs...)
}

// conclude looks at the blocks themselves, since the server hides a bad record rather than erase it.
func (l *Log) conclude(ctx context.Context, out *Erasure) error {
	if path, err := l.home.blockWith(out.Runs); err != nil {
		return err
	} else if path != "" {
		out.Unfinished = l.backend.unerased(path)
		return nil
	}
	if err := os.RemoveAll(l.home.shredding()); err != nil || out.Unfinished != nil {
		return err
	}
	for _, run := range out.Runs {
		if err := SetFlag(ctx, l.Table(removedTable), run+erasedSuffix, true); err != nil {
			return err
		}
	}
	return nil
}
