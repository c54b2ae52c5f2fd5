package eventlog

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// Each process has a line to the holder, apart from its connection to the server, which a repair
// restarts. The holder sends notices down it, and a keeper lives for as long as it has a line.

func (h home) guestSocket() string { return h.path("tmp", "guests") }

// notice is the holder's state, and perhaps a warning.
type notice struct {
	Busy    bool         `json:"busy,omitempty"`
	Failed  *fault.Error `json:"failed,omitempty"`
	Warning *fault.Error `json:"warning,omitempty"`
}

// guests are the holder's ends of the lines.
type guests struct {
	keeps bool          // the holder is a keeper
	left  chan struct{} // closed when a keeper's last guest has gone

	mu       sync.Mutex
	listener *listener
	lines    map[net.Conn]bool
	state    notice
}

func (g *guests) listen(path string, first net.Conn) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	var err error
	if g.listener, err = listen(path, func(line net.Conn) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.admit(line)
	}); first != nil {
		g.admit(first)
	}
	return err
}

func (g *guests) admit(line net.Conn) {
	if g.listener == nil {
		_ = line.Close() // it finds the next holder
		return
	}
	if g.lines == nil {
		g.lines = map[net.Conn]bool{}
	}
	g.lines[line] = true
	send(line, g.state)
	go func() {
		_, _ = io.Copy(io.Discard, line) // until the guest leaves or dies
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.keeps && len(g.lines) == 1 && g.listener != nil { // its line stays open, so that it can wait for the keeper's end
			g.listener.close()
			g.listener = nil
			close(g.left)
			return
		}
		delete(g.lines, line)
		_ = line.Close() // nothing is waiting to be sent
	}()
}

// send waits for no guest: one that sleeps misses what its socket has no room for.
func send(line net.Conn, n notice) {
	_ = line.SetWriteDeadline(time.Now().Add(50 * time.Millisecond))
	_ = json.NewEncoder(line).Encode(n)
}

func (g *guests) announce(change func(*notice)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.state)
	for line := range g.lines {
		send(line, g.state)
	}
	g.state.Warning = nil
}

func (g *guests) stopListening() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		g.listener.close()
		g.listener = nil
	}
}

func (g *guests) dismiss() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for line := range g.lines {
		_ = line.Close() // as in admit
	}
}

// visit is a guest's end of its line.
type visit struct {
	line *net.UnixConn
	over chan struct{}
}

// join returns once the holder has spoken.
func (h *host) join(line *net.UnixConn) error {
	v, notices := &visit{line, make(chan struct{})}, json.NewDecoder(line)
	hear := func() error {
		var n notice
		err := notices.Decode(&n)
		if h.busy.Store(n.Busy); err == nil {
			h.failed.Store(n.Failed)
		}
		if n.Warning != nil {
			h.log.opts.Warn(n.Warning)
		}
		return err
	}
	if err := hear(); err != nil {
		return errors.Join(err, line.Close())
	}
	h.visit = v
	go func() {
		defer close(v.over)
		defer line.Close()
		for hear() == nil { //nolint:revive // hear does the work
		}
	}()
	return nil
}

func (v *visit) lasts() bool {
	if v == nil {
		return false
	}
	select {
	case <-v.over:
		return false
	default:
		return true
	}
}

// end waits for a keeper that nobody else needs, so that the home is at rest when the last command ends.
func (v *visit) end() {
	if v != nil {
		_, _ = v.line.CloseWrite(), v.line.SetReadDeadline(time.Now().Add(patience)) // they fail if it is over
		<-v.over
	}
}

// startKeeper runs this program again, in a session of its own that no terminal's signal
// reaches, with none of this process's environment. Its descriptor 3 is the line.
func startKeeper(name string, h home) (*net.UnixConn, error) {
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "line"), os.NewFile(uintptr(ends[1]), "line")
	defer ours.Close()
	defer theirs.Close()
	self, err := disk.Executable()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: self, Args: []string{name, string(h)}, Env: []string{}, Dir: "/", ExtraFiles: []*os.File{theirs}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if crashes, err := os.OpenFile(h.path("tmp", "keeper.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer crashes.Close()
		cmd.Stderr = crashes
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // it tells of its failure on the line
	line, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	return line.(*net.UnixConn), nil
}

// Refuse tells the process that started a keeper why it could not open the home.
func Refuse(line net.Conn, why error) {
	if !errors.Is(why, ErrHeld) {
		send(line, notice{Failed: fault.From(why)})
	}
}
