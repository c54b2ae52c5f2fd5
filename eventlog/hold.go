package eventlog

import (
	"context"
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
	h.log.backend.release(h)
	h.gate, h.list, h.held = nil, nil, nil
}

func (inHome) release(h *Hold) {
	if h.list != nil {
		_, _ = os.Remove(h.list.Name()), h.list.Close() // a list that is not locked holds nothing
	}
	if h.gate != nil {
		h.gate.close()
	}
}

func (h *Hold) add(ctx context.Context, digest string) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held[digest] {
		return nil
	}
	if h.held == nil {
		h.held = map[string]bool{}
	}
	if err = h.log.backend.hold(ctx, h, digest); err == nil {
		h.held[digest] = true
	}
	return err
}

func (inHome) hold(ctx context.Context, h *Hold, digest string) (err error) {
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
		h.list = list
	}
	_, err = h.list.WriteString(digest + "\n")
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
