package eventlog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/eventlog/internal/segment"
	"github.com/remit/remit/internal/base/disk"
)

// Each server of a cluster has a second copy too. NATS may lose the end of a stream and give its
// sequences out again, so the copy is in generations, and a new one begins whenever that has happened.

func (s *store) generation(n int) *secondCopy {
	return &secondCopy{folder: s.home.path("log", "cluster", copyFolder, strconv.Itoa(n))}
}

func (s *store) generations() (all []*secondCopy) {
	for n := 1; ; n++ {
		if _, absent := os.Lstat(s.generation(n).folder); absent != nil {
			return all
		}
		all = append(all, s.generation(n))
	}
}

func (s *store) catchUpCluster(ctx context.Context) error {
	if connection := s.log.link.current(); s.connection != connection {
		if err := s.chooseGeneration(ctx); err != nil {
			return err
		}
		s.connection = connection
	}
	_, err := s.copy.catchUp(ctx, s.log.backend.scan)
	return err
}

func (s *store) chooseGeneration(ctx context.Context) error {
	n := max(1, len(s.generations()))
	s.copy = *s.generation(n)
	if _, err := s.copy.open(); err != nil {
		return err
	}
	for _, stream := range storedStreams {
		firsts, _ := s.copy.of(stream).List() // open has listed them
		if len(firsts) == 0 {
			continue
		}
		span, _ := s.copy.of(stream).Read(firsts[len(firsts)-1])
		info, err := s.log.Cluster.streamInfo(ctx, stream)
		if err != nil {
			return err
		}
		same := info.State.LastSeq >= span.Last
		if count := len(span.Messages); same && count > 0 {
			m, err := s.log.get(ctx, stream, query{Seq: span.Messages[count-1].Seq})
			if err != nil {
				return err
			}
			same = m == nil || m.copied().Equal(span.Messages[count-1])
		}
		if !same {
			s.copy = *s.generation(n + 1)
			_, err := s.copy.open()
			return cmp.Or(err, disk.MkdirAll(s.copy.folder))
		}
	}
	return nil
}

// putBack stores again what NATS has lost of a run or an object, or with "" of any run.
func (s *store) putBack(ctx context.Context, what string) error {
	ctx = AsIs(ctx)
	if s.connection = nil; event.IsDigest(what) {
		return s.putBackObject(ctx, what)
	}
	runs, err := []string{what}, s.catchUp(ctx)
	if what == "" && err == nil {
		runs, err = s.log.Runs()
	}
	for i := 0; i < len(runs) && err == nil; i++ {
		if damage := s.log.ReadRun(ctx, runs[i], func(event.Event) error { return nil }); errors.Is(damage, ErrCorrupt) {
			if err = s.putBackRun(ctx, runs[i]); what == "" && errors.Is(err, ErrBusy) {
				err = nil
			}
		}
	}
	return err
}

func (s *store) eachCopied(stream string, wanted func(subject string) bool, take func(segment.Message) error) error {
	for _, generation := range s.generations() {
		if err := generation.each(stream, wanted, take); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) putBackObject(ctx context.Context, digest string) error {
	chunks := map[string][]byte{}
	err := s.eachCopied(objectStream, func(subject string) bool { return digestIn(subject) == digest }, func(m segment.Message) error {
		chunks[m.Subject] = m.Data
		return nil
	})
	var content []byte
	for n := range len(chunks) {
		content = append(content, chunks[chunkSubject(digest, n)]...)
	}
	if err != nil || len(chunks) == 0 || event.Digest(content) != digest {
		return err
	}
	s.log.stored.remove(digest)
	if err := s.log.putObject(ctx, digest, content); err != nil {
		return err
	}
	s.log.tellRepaired("NATS had lost the object %.12s, which this server's second copy has put back", digest)
	return s.log.noteRepair(ctx)
}

// putBackRun writes the whole run anew, since a commit that came back later than its successors would be out of order.
// If that is cut short, the run lacks its end, and is put back again.
func (s *store) putBackRun(ctx context.Context, run string) error {
	l := s.log
	release, err := l.Leases.take(ctx, run) // with no wait, since the reader that has asked may have the lease
	if err != nil {
		return err
	}
	defer release()
	marks, err := l.marks.all(run)
	if err != nil {
		return err
	}
	var whole []Commit
	chains, broken := map[string]*chain{}, false
	for session, mark := range marks {
		chains[session] = &chain{mark: mark}
	}
	take := func(commit Commit) {
		c := cmp.Or(chains[commit.Session], &chain{})
		chains[commit.Session] = c
		if events, _ := commit.Events(); len(events) > 0 && events[0].Seq <= c.head.Seq {
			broken = broken || !slices.ContainsFunc(whole, func(has Commit) bool { return string(has.data) == string(commit.data) })
		} else if _, err := c.extend(commit); err != nil {
			broken = true
		} else {
			whole = append(whole, commit)
		}
	}
	ofRun := func(subject string) bool { return commitOf(&message{subject: subject}).Run == run }
	if err := s.eachCopied(eventStream, ofRun, func(m segment.Message) error { take(commitOf(original(m))); return nil }); err != nil {
		return err
	}
	var left []uint64
	if _, err := l.Scan(ctx, run, 0, func(c Commit) error { left = append(left, c.Seq); take(c); return nil }); err != nil {
		return err
	}
	if broken || slices.ContainsFunc(slices.Collect(maps.Values(chains)), func(c *chain) bool { return c.complete() != nil }) {
		return nil // the reader reports it
	}
	for _, seq := range left {
		if err := l.delete(ctx, eventStream, seq, true); err != nil {
			return err
		}
	}
	last := map[string]uint64{}
	for _, c := range whole {
		msg := &nats.Msg{Subject: eventPrefix + run + "." + c.Session, Data: c.data, Header: nats.Header{
			afterHeader: {strconv.FormatUint(last[c.Session], 10)}, typesHeader: c.header[typesHeader],
		}}
		if last[c.Session], err = l.put(ctx, eventStream, msg, last[c.Session]); err != nil {
			return err
		}
	}
	l.tellRepaired("NATS had lost a part of run %.8s, which this server's second copy has put back", run)
	return l.noteRepair(ctx)
}

// EraseCopy does in this server's second copy what erasures have done in the cluster since it last did.
func (r Removals) EraseCopy(ctx context.Context, above Eraser) error {
	return r.eraseCopy(ctx, above, false)
}

// eraseCopy is told to go again by an erasure, since an earlier pass may have come before the objects had gone.
func (r Removals) eraseCopy(ctx context.Context, above Eraser, again bool) error {
	l, s := r.log, r.log.host.store.Load()
	keys, err := l.Table(removedTable).Keys()
	note, count := l.home.path("log", "cluster", "erasures"), strconv.Itoa(len(keys))
	if done, _ := os.ReadFile(note); err != nil || len(keys) == 0 || string(done) == count && !again {
		return err
	}
	c, err := l.newCensus(ctx, above)
	if err == nil {
		err = c.catchUp(ctx)
	}
	if err != nil {
		return err
	}
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	present, err := l.chunks(ctx)
	for _, generation := range s.generations() {
		err = cmp.Or(err, generation.erase(func(subject string) bool {
			digest := digestIn(subject)
			return l.removedSubject(subject) || digest != "" && err == nil && len(c.unreadable) == 0 && present[subject] == 0 && !c.used[digest]
		}, true))
	}
	// A home that was moved in still has its own store, which no server reads, and so none can erase in part.
	for _, old := range []string{l.home.jetStream(), l.home.damaged(), l.home.path("log", copyFolder, eventStream), l.home.path("log", copyFolder, objectStream)} {
		err = cmp.Or(err, disk.RemoveAll(old))
	}
	if s.connection = nil; err != nil {
		return err
	}
	return disk.WriteFile(note, []byte(count))
}
