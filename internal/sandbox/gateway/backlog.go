package gateway

import "sync"

const maxBacklog = 4

// backlog stores the responses of one connection that have been passed on, so that its next request need not wait for them.
type backlog struct {
	room chan struct{}
	all  sync.WaitGroup
}

func newBacklog() *backlog { return &backlog{room: make(chan struct{}, maxBacklog)} }

// add stores at once if there is no backlog.
func (b *backlog) add(store func()) {
	if b == nil {
		store()
		return
	}
	b.room <- struct{}{}
	b.all.Go(func() {
		store()
		<-b.room
	})
}
