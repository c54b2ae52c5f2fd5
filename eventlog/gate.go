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
