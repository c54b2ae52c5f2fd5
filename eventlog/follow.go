package eventlog

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/remit/remit/eventlog/event"
)

// Commit is the events that one append stored.
type Commit struct {
	Seq          uint64 // its place in the log
	Run, Session string
	data         []byte
	header       nats.Header
}

func commitOf(m *message) Commit {
	run, session, _ := strings.Cut(strings.TrimPrefix(m.subject, eventPrefix), ".")
	return Commit{Seq: m.seq, Run: run, Session: session, data: m.data, header: m.header}
}

// Events parses the commit and checks each hash, but not the chain. With an
// error it returns the events before the bad one.
func (c Commit) Events() ([]event.Event, error) {
	events := make([]event.Event, 0, bytes.Count(c.data, []byte("\n")))
	for line := range bytes.Lines(c.data) {
		e, err := event.Parse(bytes.TrimSuffix(line, []byte("\n")))
		if err != nil {
			return events, err
		}
		if e.Run != c.Run || e.Session != c.Session {
			return events, errors.New("it belongs to another session")
		}
		e.Cursor = event.Cursor{Commit: c.Seq, Index: len(events)}
		events = append(events, e)
	}
	return events, nil
}

// Decode passes on the events of the wanted types, or with an error none.
func (c Commit) Decode(wanted func(event.Type) bool, fetch event.Fetch, each func(event.Event, event.Data)) error {
	if types := c.header.Get(typesHeader); types != "" && !slices.ContainsFunc(strings.Fields(types), func(t string) bool { return wanted(event.Type(t)) }) {
		return nil
	}
	events, err := c.Events()
	events = slices.DeleteFunc(events, func(e event.Event) bool { return !wanted(e.Type) })
	all := make([]event.Data, len(events))
	for i := 0; i < len(events) && err == nil; i++ {
		all[i], err = Decode(events[i], fetch)
	}
	for i := 0; i < len(events) && err == nil; i++ {
		each(events[i], all[i])
	}
	return err
}

// Digest tells this commit from one that took its place in a restored log.
func (c Commit) Digest() string { return event.Digest(c.data) }

// CommitAt returns the commit at seq, if the log has one.
func (l *Log) CommitAt(ctx context.Context, seq uint64) (Commit, bool, error) {
	m, err := l.get(ctx, eventStream, query{Seq: seq})
	if m == nil {
		return Commit{}, false, err
	}
	return commitOf(m), true, nil
}

func runFilter(prefix, run string) string {
	if run == "" {
		return prefix + ">"
	}
	return prefix + run + ".*"
}

// Scan passes on the commits that come later than after, of one run or, with
// run "", of all. It ends at the end of the log and returns the last one's place.
func (l *Log) Scan(ctx context.Context, run string, after uint64, each func(Commit) error) (uint64, error) {
	filter := runFilter(eventPrefix, run)
	if run == "" {
		filter = "" // spares the server from matching subjects
	}
	take := func(m *message) error {
		if err := each(commitOf(m)); err != nil {
			return err
		}
		after = m.seq
		return nil
	}
	var walked []*message
	var err error
	if run != "" && after == 0 && l.pace.walks {
		walked, err = l.walkRun(ctx, run)
	}
	for i := 0; i < len(walked) && err == nil; i++ {
		err = take(walked[i])
	}
	if err == nil {
		err = l.backend.scan(ctx, eventStream, filter, after, take)
	}
	return after, err
}

func (l *Log) scanDirect(ctx context.Context, stream, subject string, after uint64, each func(*message) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type fetched struct {
		batch []*message
		more  bool
		err   error
	}
	fetch := func(after uint64) (f fetched) {
		f.batch, f.more, f.err = l.getBatch(ctx, stream, subject, after+1)
		return f
	}
	ahead := make(chan fetched, 1) // the server reads the next batch while this one is passed on
	for f := fetch(after); ; f = <-ahead {
		if f.more = f.more && f.err == nil; f.more {
			go func(after uint64) { ahead <- fetch(after) }(f.batch[len(f.batch)-1].seq)
		}
		for _, m := range f.batch {
			if err := each(m); err != nil {
				return err
			}
		}
		if !f.more {
			return f.err
		}
	}
}

// Follow is Scan that goes on until ctx ends or each fails. Given types, it
// passes on only the commits that hold one of them. A slow follower falls
// behind and misses nothing; it never holds up a writer.
func (l *Log) Follow(ctx context.Context, run string, after uint64, each func(Commit) error, types ...event.Type) error {
	wanted := func(t event.Type) bool { return slices.Contains(types, t) }
	f := l.Feed(run, wanted, func(_ context.Context, c Commit) error {
		if !holds(c.header, types) {
			return nil
		}
		return each(c)
	})
	if f.after = after; l.pace.hearsAll && len(types) > 0 {
		return f.follow(ctx)
	}
	return l.watch(ctx, runFilter(storedPrefix, run), types, 0, func() error { return f.CatchUp(ctx) })
}

func holds(header nats.Header, types []event.Type) bool {
	for t := range strings.FieldsSeq(header.Get(typesHeader)) {
		if slices.Contains(types, event.Type(t)) {
			return true
		}
	}
	return len(types) == 0
}
