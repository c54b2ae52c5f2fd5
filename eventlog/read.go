package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// Read drops what is staged and returns the events that were stored since s
// last read or wrote. A session with any damage gives none, and takes no appends.
func (s *Session) Read(ctx context.Context) ([]event.Event, error) {
	s.staged = nil
	clear(s.objects)
	var events []event.Event
	events, s.err = s.read(ctx)
	if removed := s.log.Removed(s.run); removed != nil { // afterwards, since its erasure looks like damage
		events, s.err = nil, removed
	}
	return events, s.err
}

func (s *Session) read(ctx context.Context) ([]event.Event, error) {
	// The mark comes first: whatever it names was stored before the read begins.
	mark, err := s.log.marks.of(s.run, s.id)
	if err != nil {
		return nil, err
	}
	commits, err := s.walkBack(ctx)
	if err != nil {
		return nil, err
	}
	var all []event.Event
	c, last := chain{head: s.stored, mark: mark}, s.commit
	for _, m := range slices.Backward(commits) {
		events, err := c.extend(commitOf(m))
		if err != nil {
			return nil, s.damage(c.head.Seq+1, err.Error())
		}
		all, last = append(all, events...), m.seq
	}
	if err := c.complete(); err != nil {
		return nil, s.damage(c.head.Seq+1, err.Error())
	}
	s.stored, s.commit = c.head, last
	return all, nil
}

// maxRemoteSteps is where a scan becomes cheaper than a round trip over a network for each commit.
const maxRemoteSteps = 4

// walkBack returns the commits that s has not seen, newest first. It steps
// over one that is lost, so that the chain names the first missing event.
func (s *Session) walkBack(ctx context.Context) ([]*message, error) {
	var commits []*message
	m, err := s.log.get(ctx, eventStream, query{LastFor: s.subject()})
	for err == nil && m != nil && m.seq > s.commit {
		commits = append(commits, m)
		after, _ := strconv.ParseUint(m.header.Get(afterHeader), 10, 64) // the chain judges a bad one
		if after <= s.commit || after >= m.seq {
			break
		}
		later := m.seq
		if m = nil; s.log.cluster == nil || len(commits) < maxRemoteSteps {
			m, err = s.log.get(ctx, eventStream, query{Seq: after})
		}
		if err == nil && (m == nil || m.subject != s.subject()) {
			earlier, err := s.scanBefore(ctx, later)
			return append(commits, earlier...), err
		}
	}
	return commits, err
}

func (s *Session) scanBefore(ctx context.Context, end uint64) ([]*message, error) {
	var commits []*message
	err := s.log.scan(ctx, s.subject(), s.commit, func(m *message) error {
		if m.seq < end {
			commits = append(commits, m)
		}
		return nil
	})
	slices.Reverse(commits)
	return commits, err
}

func (s *Session) damage(seq uint64, reason string) error {
	return &Damage{Run: s.run, Session: s.id, Seq: seq, Reason: reason}
}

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
		leased, err := l.Tended(ctx, run) // before the scan, which then has all that the process wrote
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

// chain checks one session against itself and against its mark.
type chain struct{ head, mark event.Head }

// extend returns the commit's events, as far as they continue the chain.
func (c *chain) extend(commit Commit) ([]event.Event, error) {
	events, unreadable := commit.Events()
	for i, e := range events {
		if err := e.Follows(c.head); err != nil {
			return events[:i], err
		}
		if e.Seq == c.mark.Seq && e.Hash != c.mark.Hash {
			return events[:i], errNotAcknowledged
		}
		c.head = e.Head()
	}
	return events, unreadable
}

func (c *chain) complete() error {
	_, err := Reached(c.head, c.mark)
	return err
}

var errNotAcknowledged = errors.New("it is not the event that was acknowledged")

// Reached checks a session's head against one that was acknowledged. If it
// falls short, it returns the first event that is wrong, and why.
func Reached(head, acknowledged event.Head) (uint64, error) {
	switch {
	case head.Seq < acknowledged.Seq:
		return head.Seq + 1, fmt.Errorf("it is missing; the log acknowledged the session up to event %d", acknowledged.Seq)
	case head.Seq == acknowledged.Seq && head.Hash != acknowledged.Hash:
		return head.Seq, errNotAcknowledged
	}
	return 0, nil
}
