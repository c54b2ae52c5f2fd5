package natstest

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// Link is one node's way to a server, which a test can cut.
type Link struct {
	listener net.Listener

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
	seen  []byte
}

// Link returns a new way to the server.
func (s *Server) Link(t testing.TB) *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l, address := &Link{listener: listener}, strings.TrimPrefix(s.URL(), "nats://")
	t.Cleanup(func() {
		_ = listener.Close() // nothing is lost
		l.Cut(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.join(client, address)
		}
	}()
	return l
}

func (l *Link) join(client net.Conn, address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close() // which is the refusal
		return
	}
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, io.TeeReader(from, wiretap{l})) // either end going away ends both
		_, _ = to.Close(), from.Close()
	}
	if l.conns = append(l.conns, client); l.cut {
		_ = client.Close()
	}
	go pipe(client, server)
	go pipe(server, client)
}

// URL is where the node connects.
func (l *Link) URL() string { return "nats://" + l.listener.Addr().String() }

// Cut ends the link's connections and refuses new ones, or mends it.
func (l *Link) Cut(cut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cut = cut; cut {
		for _, conn := range l.conns {
			_ = conn.Close() // it may have ended already
		}
	}
}

// Traffic is all that has crossed the link, in both directions.
func (l *Link) Traffic() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.seen)
}

type wiretap struct{ *Link }

func (w wiretap) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = append(w.seen, p...)
	return len(p), nil
}
