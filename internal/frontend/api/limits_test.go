package api

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/home/access"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{
		"Requests of a token at once †":            {Exact: true, Try: requestsOf(adminSecret, false)},
		"Its requests in each further second †":    {Exact: true, Try: requestsOf(adminSecret, true)},
		"Wrong tokens from an address at once":     {Exact: true, Try: requestsOf("wrong", false)},
		"Its wrong tokens in each further second":  {Exact: true, Try: requestsOf("wrong", true)},
		"The wait for a client that does not read": {Try: doctest.Outwaiting(0, unread)},
	}.Test(t)
}

// requestsOf sends n while the clock stands still: at the start, or a second after a burst.
func requestsOf(token string, afterBurst bool) doctest.Attempt {
	return func(t *testing.T, n int) doctest.Step {
		g := newGate(Options{Secrets: map[string]access.Identity{adminSecret: {Name: "admin"}}}, access.TokensOf(t.TempDir()))
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set("Authorization", "Bearer "+token)
		send := func(n int) (err error) {
			for range n {
				_, err = g.admit(r)
			}
			return err
		}
		return func(context.Context) (said string) {
			synctest.Test(t, func(t *testing.T) {
				if afterBurst {
					require.Contains(t, doctest.Told(send(10*n+guessBurst)), "rate_limited")
					time.Sleep(time.Second)
				}
				said = doctest.Told(send(n))
			})
			return said
		}
	}
}

// pipeListener hands a server connections in memory, which lets the clock skip.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func unread(t *testing.T) string {
	listener, closed := make(pipeListener), make(chan struct{})
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = (&recorder{ResponseWriter: w}).Write(make([]byte, 1<<20))
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(closed)
			}
		},
	}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	near, far := net.Pipe()
	listener <- far
	_, err := io.WriteString(near, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
	require.NoError(t, err)
	<-closed
	return "It is dropped"
}
