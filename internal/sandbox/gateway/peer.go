package gateway

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// feed reads a little ahead, so that the start and the end of its source are known without taking anything from it.
type feed struct {
	spoke, ended chan struct{}
	chunks       chan []byte
	rest         []byte
	err          error
}

func newFeed(ctx context.Context, source io.Reader) *feed {
	f := &feed{spoke: make(chan struct{}), ended: make(chan struct{}), chunks: make(chan []byte, 8)}
	spoke := sync.OnceFunc(func() { close(f.spoke) })
	go func() {
		defer close(f.chunks)
		defer close(f.ended)
		for buffer := make([]byte, 32<<10); f.err == nil; {
			var n int
			if n, f.err = source.Read(buffer); n == 0 {
				continue
			}
			spoke()
			select {
			case f.chunks <- bytes.Clone(buffer[:n]):
			case <-ctx.Done():
				f.err = context.Cause(ctx)
			}
		}
	}()
	return f
}

func (f *feed) Read(p []byte) (int, error) {
	if len(f.rest) == 0 {
		var open bool
		if f.rest, open = <-f.chunks; !open {
			return 0, f.err
		}
	}
	n := copy(p, f.rest)
	f.rest = f.rest[n:]
	return n, nil
}

// take adds to start until that passes limit, the source ends, or patience does.
func (f *feed) take(start []byte, limit int, patience time.Duration) (_ []byte, whole bool, err error) {
	for late := time.After(patience); len(start) <= limit; {
		select {
		case chunk, open := <-f.chunks:
			if !open && f.err == io.EOF { //nolint:errorlint // only this one is a clean end
				return start, true, nil
			} else if !open {
				return start, false, f.err
			}
			start = append(start, chunk...)
		case <-late:
			return start, false, nil
		}
	}
	return start, false, nil
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// peer is one end of a connection, as a net.Conn that can be peeked into. A context ends it, so it has no deadlines.
type peer struct {
	*bufio.Reader
	io.WriteCloser
	feed *feed
}

func newPeer(ctx context.Context, conn io.ReadWriteCloser) *peer {
	f := newFeed(ctx, conn)
	return &peer{bufio.NewReader(f), conn, f}
}

// idle reports whether it is open, and has nothing to be read.
func (p *peer) idle() bool {
	return !closed(p.feed.ended) && p.Buffered()+len(p.feed.rest)+len(p.feed.chunks) == 0
}

// CloseWrite passes on the end of what the other side has to say.
func (p *peer) CloseWrite() error {
	if half, ok := p.WriteCloser.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return p.Close()
}

func (*peer) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*peer) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*peer) SetDeadline(time.Time) error      { return nil }
func (*peer) SetReadDeadline(time.Time) error  { return nil }
func (*peer) SetWriteDeadline(time.Time) error { return nil }

// say reports nothing: a client that has gone needs no answer.
func (p *peer) say(text string) { _, _ = io.WriteString(p.WriteCloser, text) }
