package eventlog

import (
	"net"
	"syscall"
)

// A command that is alone in a home holds it itself, which spares each commit a trip to another
// process. Nobody else may depend on it, since it can be suspended at any moment. So the second
// command starts a keeper, to which the first hands the home over.

func (h home) handOverSocket() string { return h.path("tmp", "handover") }

// offer makes the holder hand over at the first connection to that socket.
func (h *host) offer() (err error) {
	h.offered, err = listen(h.log.home.handOverSocket(), func(keeper net.Conn) {
		_ = keeper.Close() // it says nothing
		h.stopWork()
	})
	return err
}

// handOver is called once the holder's work has stopped.
func (h *host) handOver() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.offered != nil && !h.closing.Load() {
		h.letGo()
	}
}

// demand asks a command that holds the home to hand it over. One that is suspended is woken for that.
func (h *host) demand() {
	conn, err := dialSocket(h.log.home.handOverSocket())
	if h.busy.Store(err == nil); err == nil {
		if pid := peer(conn); pid != h.asked {
			h.putBackToSleep()
			h.asked = pid
		}
		_ = conn.Close() // as in offer
	}
	if h.asked > 0 && suspended(h.asked) {
		h.woken = syscall.Kill(h.asked, syscall.SIGCONT) == nil
	}
}

// putBackToSleep is called once the woken process has let go.
func (h *host) putBackToSleep() {
	if h.woken {
		_ = syscall.Kill(h.asked, syscall.SIGSTOP) // it may have finished
	}
	h.woken = false
}

// peer returns the id of the process that listens, or 0.
func peer(conn *net.UnixConn) (pid int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(socket uintptr) { pid = peerOf(int(socket)) }) // it fails only once closed
	}
	return pid
}
