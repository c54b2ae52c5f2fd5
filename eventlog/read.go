package eventlog

import (
	"context"
	"slices"
	"strconv"

	"github.com/remit/remit/eventlog/event"
)

// Read drops what is staged and returns the events that were stored since s
// last read or wrote. A session with any damage gives none, and takes no appends.
func (s *Session) Read(ctx context.Context) ([]event.Event, error) {
	s.staged, s.size = nil, 0
	clear(s.objects)
	var events []event.Event
	s.err = s.log.Mending(ctx, s.run, func() (err error) {
		events, err = s.read(ctx)
		return err
	})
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
	if err := s.learn(ctx, all); err != nil {
		return nil, err
	}
	s.stored, s.commit = c.head, last
	return all, nil
}

// skipsPerStep is how many commits of others a scan passes over in the time of one step of a walk.
const skipsPerStep = 256

// walkBack returns the commits that s has not seen, newest first. A scan takes over once the walk has
// cost as much as it would. It also steps over one that is lost, so that the chain names the first missing event.
func (s *Session) walkBack(ctx context.Context) ([]*message, error) {
	var commits []*message
	pace, oldest := s.log.pace, s.commit
	m, err := s.log.get(ctx, eventStream, query{LastFor: s.subject()})
	for err == nil && m != nil && m.seq > s.commit {
		commits = append(commits, m)
		after, _ := strconv.ParseUint(m.header.Get(afterHeader), 10, 64) // the chain judges a bad one
		if after <= s.commit || after >= m.seq {
			break
		}
		if pace.walks && len(commits) == pace.minSteps {
			if first, _ := s.log.get(ctx, eventStream, query{Seq: s.commit + 1, NextFor: s.subject()}); first != nil { // it only guides the choice
				oldest = first.seq
			}
		}
		later := m.seq
		if m = nil; len(commits) < pace.minSteps || pace.walks && after > oldest+skipsPerStep*uint64(len(commits)) {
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
	err := s.log.backend.scan(ctx, eventStream, s.subject(), s.commit, func(m *message) error {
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
