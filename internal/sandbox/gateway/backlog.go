package gateway

import (
	"sync"
	"time"

	"github.com/remit/remit/eventlog/event"
)

const (
	maxBacklog = 4
	// linger is how long a response waits for a request whose commit, and so whose sync, it can share.
	linger = 2 * time.Millisecond
)

// backlog is the responses of one connection that have been passed on, and that its next request need not wait for.
type backlog struct {
	room    chan struct{}
	ready   chan event.Data
	closing chan struct{}
	all     sync.WaitGroup
}

func newBacklog() *backlog {
	return &backlog{room: make(chan struct{}, maxBacklog), ready: make(chan event.Data), closing: make(chan struct{})}
}

// add records what prepare returns. If the log has failed, so has the turn.
func (b *backlog) add(c Caller, prepare func() event.Data) {
	if b == nil {
		_, _ = c.Record(prepare())
		return
	}
	b.room <- struct{}{}
	b.all.Go(func() {
		defer func() { <-b.room }()
		data := prepare()
		select {
		case b.ready <- data:
			return
		case <-b.closing:
		case <-time.After(linger):
		}
		_, _ = c.Record(data)
	})
}

// take returns those that wait, for the caller to record.
func (b *backlog) take() (taken []event.Data) {
	for b != nil {
		select {
		case data := <-b.ready:
			taken = append(taken, data)
		default:
			return taken
		}
	}
	return nil
}

// close returns once all are stored.
func (b *backlog) close() {
	close(b.closing)
	b.all.Wait()
}
