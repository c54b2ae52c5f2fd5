package eventlog

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/remit/remit/eventlog/event"
)

// An erasure takes every object that no event names, but an object is stored
// before its event is. So a writer first lists the digest in a file that it keeps
// locked, and does so inside the gate: a lock that writers share for an instant
// each, and that an erasure has to itself. Either the erasure sees the digest,
// or the writer comes after it and stores the object anew.

// Hold stores objects, and keeps them from erasure until Release or the end of
// the process. It is safe for concurrent use.
type Hold struct {
	log *Log

	mu   sync.Mutex
	gate *gate
	list *os.File
	held map[string]bool
}

// Hold returns an empty hold, which costs nothing until it is used.
func (l *Log) Hold() *Hold { return &Hold{log: l} }

// PutObject stores content, unless it is there already, and returns its SHA-256.
func (h *Hold) PutObject(ctx context.Context, content []byte) (string, error) {
	digest := event.Digest(content)
	return digest, h.put(ctx, digest, content)
}

func (h *Hold) put(ctx context.Context, digest string, content []byte) error {
	if err := h.add(ctx, digest); err != nil {
		return err
	}
	return h.log.putObject(ctx, digest, content)
}

// HasObject reports whether the object is stored whole.
func (h *Hold) HasObject(ctx context.Context, digest string) (bool, error) {
	if err := h.add(ctx, digest); err != nil {
		return false, err
	}
	return h.log.hasObject(ctx, digest)
}

// Release ends the hold. Call it once the events that name its objects are stored.
func (h *Hold) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.log.cluster != nil {
		h.log.cluster.dropHolds(h.held)
	}
	if h.list != nil {
		_, _ = os.Remove(h.list.Name()), h.list.Close() // a list that is not locked holds nothing
	}
	if h.gate != nil {
		h.gate.close()
	}
	h.gate, h.list, h.held = nil, nil, nil
}

func (h *Hold) add(ctx context.Context, digest string) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held[digest] {
		return nil
	}
	if c := h.log.cluster; c != nil {
		if h.held == nil {
			h.held = map[string]bool{}
		}
		if err = c.addHold(ctx, digest); err == nil {
			h.held[digest] = true
		}
		return err
	}
	if h.gate == nil {
		if h.gate, err = h.log.home.openGate(); err != nil {
			return err
		}
	}
	if err := h.log.enter(ctx, h.gate, syscall.LOCK_SH); err != nil {
		return err
	}
	defer h.gate.leave()
	if h.list == nil {
		list, err := os.CreateTemp(h.log.home.holds(), "")
		if err != nil {
			return err
		}
		if err := lockFile(ctx, list, syscall.LOCK_EX); err != nil {
			return errors.Join(err, list.Close())
		}
		h.list, h.held = list, map[string]bool{}
	}
	_, err = h.list.WriteString(digest + "\n")
	h.held[digest] = err == nil
	return err
}

func (h home) holds() string { return h.path("tmp", "holds") }

// held returns the digests of every live hold. The caller has the gate to itself.
func (h home) held() (map[string]bool, error) {
	entries, err := os.ReadDir(h.holds())
	if err != nil {
		return nil, err
	}
	held := map[string]bool{}
	for _, entry := range entries {
		list, err := readHold(filepath.Join(h.holds(), entry.Name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for digest := range strings.FieldsSeq(string(list)) {
			held[digest] = true
		}
	}
	return held, nil
}

// readHold clears away the list of a process that has gone.
func readHold(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		return nil, os.Remove(path)
	}
	return io.ReadAll(f)
}

// closedGate is an erasure's time alone with the objects.
type closedGate struct {
	held  func(digest string) bool
	erase func(chunk uint64) error
	open  func()
}

func (l *Log) closeGate(ctx context.Context, t *Tenure) (shut closedGate, err error) {
	if l.cluster != nil {
		shut.held, shut.open, err = l.cluster.closeGate(ctx, t)
		shut.erase = func(chunk uint64) error {
			if err := t.Err(); err != nil {
				return err
			}
			return l.delete(ctx, objectStream, chunk, true)
		}
		return shut, err
	}
	g, err := l.home.openGate()
	if err != nil {
		return shut, err
	}
	var held map[string]bool
	if err = l.enter(ctx, g, syscall.LOCK_EX); err == nil {
		held, err = l.home.held()
	}
	if err != nil {
		g.close()
		return shut, err
	}
	return closedGate{held: func(digest string) bool { return held[digest] }, open: g.close, erase: func(chunk uint64) error {
		if err := g.note(g.count+1, chunk); err != nil {
			return err
		}
		if err := l.delete(ctx, objectStream, chunk, true); err != nil {
			return err
		}
		return g.note(g.count, 0)
	}}, nil
}

// gate is the locked file. It holds two numbers: how many chunks erasures have
// gone for, and the sequence of one whose erasure has not been confirmed, or 0.
type gate struct {
	file          *os.File
	count, unsure uint64
}

func (h home) openGate() (*gate, error) {
	file, err := os.OpenFile(h.path("tmp", "gate"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &gate{file: file}, nil
}

// enter locks the gate, and makes this process forget the objects that it knew
// if any have been erased since. An erasure that died may have left a request on
// its way to the server; making it again keeps it from striking later.
func (l *Log) enter(ctx context.Context, g *gate, how int) error {
	if err := lockFile(ctx, g.file, how); err != nil {
		return err
	}
	var state [16]byte
	_, err := g.file.ReadAt(state[:], 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	g.count, g.unsure = binary.BigEndian.Uint64(state[:]), binary.BigEndian.Uint64(state[8:])
	if err == nil && g.unsure != 0 {
		if err = l.delete(ctx, objectStream, g.unsure, true); err == nil {
			err = g.note(g.count, 0)
		}
	}
	if err != nil {
		g.leave()
		return err
	}
	l.stored.advance(g.count)
	return nil
}

func (g *gate) note(count, unsure uint64) error {
	g.count, g.unsure = count, unsure
	_, err := g.file.WriteAt(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, count), unsure), 0)
	return err
}

func (g *gate) leave() { _ = syscall.Flock(int(g.file.Fd()), syscall.LOCK_UN) } // closing unlocks it too

func (g *gate) close() { _ = g.file.Close() } // nothing in it must outlast the processes

func lockFile(ctx context.Context, f *os.File, how int) error {
	for {
		err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR) {
			return err
		}
		if err := pause(ctx, retryPause); err != nil {
			return err
		}
	}
}
