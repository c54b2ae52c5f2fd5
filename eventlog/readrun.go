package eventlog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// ReadRun passes each event of a run to each, in log order. It goes on past a
// damaged session, leaving out the rest of that session, and then returns
// every Damage that it found.
func (l *Log) ReadRun(ctx context.Context, run string, each func(event.Event) error) error {
	r, err := l.newRunReader(run, each)
	if err != nil {
		return err
	}
	if _, err := l.Scan(ctx, run, 0, r.take); err != nil {
		return cmp.Or(l.Removed(run), err)
	}
	return r.finish()
}

// FollowRun is ReadRun that goes on with new events for as long as a process
// works on the run.
func (l *Log) FollowRun(ctx context.Context, run string, each func(event.Event) error) error {
	var stopped bool // the run's last word is that it has stopped; its lease may linger
	r, err := l.newRunReader(run, func(e event.Event) error {
		if e.Session == run {
			stopped = e.Type == event.RunSealed{}.Type() || e.Type == event.RunInterrupted{}.Type()
		}
		return each(e)
	})
	if err != nil {
		return err
	}
	var after uint64
	err = l.Watch(ctx, run, 20*time.Millisecond, func() error {
		leased, err := l.Leases.Tended(ctx, run) // before the scan, which then has all that the process wrote
		if err != nil {
			return err
		}
		if after, err = l.Scan(ctx, run, after, r.take); err != nil {
			return err
		}
		if err := r.finish(); err != nil || (leased && !stopped) {
			return err
		}
		return io.EOF
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// runReader checks the chains of one run's sessions as their commits go by.
type runReader struct {
	log     *Log
	run     string
	each    func(event.Event) error
	chains  map[string]*chain
	damaged map[string]*Damage
	// midway is set for a read that takes up each chain wherever it first meets it.
	midway bool
}

func (l *Log) newRunReader(run string, each func(event.Event) error) (*runReader, error) {
	heads, err := l.marks.all(run)
	if err = cmp.Or(l.Removed(run), err); err != nil {
		return nil, err
	}
	r := l.unmarkedReader(run, each)
	for session, head := range heads {
		r.chains[session] = &chain{mark: head}
	}
	return r, nil
}

func (l *Log) unmarkedReader(run string, each func(event.Event) error) *runReader {
	return &runReader{log: l, run: run, each: each, chains: map[string]*chain{}, damaged: map[string]*Damage{}}
}

func (r *runReader) take(commit Commit) error {
	if _, damaged := r.damaged[commit.Session]; damaged {
		return nil
	}
	c := r.chains[commit.Session]
	if c == nil {
		c = &chain{}
		if r.midway {
			if events, _ := commit.Events(); len(events) > 0 { // extend reports a bad event
				c.head = event.Head{Seq: events[0].Seq - 1, Hash: events[0].Prev}
			}
		}
		r.chains[commit.Session] = c
	}
	events, broken := c.extend(commit)
	r.note(commit.Session, broken)
	for _, e := range events {
		if err := r.each(e); err != nil {
			return err
		}
	}
	return nil
}

func (r *runReader) note(session string, broken error) {
	if broken != nil && r.damaged[session] == nil {
		r.damaged[session] = &Damage{Run: r.run, Session: session, Seq: r.chains[session].head.Seq + 1, Reason: broken.Error()}
	}
}

func (r *runReader) finish() error {
	if err := r.log.Removed(r.run); err != nil {
		return err
	}
	for session, c := range r.chains {
		r.note(session, c.complete())
	}
	var all Damages
	for _, d := range r.damaged {
		all = append(all, d)
	}
	return all.Err()
}
