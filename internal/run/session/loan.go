package session

import (
	"context"
	"errors"
	"sync"

	"github.com/remit/remit/eventlog/event"
)

// maxShared keeps a shared commit well within what one can hold.
const maxShared = 256

// loan lends a tool the session for as long as its call lasts. The driver does nothing meanwhile,
// and what the tool leaves running, such as a dial, can record nothing afterwards.
type loan struct {
	driver *Driver

	writing sync.Mutex
	ended   bool

	mu      sync.Mutex
	waiting []*appending
}

type appending struct {
	events []event.Data
	stored bool
	seq    uint64
	err    error
}

// append shares a commit, and so a sync, among those who wait for one together.
func (l *loan) append(ctx context.Context, events []event.Data) (uint64, error) {
	own := &appending{events: events}
	l.mu.Lock()
	l.waiting = append(l.waiting, own)
	l.mu.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.ended && !own.stored {
		return 0, errors.New("the call has ended")
	}
	for !own.stored {
		l.mu.Lock()
		batch := l.waiting[:min(len(l.waiting), maxShared)]
		l.waiting = l.waiting[len(batch):]
		l.mu.Unlock()
		for _, e := range batch {
			e.seq = l.driver.Record(e.events...)
		}
		err := l.driver.Commit(ctx)
		for _, e := range batch {
			e.stored, e.err = true, err
		}
	}
	return own.seq, own.err
}

func (l *loan) end() {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.ended = true
}
