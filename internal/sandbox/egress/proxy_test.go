package egress

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
)

// site is a server of the test's own that counts its connections.
type site struct {
	*httptest.Server
	connections atomic.Int64
}

func newSite(t testing.TB, secure bool, handle http.HandlerFunc) *site {
	s := &site{Server: httptest.NewUnstartedServer(handle)}
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	if t.Cleanup(s.Close); secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	return s
}

func (s *site) address() string { return s.Listener.Addr().String() }

type proxy struct {
	*Guard
	address string

	mu       sync.Mutex
	attempts []string
}

func newProxy(t testing.TB, scope event.Scope) *proxy {
	g, err := NewGuard(scope, Options{Resolve: func(context.Context, string) ([]netip.Addr, error) { return loopback[:1], nil }})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{Guard: g, address: listener.Addr().String()}
	var served sync.WaitGroup
	served.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			served.Go(func() { g.Serve(t.Context(), conn, p.record) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		served.Wait()
	})
	return p
}

func (p *proxy) record(data event.Data) error {
	c, attempted := data.(event.Connection)
	if !attempted {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attempts = append(p.attempts, strings.TrimSpace(fmt.Sprint(c.Via, " ", c.Host, " ", c.Code)))
	return nil
}

func (p *proxy) taken() (attempts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	attempts, p.attempts = p.attempts, nil
	return attempts
}

func (p *proxy) client(scheme string, trusting *site) *http.Client {
	transport := trusting.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: scheme, Host: p.address})
	return &http.Client{Transport: transport}
}

func post(t testing.TB, client *http.Client, url, body string) string {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	reply, err := client.Do(req)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	return string(text)
}

func TestEachWayThroughTheProxy(t *testing.T) {
	for _, c := range []struct {
		via, scheme, refusal string
		secure               bool
	}{{"http", "http", "scope_refused", false}, {"connect", "http", "Forbidden", true}, {"socks5", "socks5", "not allowed by ruleset", false}} {
		t.Run(c.via, func(t *testing.T) {
			outside := newSite(t, c.secure, nil)
			inside := newSite(t, c.secure, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/away" {
					http.Redirect(w, r, outside.URL, http.StatusFound)
					return
				}
				body, _ := io.ReadAll(r.Body)
				fmt.Fprint(w, len(body), r.Header.Get("Proxy-Connection"))
			})
			p := newProxy(t, event.Scope{Allow: []string{inside.address(), "alias.example"}})
			client := p.client(c.scheme, inside)
			assert.Equal(t, "1000000", post(t, client, inside.URL, strings.Repeat("x", 1e6)))
			assert.Equal(t, []string{c.via + " 127.0.0.1"}, p.taken())

			for _, url := range []string{outside.URL, inside.URL + "/away", strings.Replace(outside.URL, "127.0.0.1", "alias.example", 1), strings.Replace(outside.URL, "127.0.0.1", "localhost", 1)} {
				assert.Contains(t, post(t, client, url, ""), c.refusal, url)
				attempts := p.taken()
				assert.Regexp(t, "^"+c.via+` \S+ scope_refused$`, attempts[len(attempts)-1])
			}
			assert.Zero(t, outside.connections.Load())
		})
	}
}

func TestOneConnectionCarriesOnePlainRequest(t *testing.T) {
	var requests atomic.Int64
	inside := newSite(t, false, func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		assert.NotEqual(t, "other.example", r.Host)
	})
	p := newProxy(t, event.Scope{Allow: []string{inside.address()}})
	exchange := func(text string) string {
		conn, err := net.Dial("tcp", p.address)
		require.NoError(t, err)
		defer conn.Close()
		_, _ = io.WriteString(conn, text)
		_ = conn.(*net.TCPConn).CloseWrite()
		answer, _ := io.ReadAll(conn)
		return string(answer)
	}
	assert.Contains(t, exchange(strings.Repeat("GET "+inside.URL+"/ HTTP/1.1\r\nHost: other.example\r\n\r\n", 3)), "200 OK")
	assert.EqualValues(t, 1, requests.Load())
	for _, bad := range []string{"GET / HTTP/1.1\r\nHost: " + inside.address() + "\r\n\r\n", "GET ftp://x/ HTTP/1.1\r\n\r\n", "hello\r\n\r\n"} {
		assert.Contains(t, exchange(bad), "proxy_request_invalid")
	}
	assert.Equal(t, "\x05\x00\x05\x07", exchange("\x05\x01\x00\x05\x03\x00\x01\x7f\x00\x00\x01\x00\x35")[:4], "UDP is not offered")
	assert.Equal(t, "\x05\xff", exchange("\x05\x01\x02"))
	assert.EqualValues(t, 1, inside.connections.Load())
}

func TestAnOpenTunnelEndsWithTheWindow(t *testing.T) {
	inside := newSite(t, false, nil)
	var late atomic.Bool
	now := time.Now()
	g, err := NewGuard(event.Scope{Allow: []string{inside.address()}, Window: event.Window{Until: now.Add(time.Hour)}}, Options{
		Now: func() time.Time { return now.Add(map[bool]time.Duration{true: time.Hour}[late.Load()]) },
	})
	require.NoError(t, err)
	conn, err := g.Dial(t.Context(), "connect", inside.address(), func(event.Data) error { return nil })
	require.NoError(t, err)
	late.Store(true)
	_, err = conn.Read(make([]byte, 1))
	assert.ErrorIs(t, err, net.ErrClosed)
}
