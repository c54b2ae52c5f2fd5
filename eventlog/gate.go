package eventlog

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"syscall"
)

// closedGate is an erasure's time alone with the objects.
type closedGate struct {
	held  func(digest string) bool
	erase func(chunk uint64) error
	open  func()
}

func (l inHome) closeGate(ctx context.Context, _ *Tenure) (shut closedGate, err error) {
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
		g.count++
		if _, err := g.file.WriteAt(binary.BigEndian.AppendUint64(nil, g.count), 0); err != nil {
			return err
		}
		return l.delete(ctx, objectStream, chunk, false)
	}}, nil
}

// gate is the locked file. It holds how many chunks erasures have gone for.
type gate struct {
	file  *os.File
	count uint64
}

func (h home) openGate() (*gate, error) {
	file, err := os.OpenFile(h.path("tmp", "gate"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &gate{file: file}, nil
}

// enter locks the gate, and makes this process forget the objects that it knew if any have been erased since.
func (l *Log) enter(ctx context.Context, g *gate, how int) error {
	if err := lockFile(ctx, g.file, how); err != nil {
		return err
	}
	var count [8]byte
	if _, err := g.file.ReadAt(count[:], 0); err != nil && !errors.Is(err, io.EOF) {
		g.leave()
		return err
	}
	g.count = binary.BigEndian.Uint64(count[:])
	l.stored.advance(g.count)
	return nil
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
