package worker

import (
	"context"
	"sync"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/finding"
)

// book is a run's findings, read from the log when a tool needs them, and each commit once.
type book struct {
	feed *eventlog.Feed

	mu       sync.Mutex
	findings finding.Book
	sessions map[string]*sessionBook
}

func newBook(log *eventlog.Log, run string) *book {
	b, reserves := &book{sessions: map[string]*sessionBook{}}, event.DelegationReserved{}.Type()
	wanted := func(t event.Type) bool { return finding.Concerns(t) || t == reserves }
	b.feed = log.Feed(run, wanted, func(ctx context.Context, commit eventlog.Commit) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		return commit.Decode(wanted, log.Fetch(ctx), b.apply)
	})
	return b
}

type sessionBook struct {
	delegation string
	reports    int
	calls      map[uint64]recorded
}

// recorded is what a call has stored, and the finding that it is about.
type recorded struct {
	id   string
	data event.Data
}

// current calls use with the book at the end of the log.
func (b *book) current(ctx context.Context, use func() error) error {
	if err := b.feed.CatchUp(ctx); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return use()
}

func (b *book) apply(e event.Event, data event.Data) {
	s := b.of(e.Session)
	changed, _ := b.findings.Apply(e, data, s.delegation) // verify tells of what does not fit
	switch d := data.(type) {
	case event.DelegationReserved:
		b.of(d.SessionID).delegation = d.DelegationID
	case event.FindingReported:
		if s.reports++; len(changed) > 0 {
			s.calls[d.Call] = recorded{changed[0], d}
		}
	case event.FindingAssessed:
		s.calls[d.Call] = recorded{d.FindingID, d}
	}
}

func (b *book) of(session string) *sessionBook {
	if b.sessions[session] == nil {
		b.sessions[session] = &sessionBook{calls: map[uint64]recorded{}}
	}
	return b.sessions[session]
}
