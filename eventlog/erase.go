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
	"github.com/remit/remit/eventlog/internal/segment"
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
	// SetAside are the copies of damaged files that were deleted, since a bad record could be anyone's.
	SetAside []string `json:"setAside,omitempty"`
	// Unfinished says what had to be left, and what lets a later call finish.
	Unfinished *fault.Error `json:"unfinished,omitempty"`
}

// Erase takes out of the home's files whatever is left of the runs that have a
// tombstone. Each step can be repeated, so it finishes an erasure that was cut short.
// Only the home's holder may call it.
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
		func() error { return r.log.eraseCommits(ctx, &out) },
		func() error { return above.Forget(ctx, out.Runs) },
		func() error { return r.log.eraseObjects(ctx, turn.Tenure, above, &out) },
		func() error { return r.log.eraseFiles(ctx, &out) },
		func() error { return r.log.conclude(ctx, above, &out) },
	} {
		if err := r.log.opts.Intercept(step); err != nil {
			return out, err
		}
	}
	return out, nil
}

// eraseCommits goes round again for a commit that was on its way when the tombstone was written.
func (l *Log) eraseCommits(ctx context.Context, out *Erasure) error {
	_ = l.Holder.order(ctx, order{Copy: true}) // so that the copy takes no deletion for a loss
	for _, run := range out.Runs {
		for before := -1; before < out.Commits; {
			before = out.Commits
			if _, err := l.Scan(ctx, run, 0, func(c Commit) error {
				out.Commits++
				return l.opts.Intercept(func() error { return l.delete(ctx, eventStream, c.Seq, l.Cluster != nil) })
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
		errs = append(errs, l.Removals.Unmark(run), l.SetPartial(ctx, run, false), l.Repairs.Judge(ctx, run, nil), l.SetWithheld(ctx, run, false), l.SetCopied(ctx, run, event.Head{}), os.RemoveAll(filepath.Join(l.home.leases(), run)))
	}
	return errors.Join(errs...)
}

// scanCopy ends before a segment that is damaged, missing or being written.
func (l inHome) scanCopy(each func(Commit) error) (last uint64, err error) {
	dir := (&secondCopy{folder: l.home.path("log", copyFolder)}).of(eventStream)
	firsts, _ := dir.List() // the stream has what is not found here
	for _, first := range firsts {
		span, intact := dir.Read(first)
		if !intact || first != last+1 {
			break
		}
		for _, m := range span.Messages {
			if err := each(commitOf(&message{seq: m.Seq, subject: m.Subject, data: m.Data})); err != nil {
				return last, err
			}
		}
		last = span.Last
	}
	return last, nil
}

func (*Cluster) scanCopy(func(Commit) error) (uint64, error) { return 0, nil }

// shred overwrites the records in JetStream's blocks, and rewrites the second copy. If either is damaged, it rebuilds both.
func (l inHome) shred(_ context.Context, gone func(subject string) bool, _ *Erasure) error {
	s := l.host.store.Load()
	s.unsure = true
	copied := make(chan error, 1)
	go func() { copied <- s.copy.erase(gone, false) }()
	var err error
	for _, stream := range storedStreams {
		for _, path := range l.home.blocks(stream) {
			if err == nil {
				if err = overwrite(stream, path, gone); errors.Is(err, errUnknownBlock) { // it may have been read during a write
					err = overwrite(stream, path, gone)
				}
			}
		}
	}
	if err = cmp.Or(<-copied, err); errors.Is(err, errUnknownBlock) || errors.Is(err, errCopyDamaged) {
		// The first brings back what a damaged segment still had of the objects.
		err = cmp.Or(s.restartAndRepair(), s.copy.erase(gone, true))
		if err == nil {
			err = s.rebuildAll()
		}
		l.host.fail(err)
	}
	if err == nil {
		s.stamps, _ = stamps(nil).renewed(l.home)
		s.unsure = false
	}
	return err
}

// shred has nothing to do, since NATS overwrites what it deletes, unless the home had a log of its own.
func (c *Cluster) shred(_ context.Context, gone func(subject string) bool, out *Erasure) error {
	h := c.log.home
	old, found := secondCopy{folder: h.path("log", copyFolder)}, false
	err := old.each(eventStream, gone, func(segment.Message) error { found = true; return nil })
	if found {
		out.Unfinished = fault.New("erasure_unfinished", "the store that this home had before it joined the cluster still has a removed run").
			WithHint(`delete %s and %s once the cluster is backed up, and run "remit check"`, h.jetStream(), old.folder)
	}
	return err
}

func (l *Log) conclude(ctx context.Context, above Eraser, out *Erasure) error {
	if l.Cluster != nil {
		if err := l.Removals.eraseCopy(ctx, above, true); err != nil {
			return err
		}
	}
	if out.Unfinished != nil {
		return nil //nolint:nilerr // it is part of the result
	}
	for _, run := range out.Runs {
		if err := SetFlag(ctx, l.Table(removedTable), run+erasedSuffix, true); err != nil {
			return err
		}
	}
	return nil
}
