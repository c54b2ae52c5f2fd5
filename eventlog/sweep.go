package eventlog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// eraseObjects takes every object that no other run uses, rather than those that
// the removed runs name: a run that was killed or damaged has some that it does not.
func (l *Log) eraseObjects(ctx context.Context, t *Tenure, above Eraser, out *Erasure) error {
	c, err := l.newCensus(ctx, above)
	if err != nil {
		return err
	}
	if c.after, err = l.backend.scanCopy(c.takeCommit); err == nil { // the long part, while writers go on
		err = c.catchUp(ctx)
	}
	if err != nil {
		return err
	}
	if len(c.unreadable) > 0 {
		if err := l.Repairs.All(ctx); err != nil {
			return err
		}
		if c, err = l.newCensus(ctx, above); err != nil {
			return err
		}
	}
	tombstones, err := l.removedRuns()
	if err != nil {
		return err
	}
	removed := func(subject string) bool {
		_, found := slices.BinarySearch(tombstones, commitOf(&message{subject: subject}).Run)
		return found
	}
	// The holds come first: what one has let go by then is named in the log.
	shut, err := l.backend.closeGate(ctx, t)
	if err != nil {
		return err
	}
	defer shut.open()
	if err := c.catchUp(ctx); err != nil {
		return err
	}
	inUse := func(digest string) bool { return c.used[digest] || shut.held(digest) }
	if len(c.unreadable) > 0 {
		run := slices.Sorted(maps.Keys(c.unreadable))[0]
		out.Unfinished = fault.New("erasure_unfinished", "skills, output files and large texts were kept, since run %.8s is damaged and may use any of them", run).
			WithHint(`"remit check" lists the damaged runs; they are erased once those are removed too`)
	}
	unused := func(digest string) bool { return digest != "" && len(c.unreadable) == 0 && !inUse(digest) }
	s := l.host.store.Load()
	s.upkeep.Lock() // a repair would put back what is deleted
	defer s.upkeep.Unlock()
	_ = s.catchUp(ctx) // so that the copy takes no deletion for a loss
	if out.Objects, err = l.sweep(ctx, shut, unused); err != nil {
		return err
	}
	gone := func(subject string) bool { return unused(digestIn(subject)) || removed(subject) }
	if err := l.opts.Intercept(func() error { return l.backend.shred(ctx, gone, out) }); err != nil {
		return err
	}
	return above.Prune(inUse)
}

// chunks returns how many messages each subject of the objects has.
func (l *Log) chunks(ctx context.Context) (chunks map[string]uint64, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		stream, err := l.js.Stream(ctx, objectStream)
		if err != nil {
			return err
		}
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(objectPrefix+">"))
		if err == nil {
			chunks = info.State.Subjects
		}
		return err
	})
	return chunks, err
}

func (l *Log) sweep(ctx context.Context, shut closedGate, unused func(string) bool) (int, error) {
	chunks, err := l.chunks(ctx)
	erased := map[string]bool{}
	for subject, count := range chunks {
		for ; count > 0 && err == nil && unused(digestIn(subject)); count-- {
			erased[digestIn(subject)] = true
			err = l.opts.Intercept(func() error { return l.eraseChunk(ctx, shut, subject) })
		}
	}
	return len(erased), err
}

func (l *Log) eraseChunk(ctx context.Context, shut closedGate, subject string) error {
	m, err := l.get(ctx, objectStream, query{LastFor: subject})
	if m == nil {
		return err
	}
	return shut.erase(m.seq)
}

// census finds, in one pass over the log, the objects that its runs use.
type census struct {
	take       func(event.Event) error
	log        *Log
	above      Eraser
	after      uint64
	readers    map[string]*runReader
	used       map[string]bool
	unreadable map[string]bool // runs that may use more than was found
	// held are counted together, since a read of an object waits for the server to send the scan's next batch.
	held      []event.Event
	heldBytes int
}

func (l *Log) newCensus(ctx context.Context, above Eraser) (*census, error) {
	c := &census{log: l, above: above, readers: map[string]*runReader{}, used: map[string]bool{}, unreadable: map[string]bool{}}
	c.take = func(e event.Event) error {
		if c.held, c.heldBytes = append(c.held, e), c.heldBytes+len(e.Line()); c.heldBytes > maxHeldBytes {
			return c.count(ctx)
		}
		return nil
	}
	runs, err := l.Runs()
	if err != nil {
		return nil, err
	}
	for _, run := range runs { // their marks are read before their commits
		if r, err := l.newRunReader(run, c.take); err == nil {
			c.readers[run] = r
		} else if !errors.Is(err, ErrRemoved) {
			return nil, err
		}
	}
	return c, nil
}

func (c *census) takeCommit(commit Commit) error {
	if c.readers[commit.Run] == nil {
		if errors.Is(c.log.Removed(commit.Run), ErrRemoved) { // the second copy still has it
			return nil
		}
		c.readers[commit.Run] = c.log.unmarkedReader(commit.Run, c.take)
	}
	return c.readers[commit.Run].take(commit)
}

func (c *census) catchUp(ctx context.Context) (err error) {
	c.after, err = c.log.Scan(ctx, "", c.after, c.takeCommit)
	if err == nil {
		err = c.count(ctx)
	}
	for run, r := range c.readers {
		if unread := r.finish(); errors.Is(unread, ErrRemoved) {
			delete(c.unreadable, run)
		} else if unread != nil {
			c.unreadable[run] = true
		}
	}
	return err
}

func (c *census) count(ctx context.Context) error {
	for _, e := range c.held {
		needed, err := c.above.Needs(ctx, e)
		for _, digest := range slices.Concat(e.Objects, needed, slices.Collect(maps.Keys(e.Private))) {
			c.used[digest] = true
		}
		if errors.Is(err, ErrCorrupt) {
			c.unreadable[e.Run] = true
		} else if err != nil {
			return err
		}
	}
	c.held, c.heldBytes = c.held[:0], 0
	return nil
}
