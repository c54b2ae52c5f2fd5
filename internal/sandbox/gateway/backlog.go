package gateway

// backlog stores the responses of one connection in order, each while the next request is on its way.
type backlog chan struct{}

// add stores at once if there is no backlog.
func (b backlog) add(store func()) {
	if b == nil {
		store()
		return
	}
	b <- struct{}{}
	go func() {
		store()
		<-b
	}()
}

// close returns once the last is stored.
func (b backlog) close() { b <- struct{}{} }
