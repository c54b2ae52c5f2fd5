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

	mu     sync.Mutex
	visit  *visit // of any other process
	relay  *relay
	closed bool

	stopServing context.CancelFunc
	served      sync.WaitGroup
}

func newHost(l *Log, token string) *host {
	h := &host{log: l, token: token, lock: flock.New(l.home.path("log", "lock")), began: time.Now(), holding: make(chan struct{}), stopServing: func() {}}
	h.guests.keeps, h.guests.left = l.opts.Keeper != nil, make(chan struct{})
	return h
}

// ErrHeld means that a keeper is not needed, since another process holds the home.
var ErrHeld = fault.New("home_held", "another process holds the home")

// InProcessConn implements nats.InProcessConnProvider.
func (h *host) InProcessConn() (net.Conn, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, net.ErrClosed
	}
	if h.store.Load() == nil && !h.visit.lasts() {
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

// findHolder joins the holder, starts one, or becomes it.
func (h *host) findHolder() error {
	opts, home := h.log.opts, h.log.home
	line, absent := dialSocket(home.guestSocket())
	switch {
	case absent == nil && opts.Keeper != nil:
		h.fail(ErrHeld)
		return errors.Join(ErrHeld, line.Close())
	case absent == nil:
		return h.join(line)
	case opts.Detach != "":
		if h.failure() != nil && time.Since(h.began) < time.Second { // each try is a process
			return absent
		}
		h.began = time.Now()
		line, err := startKeeper(opts.Detach, home)
		if err != nil {
			h.fail(err)
			return err
		}
		return h.join(line)
	}
	locked, err := h.lock.TryLock()
	if err == nil && !locked {
		if home.format() == 1 && time.Since(h.began) > 2*time.Second {
			h.fail(fault.New("release_mismatch", "a command of an earlier release is using %s", home).WithHint("let it finish, or end it"))
		}
		return absent
	}
	if err == nil {
		err = h.hold()
	}
	if h.fail(err); err != nil {
		h.letGo()
		h.guests.dismiss()
		return errors.Join(err, h.lock.Unlock())
	}
	close(h.holding)
	return nil
}

// hold listens before the server is up, so that the other processes know whom they wait for.
func (h *host) hold() (err error) {
	s := &store{log: h.log, home: h.log.home, token: h.token}
	s.starting.Lock()
	defer s.starting.Unlock()
	h.store.Store(s)
	if h.relay, err = startRelay(h.log.home.socket(), s.connect); err != nil {
		return err
	}
	if err := h.guests.listen(h.log.home.guestSocket(), h.log.opts.Keeper); err != nil {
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

// serve does the holder's work from when this process is the holder.
func (h *host) serve() {
	var ctx context.Context
	ctx, h.stopServing = context.WithCancel(context.Background())
	h.served.Go(func() {
		select {
		case <-h.holding:
			h.store.Load().serve(ctx)
		case <-ctx.Done():
		}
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
	h.relay = nil
}

func (h *host) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	h.letGo()
	err := h.lock.Unlock()
	h.guests.dismiss()
	h.visit.end()
	return err
}

// Holder is the one process of a home that has its lock, and what the others share with it on this machine.
type Holder struct{ log *Log }

// Holding is closed once this process holds the home's lock, which it then
// keeps until Close. The holder owns whatever else only one process may open.
func (h Holder) Holding() <-chan struct{} { return h.log.host.holding }

// Deserted is closed when the last process that used a keeper has gone.
func (h Holder) Deserted() <-chan struct{} { return h.log.host.guests.left }

// Tell warns this process and, if it is the holder, all others of the home.
func (h Holder) Tell(warning error) {
	h.log.opts.Warn(warning)
	h.log.host.guests.announce(func(n *notice) { n.Warning = fault.From(warning) })
}
