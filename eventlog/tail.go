package eventlog

import (
	"context"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Tail is a place in one run's events, from which they can be followed.
type Tail struct {
	log   *Log
	run   string
	after event.Cursor
}

// Tail returns the place after the event with that cursor or, with "", before the run's first.
func (l *Log) Tail(ctx context.Context, run, cursor string) (Tail, error) {
	if cursor == "" {
		return Tail{log: l, run: run}, nil
	}
	if after, ok := event.ParseCursor(cursor); ok && after.Commit > 0 {
		commit, _, err := l.CommitAt(ctx, after.Commit)
		if err != nil {
			return Tail{}, err
		}
		if events, _ := commit.Events(); commit.Run == run && after.Index < len(events) { // Follow reports a bad event
			return Tail{l, run, after}, nil
		}
	}
	return Tail{}, fault.New("cursor_invalid", "%q is not the cursor of an event of run %.8s", cursor, run).WithHint("read the run from its start")
}

// Follow passes on each later event once, in log order, until ctx ends, a
// function fails or a chain breaks. It calls caughtUp whenever it has no more,
// and at least every second. A slow follower holds up no writer.
func (t Tail) Follow(ctx context.Context, each func(event.Event) error, caughtUp func() error) error {
	r, err := t.log.newRunReader(t.run, func(e event.Event) error {
		if e.Cursor.Commit == t.after.Commit && e.Cursor.Index <= t.after.Index {
			return nil
		}
		return each(e)
	})
	if err != nil {
		return err
	}
	if r.midway = t.after.Commit > 0; r.midway {
		r.from, r.after = t.after.Commit-1, t.after.Commit-1
		clear(r.chains)
	}
	return t.log.Watch(ctx, t.run, 5*time.Millisecond, func() error {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
		return caughtUp()
	})
}
