package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/secret"
)

// site is a server of the test's own. Its certificate is good for example.com and its names.
type site struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func newSite(t testing.TB, secure bool, handle http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.seen = append(s.seen, r.Method+" "+r.RequestURI)
		s.mu.Unlock()
		if handle != nil {
			handle(w, r)
		}
	}))
	if t.Cleanup(s.Close); secure {
		s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		s.EnableHTTP2 = true
		s.StartTLS()
	} else {
		s.Start()
	}
	return s
}

func (s *site) address() string { return s.Listener.Addr().String() }

func (s *site) trust() string { return string(egress.PEM([]*x509.Certificate{s.Certificate()})) }

func (s *site) log() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

const password = `p@ss "w/o&rd" 7é`

type rig struct {
	*Gateway
	t       testing.TB
	address string
	hold    func(context.Context, Held) (uint64, error)

	mu      sync.Mutex
	full    bool // nothing can be stored
	events  []event.Data
	objects map[string]string
	notes   []string
}

// newRig has every name lead to this machine.
func newRig(t testing.TB, scope event.Scope, hold func(context.Context, Held) (uint64, error), logins ...event.Login) *rig {
	guard, err := egress.NewGuard(scope, egress.Options{Resolve: func(context.Context, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}})
	require.NoError(t, err)
	secrets, err := secret.New(map[string]string{"PASSWORD": password})
	require.NoError(t, err)
	r := &rig{t: t, hold: hold, objects: map[string]string{}}
	r.Gateway, err = New(Options{Guard: guard, Logins: logins, Secrets: secrets, Mask: secrets.Mask, Notice: func(string) {}, Store: func(_ context.Context, content []byte) (string, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.objects[event.Digest(content)] = string(content)
		return event.Digest(content), nil
	}})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r.address = listener.Addr().String()
	var served sync.WaitGroup
	served.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			served.Go(func() { r.Serve(t.Context(), conn, Caller{Record: r.record, Hold: hold, Note: r.note}) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		served.Wait()
	})
	return r
}

func (r *rig) record(data event.Data) (uint64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, request := data.(event.HTTPRequest); request && r.full {
		return 0, io.ErrShortWrite
	}
	r.events = append(r.events, data)
	return uint64(len(r.events)), nil
}

func (r *rig) note(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, text)
}

func stored[D event.Data](r *rig) (all []D) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, data := range r.events {
		if d, ok := data.(D); ok {
			all = append(all, d)
		}
	}
	return all
}

// responses waits for n, since each is stored after its client has it.
func (r *rig) responses(n int) []event.HTTPResponse {
	require.Eventually(r.t, func() bool { return len(stored[event.HTTPResponse](r)) >= n }, patience, tick)
	return stored[event.HTTPResponse](r)
}

func (r *rig) object(digest string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.objects[digest]
}

func (r *rig) tlsConfig() *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(r.authority.cert)
	return config
}

func (r *rig) client(proxy string, two bool) *http.Client {
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: proxy, Host: r.address}), TLSClientConfig: r.tlsConfig(), ForceAttemptHTTP2: two, DisableCompression: true}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// send returns the status, the headers and the body, or else the error.
func send(t testing.TB, client *http.Client, method, url, body string, headers ...string) string {
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if !assert.NoError(t, err) {
		return ""
	}
	for pair := range slices.Chunk(headers, 2) {
		if req.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			req.Host = pair[1]
		}
	}
	reply, err := client.Do(req)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	assert.NoError(t, err)
	return fmt.Sprint(reply.Proto, " ", reply.StatusCode, " ", reply.Header, reply.Trailer, " ", string(text))
}

func (r *rig) connect(hostport string) *net.TCPConn {
	conn, err := net.Dial("tcp", r.address)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\n\r\n", hostport)
	_, err = io.ReadFull(conn, make([]byte, len("HTTP/1.1 200 Connection established\r\n\r\n")))
	require.NoError(r.t, err)
	return conn.(*net.TCPConn)
}

// raw says text in a tunnel, and returns all that comes back.
func (r *rig) raw(hostport, text string) string {
	conn := r.connect(hostport)
	_, _ = io.WriteString(conn, text)
	_ = conn.CloseWrite()
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

// listening serves each connection by hand.
func listening(t testing.TB, serve func(net.Conn, *bufio.Reader)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn, bufio.NewReader(conn))
			}()
		}
	}()
	return listener.Addr().String()
}
