package eventlog

import (
	"context"
	"sync"
)

// recent has the commits that a home's holder has written itself, until the index and the second copy
// have taken them. To read each back from the server twice costs a tenth of a step. It belongs to
// one start of the server, and a deletion replaces it, so that it never has what the stream has given up.
// A writer picks it before it sends, and so cannot add to the next. A nil one holds nothing.
type recent struct {
	mu      sync.Mutex
	commits map[uint64]*message
	bytes   int
	taken   [2]uint64 // by each follower
}

type follower int

const (
	forIndex follower = iota
	forCopy

	maxRecentBytes = 16 << 20
)

func newRecent() *recent { return &recent{commits: map[uint64]*message{}} }

// ownServer is nil unless this process runs the server of a home's streams.
func (l *Log) ownServer() *embedded {
	if l.host != nil && l.Cluster == nil {
		if s := l.host.store.Load(); s != nil {
			return s.server.Load()
		}
	}
	return nil
}

func (e *embedded) recentOf(stream string) *recent {
	if e == nil || stream != eventStream {
		return nil
	}
	return e.recent.Load()
}

func (r *recent) add(m *message) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes += len(m.data); r.bytes > maxRecentBytes { // a follower is far behind, and will scan
		r.commits, r.bytes = map[uint64]*message{}, len(m.data)
	}
	r.commits[m.seq] = m
}

// take passes on the commits that come next after one, with no gap, and returns the place of the last.
func (r *recent) take(who follower, after uint64, each func(*message) error) (uint64, error) {
	if r == nil {
		return after, nil
	}
	r.mu.Lock()
	var next []*message
	for m := r.commits[after+1]; m != nil; m = r.commits[m.seq+1] {
		next = append(next, m)
	}
	r.taken[who] = after + uint64(len(next))
	for seq, m := range r.commits {
		if seq <= min(r.taken[forIndex], r.taken[forCopy]) {
			delete(r.commits, seq)
			r.bytes -= len(m.data)
		}
	}
	r.mu.Unlock()
	for _, m := range next {
		if err := each(m); err != nil {
			return after, err
		}
		after = m.seq
	}
	return after, nil
}

// Tail is Scan of all runs for the index, which follows the log's end.
func (h Holder) Tail(ctx context.Context, after uint64, each func(Commit) error) (uint64, error) {
	after, err := h.log.ownServer().recentOf(eventStream).take(forIndex, after, func(m *message) error { return each(commitOf(m)) })
	if err != nil {
		return after, err
	}
	return h.log.Scan(ctx, "", after, each)
}
