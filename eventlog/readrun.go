package eventlog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// maxHeldBytes is how much of a run ReadRun keeps in memory while it makes sure of the rest. A larger run is read twice.
const maxHeldBytes = 32 << 20

// ReadRun passes each event of a run to each, in log order, after any repair that it needs. It goes on past a
// session that stays damaged, leaving out the rest of that session, and then returns every Damage that it found.
func (l *Log) ReadRun(ctx context.Context, run string, each func(event.Event) error) error {
	read := func(each func(event.Event) error) error {
		r, err := l.newRunReader(run, each)
		if err != nil {
			return err
		}
		return r.catchUp(AsIs(ctx))
	}
	var held []event.Event
	size := 0
	err := l.Mending(ctx, run, func() error {
		held, size = nil, 0
		return read(func(e event.Event) error {
			if size += len(e.Line()); size <= maxHeldBytes {
				held = append(held, e)
			}
			return nil
		})
	})
	if err != nil && DamageIn(err) == nil {
		return err
	} else if size > maxHeldBytes {
		return read(each)
	}
	for _, e := range held {
		if err := each(e); err != nil {
			return err
		}
	}
	return err
}

// FollowRun is ReadRun that goes on with new events for as long as a process
// works on the run.
func (l *Log) FollowRun(ctx context.Context, run string, each func(event.Event) error) error {
	var stopped bool // the run's last word is that it has stopped; its lease may linger
	r, err := l.newRunReader(run, func(e event.Event) error {
		if e.Session == run {
			stopped = comesToRest(e)
		}
		return each(e)
	})
	if err != nil {
		return err
	}
	err = l.Watch(ctx, run, 20*time.Millisecond, func() error {
		leased, err := l.Leases.Tended(ctx, run) // before the scan, which then has all that the process wrote
		if err != nil {
			return err
		}
		if err := r.catchUp(ctx); err != nil || (leased && !stopped) {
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
	// from is the commit after which it began, and after the last that it has seen.
	from, after uint64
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

// catchUp reads to the end of the log. After a repair it goes back for what it missed.
func (r *runReader) catchUp(ctx context.Context) error {
	again := false
	return r.log.Mending(ctx, r.run, func() (err error) {
		if again {
			r.after = r.from
			clear(r.damaged)
		}
		again = true
		if r.after, err = r.log.Scan(ctx, r.run, r.after, r.take); err != nil {
			return cmp.Or(r.log.Removed(r.run), err)
		}
		return r.finish()
	})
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
	if commit.Seq <= c.commit {
		return nil
	}
	events, broken := c.extend(commit)
	if r.note(commit.Session, broken); broken == nil {
		c.commit = commit.Seq
	}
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
