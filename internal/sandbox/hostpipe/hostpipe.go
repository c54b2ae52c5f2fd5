// Package hostpipe is the one way from a confined command to the host: any number
// of two-way streams, each to a service that the host has named.
//
// A host pipe is a folder that both sides can write. It is made of named pipes, since
// no sandbox lets a command connect to a Unix socket, and since an inherited
// descriptor would not survive Python's or Node's way of starting a program. A
// caller makes two pipes, writes their name to the bell, and then names its
// service. The host trusts nothing in the folder, and opens only pipes there.
package hostpipe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	bell = "bell"
	// A ring and a service's name have fixed sizes, so that neither needs a buffer.
	ringBytes = 26
	nameBytes = 64
)

// MaxStreams are served at once. Further callers wait.
const MaxStreams = 64

// Stream is one connection through a host pipe.
type Stream struct{ in, out *os.File }

func (s *Stream) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s *Stream) Write(p []byte) (int, error) { return s.out.Write(p) }

// CloseWrite tells the other side that no more will come.
func (s *Stream) CloseWrite() error { return s.out.Close() }

// Close ends both directions, and any Read or Write that waits.
func (s *Stream) Close() error {
	_ = s.out.Close() // CloseWrite may have
	return s.in.Close()
}

// Service serves one stream, which is closed when it returns or when ctx ends.
type Service func(ctx context.Context, stream *Stream)

// Open makes the folder dir, and serves it. shut cancels the services, and
// returns when they all have. The caller removes dir.
func Open(ctx context.Context, dir string, services map[string]Service) (shut func(), err error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if err := unix.Mkfifo(filepath.Join(dir, bell), 0o600); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	rings, err := openPipe(folder, bell, unix.O_RDWR) // as a writer too, so that it never ends
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() {
		slots, ring := make(chan struct{}, MaxStreams), make([]byte, ringBytes)
		for ctx.Err() == nil {
			if _, err := io.ReadFull(rings, ring); err != nil {
				return
			}
			if stream := accept(folder, string(ring)); stream != nil {
				slots <- struct{}{}
				serving.Go(func() {
					defer func() { <-slots }()
					serve(ctx, stream, services)
				})
			}
		}
	})
	return func() {
		cancel()
		_ = rings.Close()
		serving.Wait()
		_ = folder.Close()
	}, nil
}

// accept returns nil for a ring that names no pair of pipes with a caller on them.
func accept(folder *os.File, id string) *Stream {
	if strings.ContainsRune(id, '/') {
		return nil
	}
	in, err := openPipe(folder, id+".up", unix.O_RDONLY)
	if err != nil {
		return nil
	}
	out, err := openPipe(folder, id+".down", unix.O_WRONLY)
	if err != nil {
		_ = in.Close()
		return nil
	}
	return &Stream{in, out}
}

func serve(ctx context.Context, stream *Stream, services map[string]Service) {
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	name := make([]byte, nameBytes)
	if _, err := io.ReadFull(stream, name); err != nil {
		return
	}
	if service := services[strings.TrimSpace(string(name))]; service != nil {
		service(ctx, stream)
	}
}

func openPipe(folder *os.File, name string, mode int) (*os.File, error) {
	fd, err := unix.Openat(int(folder.Fd()), name, mode|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", name, err)
	}
	pipe := os.NewFile(uintptr(fd), name)
	if info, err := pipe.Stat(); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return nil, errors.Join(fmt.Errorf("%s is not a pipe", name), pipe.Close())
	}
	return pipe, nil
}

// Dial connects to a service, from inside. A stream to a service that the host
// does not have ends at once.
func Dial(dir, service string) (*Stream, error) {
	id := rand.Text()[:ringBytes]
	up, down := filepath.Join(dir, id+".up"), filepath.Join(dir, id+".down")
	for _, path := range []string{up, down} {
		if err := unix.Mkfifo(path, 0o600); err != nil {
			return nil, fmt.Errorf("make a pipe in %s: %w", dir, err)
		}
		defer func() { _ = os.Remove(path) }()
		// A pipe can be opened for writing at once only while it has a reader.
		reader, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
	}
	out, err := os.OpenFile(up, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	stream := &Stream{out: out}
	if err = ring(dir, id); err == nil {
		stream.in, err = os.Open(down) // returns once the host has both pipes
	}
	if err == nil {
		_, err = fmt.Fprintf(out, "%-*.*s", nameBytes, nameBytes, service)
	}
	if err != nil {
		_ = stream.Close()
		return nil, err
	}
	return stream, nil
}

func ring(dir, id string) error {
	pipe, err := os.OpenFile(filepath.Join(dir, bell), os.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = pipe.WriteString(id) // so short a write is never split
	return errors.Join(err, pipe.Close())
}
