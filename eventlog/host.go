package eventlog

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/remit/remit/internal/base/fault"
)

// host decides, at each connect and reconnect, whether this process runs the
// server or dials the one that does. Two servers on one store would lose
// acknowledged writes, so the lock comes first and goes last.
type host struct {
	log     *Log
	token   string
	lock    *flock.Flock
	began   time.Time
	holding chan struct{}
	store   atomic.Pointer[store] // of the holder
	guests  guests                // likewise
	failed  atomic.Pointer[fault.Error]
	busy    atomic.Bool // the holder is repairing, which takes as long as it takes

	// work ends when the holder is to let go.
	work     context.Context
	stopWork context.CancelFunc
	working  sync.WaitGroup
	closing  atomic.Bool

	mu      sync.Mutex
	visit   *visit // of any other process
	relay   *relay
	offered *listener // of a holder that hands over
	shared  bool      // this process has met another in the home
	asked   int       // the process that a keeper has asked to hand over
	woken   bool
}

func newHost(l *Log, token string) *host {
	h := &host{log: l, token: token, lock: flock.New(l.home.path("log", "lock")), began: time.Now(), holding: make(chan struct{})}
	h.work, h.stopWork = context.WithCancel(context.Background())
	h.guests.keeps, h.guests.left = l.opts.Keeper != nil, make(chan struct{})
	return h
}

// ErrHeld means that a keeper is not needed, since another process holds the home.
var ErrHeld = fault.New("home_held", "another process holds the home")

// InProcessConn implements nats.InProcessConnProvider.
func (h *host) InProcessConn() (net.Conn, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.store.Load() == nil && !h.visit.lasts() {
		if h.closing.Load() {
			return nil, net.ErrClosed
		}
		if err := h.findHolder(); err != nil {
			return nil, err
		}
	}
	if s := h.store.Load(); s != nil {
		return s.connect()
	}
	conn, err := dialSocket(h.log.home.socket())
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// findHolder joins the holder, becomes it, or starts one.
func (h *host) findHolder() error {
	opts, home := h.log.opts, h.log.home
	line, absent := dialSocket(home.guestSocket())
	if absent == nil && opts.Keeper != nil {
		h.putBackToSleep()
		h.fail(ErrHeld)
		return errors.Join(ErrHeld, line.Close())
	} else if absent == nil {
		h.shared = true
		return h.join(line)
	}
	if opts.Detach == "" || !h.shared {
		if locked, err := h.lock.TryLock(); locked || err != nil {
			return h.hold(err)
		}
	}
	if opts.Detach == "" {
		if h.demand(); home.format() == 1 && h.asked == 0 && time.Since(h.began) > 2*time.Second {
			h.fail(fault.New("release_mismatch", "a command of an earlier release is using %s", home).WithHint("let it finish, or end it"))
		}
		return absent
	}
	if h.failure() != nil && time.Since(h.began) < time.Second { // each try is a process
		return absent
	}
	h.shared, h.began = true, time.Now()
	line, err := startKeeper(opts.Detach, home)
	if err != nil {
		h.fail(err)
		return err
	}
	return h.join(line)
}

// hold is called with the lock, or with why it could not be tried.
func (h *host) hold(err error) error {
	h.busy.Store(false)
	if h.putBackToSleep(); err == nil {
		err = h.start()
	}
	if h.fail(err); err != nil {
		h.letGo()
		h.guests.dismiss()
		return err
	}
	close(h.holding)
	return nil
}

// start listens before the server is up, so that the other processes know whom they wait for.
func (h *host) start() (err error) {
	s := &store{log: h.log, home: h.log.home, token: h.token}
	s.starting.Lock()
	defer s.starting.Unlock()
	if h.store.Store(s); h.log.opts.Detach != "" {
		err = h.offer()
	} else if h.relay, err = startRelay(h.log.home.socket(), s.connect); err == nil {
		err = h.guests.listen(h.log.home.guestSocket(), h.log.opts.Keeper)
	}
	if err != nil {
		return err
	}
	return s.open()
}

// fail notes why the server is not running, or with nil that it is.
func (h *host) fail(err error) {
	var f *fault.Error
	if known, is := errors.AsType[*fault.Error](err); is {
		f = known
	} else if err != nil {
		f = fault.From(h.log.home.explain(fault.New(codeUnavailable, "cannot open the log in %s: %w", h.log.home.store(), err)))
	}
	if h.failed.Swap(f) != f {
		h.guests.announce(func(n *notice) { n.Failed = f })
	}
}

func (h *host) failure() error {
	if f := h.failed.Load(); f != nil {
		return f
	}
	return nil
}

// beBusy keeps every process of the home patient until done is called.
func (h *host) beBusy() (done func()) {
	set := func(busy bool) {
		h.busy.Store(busy)
		h.guests.announce(func(n *notice) { n.Busy = busy })
	}
	set(true)
	return func() { set(false) }
}

// complaint is the last error that this process's server logged, if any.
func (h *host) complaint() string {
	if s := h.store.Load(); s != nil {
		if server := s.server.Load(); server != nil {
			return server.logger.last()
		}
	}
	return ""
}

// serve does the holder's work for as long as this process is the holder.
func (h *host) serve() {
	h.working.Go(func() {
		select {
		case <-h.holding:
		case <-h.work.Done():
		}
		s := h.store.Load()
		if s == nil {
			return
		}
		// The work above the log stops first, since it gives orders.
		ctx, stop := context.WithCancel(context.Background())
		var tending sync.WaitGroup
		tending.Go(func() { s.serve(ctx) })
		if above := h.log.opts.WhileHolding; above != nil {
			if err := above(h.work, h.log); err != nil {
				h.log.Holder.Tell(err)
			}
		}
		<-h.work.Done()
		stop()
		tending.Wait()
		h.handOver()
	})
}

func (h *host) letGo() {
	h.guests.stopListening()
	if h.relay != nil {
		h.relay.stop()
	}
	if s := h.store.Load(); s != nil {
		s.close()
	}
	h.store.Store(nil)
	if h.offered != nil {
		h.offered.close()
		h.shared = h.work.Err() != nil
	}
	_ = h.lock.Unlock() // it goes with the process at the latest
	h.relay, h.offered = nil, nil
}

// stop ends the holder's work, while the log is still open.
func (h *host) stop() {
	h.closing.Store(true)
	h.stopWork()
	h.working.Wait()
}

func (h *host) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.letGo()
	h.guests.dismiss()
	h.visit.end()
}

// Holder is the one process of a home that has its lock, and what the others share with it on this machine.
type Holder struct{ log *Log }

// Holding is closed once this process has held the home's lock.
func (h Holder) Holding() <-chan struct{} { return h.log.host.holding }

// Deserted is closed when the last process that used a keeper has gone.
func (h Holder) Deserted() <-chan struct{} { return h.log.host.guests.left }

// Tell warns this process and, if it is the holder, all others of the home.
func (h Holder) Tell(warning error) {
	h.log.opts.Warn(warning)
	h.log.host.guests.announce(func(n *notice) { n.Warning = fault.From(warning) })
}
