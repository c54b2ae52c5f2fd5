package eventlog

import (
	"cmp"
	"errors"
	"net"
	"sync"

	"github.com/gofrs/flock"

	"github.com/remit/remit/internal/base/fault"
)

// host decides, at each connect and reconnect, whether this process runs the
// server or dials the one that does. Two servers on one store would lose
// acknowledged writes, so the lock comes first and goes last.
type host struct {
	home     home
	token    string
	thorough bool
	stores   bool   // else the log is a cluster's, and the server only joins the home's processes
	alarm    func() // called when the server reports an error
	lock     *flock.Flock
	holding  chan struct{}

	mu     sync.Mutex
	server *embedded
	relay  *relay
	failed error // why the server last failed to start
	closed bool
}

func newHost(h home, token string, thorough, stores bool, alarm func()) *host {
	return &host{home: h, token: token, thorough: thorough, stores: stores, alarm: alarm, lock: flock.New(h.path("log", "lock")), holding: make(chan struct{})}
}

// InProcessConn implements nats.InProcessConnProvider.
func (h *host) InProcessConn() (net.Conn, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, net.ErrClosed
	}
	if h.server == nil {
		locked, err := h.lock.TryLock()
		if err == nil && !locked {
			h.failed = nil
			return dialRelay(h.home)
		}
		if err == nil {
			err = h.start()
		}
		if err != nil {
			h.failed = h.home.explain(fault.New(codeUnavailable, "cannot open the log in %s: %w", h.home.store(), err))
			return nil, errors.Join(err, h.lock.Unlock())
		}
		h.failed = nil
		close(h.holding)
	}
	return h.server.InProcessConn()
}

func (h *host) start() error {
	if h.stores {
		if err := cmp.Or(h.home.clearStaging(), recoverStore(h.home, h.thorough)); err != nil {
			return err
		}
	}
	server, err := startEmbedded(h.home, h.token, h.stores, h.alarm)
	if err != nil {
		return err
	}
	if h.relay, err = startRelay(h.home, server.InProcessConn); err != nil {
		server.stop()
		return err
	}
	h.server = server
	return nil
}

func (h *host) failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failed
}

// complaint is the last error that this process's server logged, if any.
func (h *host) complaint() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.server == nil {
		return ""
	}
	return h.server.logger.last()
}

func (h *host) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	if h.server != nil {
		h.relay.stop()
		h.server.stop()
		_ = h.home.clearStaging() // the next start tries again
		if h.stores && h.server.logger.last() == "" {
			stampBlocks(h.home)
		}
		h.server = nil
	}
	return h.lock.Unlock()
}
