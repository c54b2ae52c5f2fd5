package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/secret"
)

const streamLimit = 10 * time.Second

func grpcMessage(text string) string {
	return "\x00\x00\x00\x00" + string([]byte{byte(len(text))}) + text
}

// call opens a stream both ways, as gRPC does, on which talk writes.
func (r *rig) call(url string, talk func(io.Writer)) (*http.Response, io.Writer) {
	ctx, cancel := context.WithTimeout(r.t.Context(), streamLimit)
	in, out := io.Pipe()
	r.t.Cleanup(cancel)
	context.AfterFunc(ctx, func() { _ = in.CloseWithError(ctx.Err()) })
	go talk(out)
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, in)
	req.Header.Set("Content-Type", "application/grpc")
	reply, err := r.client("http", true).Do(req)
	require.NoError(r.t, err)
	return reply, out
}

func hello(out io.Writer) { _, _ = io.WriteString(out, grpcMessage("hello")) }

func echoing(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/grpc")
	for buffer := make([]byte, 100); ; w.(http.Flusher).Flush() {
		n, err := r.Body.Read(buffer)
		if err != nil {
			return
		}
		_, _ = io.WriteString(w, strings.ReplaceAll(string(buffer[:n]), grpcMessage("tell"), grpcMessage(password)))
	}
}

func hear(t *testing.T, reply *http.Response, text string) {
	got := make([]byte, len(grpcMessage(text)))
	_, err := io.ReadFull(reply.Body, got)
	require.NoError(t, err)
	assert.Equal(t, grpcMessage(text), string(got))
}

func TestAStreamThatNeverPausesIsPassedOn(t *testing.T) {
	s := newSite(t, true, echoing)
	r := newRig(t, event.Scope{Allow: []string{s.address()}, Trust: s.trust()}, nil)
	reply, _ := r.call(s.URL, func(out io.Writer) {
		for err := error(nil); err == nil; time.Sleep(10 * tick) {
			_, err = io.WriteString(out, grpcMessage("beat"))
		}
	})
	defer reply.Body.Close()
	hear(t, reply, "beat")
}

func TestAStreamEndsWithItsTarget(t *testing.T) {
	s := newSite(t, true, echoing)
	r := newRig(t, event.Scope{Allow: []string{s.address()}, Trust: s.trust()}, nil)
	reply, _ := r.call(s.URL, hello)
	defer reply.Body.Close()
	hear(t, reply, "hello")
	s.CloseClientConnections()
	_, err := io.ReadAll(reply.Body)
	assert.ErrorContains(t, err, "stream error")
}

func TestGRPCStreamsInARunWithLogins(t *testing.T) {
	s := newSite(t, true, echoing)
	r := newRig(t, event.Scope{Allow: []string{s.address()}, Trust: s.trust()}, nil, event.Login{Name: "PASSWORD", Hosts: []string{s.address()}})
	reply, out := r.call(s.URL, hello)
	defer reply.Body.Close()
	hear(t, reply, "hello")
	_, _ = io.WriteString(out, grpcMessage("tell"))
	rest, err := io.ReadAll(reply.Body)
	assert.ErrorContains(t, err, "stream error")
	assert.Empty(t, rest)
}

type slowConn struct{ *net.TCPConn }

func (c slowConn) Write(p []byte) (int, error) {
	time.Sleep(tick)
	return c.TCPConn.Write(p)
}

func TestARequestWaitsForTheBodyBeforeIt(t *testing.T) {
	body, got := strings.Repeat("x", 1<<20), make(chan string, 1)
	address := listening(t, func(conn net.Conn, in *bufio.Reader) {
		first, err := http.ReadRequest(in)
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 401 Early\r\nContent-Length: 0\r\n\r\n")
		text, _ := io.ReadAll(first.Body)
		next, _ := in.ReadString('\n')
		got <- fmt.Sprintf("%t %.20s", string(text) == body, next)
	})
	r := newRig(t, event.Scope{Allow: []string{address}}, nil)
	var err error
	r.Guard, err = egress.NewGuard(r.Guard.Scope(), egress.Options{Dial: func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(to))
		return slowConn{conn}, err
	}})
	require.NoError(t, err)
	r.raw(address, fmt.Sprintf("PUT / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%sGET /next HTTP/1.1\r\n\r\n", len(body), body))
	assert.Equal(t, "true GET /next HTTP/1.1\r\n", <-got)
}

func TestAFragmentHidesNoParameter(t *testing.T) {
	s := newSite(t, false, nil)
	r := newRig(t, event.Scope{Allow: []string{s.address()}, Deny: []string{"*/do?action=wipe", "DELETE */api"}}, nil)
	for _, start := range []string{"GET /do?action=wipe#x HTTP/1.1", "POST /api?_method=DELETE# HTTP/1.1", "GET / HTTP/1.1\r\nX-Original-URL: /do?action=wipe#x"} {
		assert.Contains(t, r.raw(s.address(), start+"\r\nHost: 127.0.0.1\r\n\r\n"), "scope_denied", start)
	}
	assert.Empty(t, s.log())
}

func TestATargetsLastWordsAreMasked(t *testing.T) {
	s := newSite(t, true, nil)
	address := listening(t, func(plain net.Conn, _ *bufio.Reader) {
		conn := tls.Server(plain, s.TLS)
		_, err := io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
		frames := http2.NewFramer(conn, conn)
		for _ = frames.WriteSettings(); err == nil; {
			var f http2.Frame
			f, err = frames.ReadFrame()
			if data, ok := f.(*http2.DataFrame); ok {
				_ = frames.WriteGoAway(data.StreamID, http2.ErrCodeProtocol, data.Data())
				_ = conn.CloseWrite()
			}
		}
	})
	r := newRig(t, event.Scope{Allow: []string{address}, Trust: s.trust()}, nil, event.Login{Name: "PASSWORD", Hosts: []string{address}})
	answer := send(t, r.client("http", true), "POST", "https://"+address, secret.StandIn("PASSWORD"))
	assert.Contains(t, answer, "[secret:PASSWORD]")
	assert.NotContains(t, answer, "w/o")
}

func TestASecretIsMaskedAsItWasSent(t *testing.T) {
	s := newSite(t, false, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, r.URL.RawQuery, r.Header.Get("Authorization"), string(body))
	})
	standIn := secret.StandIn("PASSWORD")
	r := newRig(t, event.Scope{Allow: []string{s.address()}}, nil, event.Login{Name: "PASSWORD", Hosts: []string{s.address()}})
	client := r.client("http", false)
	for _, kind := range []string{"text/xml", "application/json", "application/x-www-form-urlencoded"} {
		assert.Contains(t, send(t, client, "POST", s.URL, standIn, "Content-Type", kind), "[secret:PASSWORD]", kind)
	}
	for _, user := range []string{"a", "an", "ann"} {
		assert.Contains(t, send(t, client, "GET", strings.Replace(s.URL, "//", "//"+user+":"+standIn+"@", 1), ""), "[secret:PASSWORD]", user)
	}
	assert.Contains(t, send(t, client, "POST", s.URL, "p@ss &quot;w/o&amp;rd&quot; 7é"), "[secret:PASSWORD]")
	r.responses(7)
	assert.NotContains(t, fmt.Sprint(r.objects), "w/o")
}
