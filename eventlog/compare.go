package eventlog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/internal/segment"
)

// comparison makes the copy of one stream all that the stream should be. The copy gains
// what only the stream has. What only the copy has stays, if the chain or its digest vouches for it.
type comparison struct {
	log    *Log
	server *embedded
	stream string
	copy   *secondCopy

	missing map[string]int // by subject, how many messages the stream lacks or has otherwise
	mended  bool           // the copy was damaged
	gaps    bool           // both may have lost the same message
	behind  bool           // the stream would give out a sequence again
}

func (c *comparison) run(ctx context.Context) error {
	c.missing = map[string]int{}
	err := c.merge(ctx, func(m segment.Message) bool {
		c.missing[m.Subject]++
		return true
	})
	if err != nil || len(c.missing) == 0 {
		return err
	}
	judge := c.judgeCommits
	if c.stream == objectStream {
		judge = c.judgeChunks
	}
	refusedFrom, err := judge()
	if err != nil || len(refusedFrom) == 0 {
		return err
	}
	c.gaps = true
	clear(c.missing)
	return c.merge(ctx, func(m segment.Message) bool {
		if from, refused := refusedFrom[m.Subject]; refused && m.Seq >= from {
			return false
		}
		c.missing[m.Subject]++
		return true
	})
}

// merge goes through both, a segment at a time. keep decides on each message of the copy that the stream lacks or has otherwise.
func (c *comparison) merge(ctx context.Context, keep func(segment.Message) bool) error {
	dir := c.copy.of(c.stream)
	firsts, err := dir.List()
	if err != nil {
		return err
	}
	end, err := c.server.lastSequence(ctx, c.stream)
	if err != nil {
		return err
	}
	stored := c.server.cursor(c.stream, end)
	for next := uint64(1); next <= end || len(firsts) > 0; {
		span, intact, exists := segment.Span{First: next, Last: next - 1}, false, len(firsts) > 0 && firsts[0] <= next
		if exists {
			span, intact = dir.Read(firsts[0])
			firsts = firsts[1:]
		}
		room := 0
		if span.Last < span.First { // the copy has nothing here
			if span.Last, room = max(end, span.Last), 2*segment.Size; len(firsts) > 0 {
				span.Last = firsts[0] - 1
			}
		}
		theirs, last, err := stored.upTo(ctx, span.Last, room)
		if err != nil {
			return err
		}
		merged, dropped := c.union(span.Messages, theirs, keep)
		if exists && (!intact || dropped) {
			if err := c.log.home.setAside(dir.Path(span.First)); err != nil {
				return err
			}
		}
		if !intact || !slices.EqualFunc(merged, span.Messages, segment.Message.Equal) {
			if err := dir.Write(segment.Span{First: span.First, Last: last, Messages: merged}); err != nil {
				return err
			}
		}
		c.mended = c.mended || !intact && (exists || len(firsts) > 0)
		c.gaps = c.gaps || !intact && uint64(len(merged)) < last+1-span.First
		c.behind, next = last > end, max(next, last+1)
	}
	return nil
}

func (c *comparison) union(copied, stored []segment.Message, keep func(segment.Message) bool) (merged []segment.Message, dropped bool) {
	bySeq := map[uint64]segment.Message{}
	for _, m := range stored {
		bySeq[m.Seq] = m
	}
	for _, m := range copied {
		switch {
		case m.Equal(bySeq[m.Seq]), c.log.removedSubject(m.Subject):
		case keep(m):
			bySeq[m.Seq] = m
		default:
			dropped = true
		}
	}
	return slices.SortedFunc(maps.Values(bySeq), func(a, b segment.Message) int { return cmp.Compare(a.Seq, b.Seq) }), dropped
}

func (l *Log) removedSubject(subject string) bool {
	return strings.HasPrefix(subject, eventPrefix) && errors.Is(l.Removed(commitOf(&message{subject: subject}).Run), ErrRemoved)
}

// judgeCommits refuses a session's commits from a gap on, and all of them if they contradict each other or its mark.
func (c *comparison) judgeCommits() (refusedFrom map[string]uint64, err error) {
	refusedFrom, chains := map[string]uint64{}, map[string]*chain{}
	err = c.copy.each(c.stream, func(subject string) bool { return c.missing[subject] > 0 }, func(copied segment.Message) error {
		m := original(copied)
		commit := commitOf(m)
		if chains[m.subject] == nil {
			mark, err := c.log.marks.of(commit.Run, commit.Session)
			if chains[m.subject] = (&chain{mark: mark}); err != nil {
				return err
			}
		}
		if _, refused := refusedFrom[m.subject]; refused {
			return nil
		}
		if events, _ := commit.Events(); len(events) > 0 && events[0].Seq > chains[m.subject].head.Seq+1 {
			refusedFrom[m.subject] = m.seq
		} else if _, broken := chains[m.subject].extend(commit); broken != nil {
			refusedFrom[m.subject] = 0
		}
		return nil
	})
	return refusedFrom, err
}

// judgeChunks refuses the chunks of an object that does not match its digest.
func (c *comparison) judgeChunks() (refusedFrom map[string]uint64, err error) {
	objects := map[string]*assembly{}
	for subject := range c.missing {
		objects[digestIn(subject)] = &assembly{sum: sha256.New(), early: map[string][]byte{}}
	}
	err = c.copy.each(c.stream, func(subject string) bool { return objects[digestIn(subject)] != nil }, func(m segment.Message) error {
		objects[digestIn(m.Subject)].add(m)
		return nil
	})
	refusedFrom = map[string]uint64{}
	for subject := range c.missing {
		if digest := digestIn(subject); hex.EncodeToString(objects[digest].sum.Sum(nil)) != digest {
			refusedFrom[subject] = 0
		}
	}
	return refusedFrom, err
}

// assembly hashes an object's chunks in their order, whichever order they come in.
type assembly struct {
	sum   hash.Hash
	next  int
	early map[string][]byte
}

func (a *assembly) add(m segment.Message) {
	a.early[m.Subject[strings.LastIndexByte(m.Subject, '.')+1:]] = m.Data
	for {
		chunk, has := a.early[strconv.Itoa(a.next)]
		if !has {
			return
		}
		delete(a.early, strconv.Itoa(a.next))
		a.sum.Write(chunk)
		a.next++
	}
}
