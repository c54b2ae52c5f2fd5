package gateway

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/secret"
)

const patience, tick = time.Minute, 5 * time.Millisecond

func TestEachWayIsJudgedAndRecorded(t *testing.T) {
	for _, c := range []struct {
		via, proxy, proto string
		secure            bool
	}{{"http", "http", "HTTP/1.1", false}, {"connect", "http", "HTTP/1.1", true}, {"connect", "http", "HTTP/2", true}, {"socks5", "socks5", "HTTP/1.1", false}} {
		t.Run(c.via+" "+c.proto, func(t *testing.T) {
			outside := newSite(t, c.secure, nil)
			inside := newSite(t, c.secure, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				w.Header().Set("Trailer", "Sum")
				fmt.Fprint(w, len(body), r.Header["X-Engagement"], r.Header["Proxy-Connection"])
				w.Header().Set("Sum", "7")
			})
			scope := event.Scope{Allow: []string{inside.address()}, Deny: []string{"DELETE */api", "*/reset"}, Headers: []event.Header{{Name: "X-Engagement", Value: "A-17"}}}
			if c.secure {
				scope.Trust = inside.trust()
			}
			r := newRig(t, scope, nil)
			client := r.client(c.proxy, c.proto == "HTTP/2")
			assert.Regexp(t, "^"+c.proto+`.* 200 .*Sum:\[7\]\] 6000000 \[A-17\] \[\]$`, send(t, client, "POST", inside.URL+"/up", strings.Repeat("x", 6e6), "X-Engagement", "other"))
			assert.Contains(t, send(t, client, "HEAD", inside.URL+"//a/%2e%2e/b?c=%zz", ""), " 200 ")
			for _, refused := range [][]string{
				{"GET", "/a/../reset", ""}, {"GET", "/", "", "X-Original-URL", "/reset"}, {"DELETE", "/api/1", ""}, {"POST", "/api", "", "X_HTTP_Method_Override", "delete"},
				{"POST", "/api?%5Fmethod=DELETE", ""}, {"POST", "/api", "a=1&_method=DELETE", "Content-Type", "application/x-www-form-urlencoded"},
				{"POST", "/api", `{"\u005fmethod": "DELETE"}`, "Content-Type", "application/json"}, {"POST", "/api", "x", "Content-Type", "application/json", "Content-Encoding", "gzip"},
				{"POST", "/api", "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nDELETE\r\n--b--", "Content-Type", "multipart/form-data; boundary=b"},
			} {
				assert.Contains(t, send(t, client, refused[0], inside.URL+refused[1], refused[2], refused[3:]...), "scope_denied", refused)
			}
			assert.Contains(t, send(t, client, "GET", inside.URL, "", "Host", "other.example"), "scope_refused")
			assert.NotContains(t, send(t, client, "GET", outside.URL, ""), " 200 ")
			assert.Equal(t, []string{"POST /up", "HEAD //a/%2e%2e/b?c=%zz"}, inside.log())
			assert.Empty(t, outside.log())

			first, answer := stored[event.HTTPRequest](r)[0], r.responses(2)[0]
			assert.Equal(t, []any{c.via, c.proto, inside.URL + "/up", int64(6e6), true, c.secure}, []any{first.Via, first.Proto, first.URL, first.Body.Size, first.Body.Cut, first.TLS != nil})
			assert.Equal(t, []any{200, int64(6e6), "6000000 [A-17] []", ""}, []any{answer.Status, answer.Sent, r.object(answer.Body.Digest), answer.Error})

			r.mu.Lock()
			r.full = true
			r.mu.Unlock()
			assert.Contains(t, send(t, client, "GET", inside.URL, ""), "proxy_failed")
			assert.Len(t, inside.log(), 2, "what cannot be stored is not sent")
		})
	}
}

func TestATestersOddRequestArrivesAsItWasWritten(t *testing.T) {
	const odd = "gEt /a/..%zz/\xff?x=' HTTP/1.1\r\nz-last: 1\r\nHOST: 127.0.0.1\r\nz-last: 2\r\nx_y: \x01\r\n\r\n"
	const answer = "HTTP/1.1 299 Odd\r\nserver: x\r\nX-a: 1\r\nx-A: 2\r\n\r\nuntil the end"
	got := make(chan string, 1)
	address := listening(t, func(conn net.Conn, in *bufio.Reader) {
		text := make([]byte, len(odd))
		_, _ = io.ReadFull(in, text)
		got <- string(text)
		_, _ = io.WriteString(conn, answer)
	})
	r := newRig(t, event.Scope{Allow: []string{address}}, nil)
	assert.Equal(t, answer, r.raw(address, odd))
	assert.Equal(t, odd, <-got)
	assert.Equal(t, "http://"+address+`/a/..%zz/\xff?x='`, stored[event.HTTPRequest](r)[0].URL)
}

func TestWhatServersWouldReadDifferentlyIsRefusedAndRecorded(t *testing.T) {
	s := newSite(t, false, nil)
	r := newRig(t, event.Scope{Allow: []string{s.address()}}, nil)
	post := "POST / HTTP/1.1\r\nHost: 127.0.0.1\r\n"
	bad := []string{
		post + "Content-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", post + "Content-Length: +1\r\n\r\na",
		post + "Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n", post + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", post + "Content_Length: 1\r\n\r\na", post + "X: a\r\n b\r\n\r\n",
		post + "X: a\rHost: other.example\r\n\r\n", post + "Host: other.example\r\n\r\n", post + "Transfer-Encoding: chunked\r\n\r\nzz\r\n", post + "Content-Length: 9\r\n\r\nshort",
		post + "Content-Length: 19\r\n\r\nGET /x HTTP/1.1\r\n\r\n", "GET /\r\n", "GET  / HTTP/1.1\r\n\r\n", "\x00GET / HTTP/1.1\r\n\r\n", "GET / http/1.1\r\n\r\n", "GET x HTTP/1.1\r\n\r\n",
		"CONNECT other.example:443 HTTP/1.1\r\n\r\n", "GET / HTTP/1.1\r\nX: " + strings.Repeat("x", maxHead) + "\r\n\r\n",
	}
	for i, text := range bad {
		r.raw(s.address(), text)
		all := stored[event.HTTPRequest](r)
		require.Len(t, all, i+1, "%.80q", text)
		assert.Equal(t, "request_malformed", all[i].Refused.Code, "%.80q", text)
	}
	assert.Contains(t, r.raw(s.address(), "GET http://other.example/ HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"), "scope_refused")
	assert.Empty(t, s.log())
	assert.Equal(t, 2, strings.Count(r.raw(s.address(), strings.Repeat("\r\nGET / HTTP/1.1\nHost: 127.0.0.1\nUpgrade: h2c\n\n", 2)), "200 OK"))
}

func TestTheSandboxSeesWhetherACertificateVerifies(t *testing.T) {
	s := newSite(t, true, nil)
	_, port, _ := net.SplitHostPort(s.address())
	login := event.Login{Name: "PASSWORD", Hosts: []string{s.address()}}
	r := newRig(t, event.Scope{Allow: []string{s.address(), "example.com"}}, nil, login)
	client := r.client("http", false)
	assert.Contains(t, send(t, client, "GET", s.URL, ""), "unknown authority")
	assert.Contains(t, r.notes[0], "scope.trust")
	client.Transport.(*http.Transport).TLSClientConfig.InsecureSkipVerify = true
	assert.Contains(t, send(t, client, "GET", s.URL, ""), " 200 ")
	seen := stored[event.HTTPRequest](r)[0].TLS
	assert.Equal(t, []any{"TLS 1.3", s.trust(), true}, []any{seen.Version, r.object(seen.Chain), seen.Problem != ""})
	assert.Contains(t, send(t, client, "POST", s.URL, secret.StandIn("PASSWORD")), "secret_refused")
	own := &http.Client{Transport: r.Transport("web_fetch", Caller{Record: r.record, Note: r.note})}
	assert.Contains(t, send(t, own, "GET", "https://example.com:"+port, ""), "does not verify")

	assert.Error(t, tls.Client(r.connect(s.address()), &tls.Config{ServerName: "other.example", InsecureSkipVerify: true}).Handshake())
	last := stored[event.Connection](r)
	assert.Equal(t, []string{"other.example", "scope_refused"}, []string{last[len(last)-1].Host, last[len(last)-1].Code})
	assert.Len(t, s.log(), 1)

	opaque := newRig(t, event.Scope{Allow: []string{s.address()}, Opaque: []string{s.address()}}, nil)
	conn := tls.Client(opaque.connect(s.address()), &tls.Config{InsecureSkipVerify: true})
	require.NoError(t, conn.Handshake())
	assert.True(t, s.Certificate().Equal(conn.ConnectionState().PeerCertificates[0]))
}

func TestWhatIsNotHTTP(t *testing.T) {
	echo := func(greeting string) string {
		return listening(t, func(conn net.Conn, in *bufio.Reader) {
			_, _ = io.WriteString(conn, greeting)
			_, _ = io.Copy(conn, in)
		})
	}
	silent, greeting := echo(""), echo("SSH-2.0\r\n")
	both := []string{silent, greeting}
	talk := func(r *rig) string {
		conn := r.connect(greeting)
		banner, _ := bufio.NewReader(conn).ReadString('\n')
		_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: other.example\r\n\r\n")
		rest, _ := io.ReadAll(io.LimitReader(conn, 3))
		asked := r.connect(silent)
		_, _ = io.WriteString(asked, "PING\r\n")
		line, _ := bufio.NewReader(asked).ReadString('\n')
		return banner + string(rest) + line
	}
	assert.Equal(t, "SSH-2.0\r\nPING\r\n", talk(newRig(t, event.Scope{Allow: both}, nil)))
	assert.Empty(t, talk(newRig(t, event.Scope{Allow: both, Deny: []string{"*/reset"}}, nil)))
	var held atomic.Int64
	deny := func(context.Context, Held) (uint64, error) {
		return uint64(held.Add(1)), fault.New("approval_denied", "no")
	}
	assert.Empty(t, talk(newRig(t, event.Scope{Allow: both}, deny)))
	assert.Equal(t, "SSH-2.0\r\nGETPING\r\n", talk(newRig(t, event.Scope{Allow: both, Opaque: both, Deny: []string{"*/reset"}}, deny)))
	assert.EqualValues(t, 2, held.Load())

	r := newRig(t, event.Scope{Allow: both}, nil)
	open := r.connect(greeting)
	_, _ = bufio.NewReader(open).ReadString('\n')
	require.NoError(t, r.Guard.Narrow(event.ScopeNarrowed{Deny: []string{"127.0.0.1/reset"}}))
	_, err := open.Read(make([]byte, 1))
	assert.Error(t, err, "it could be used for what is now excluded")
}

func TestWritesAreHeldWhole(t *testing.T) {
	s := newSite(t, true, nil)
	asked, answers := make(chan string, 1), make(chan error)
	r := newRig(t, event.Scope{Allow: []string{s.address()}, Trust: s.trust()}, func(ctx context.Context, h Held) (uint64, error) {
		whole, err := h.Whole()
		if err != nil {
			return 0, err
		}
		asked <- h.Kind + "\n" + whole
		select {
		case err = <-answers:
		case <-ctx.Done():
			asked <- "gone" // and the approval comes at that moment
		}
		return 1, err
	})
	for _, two := range []bool{false, true} {
		client, done := r.client("http", two), make(chan string)
		assert.Contains(t, send(t, client, "GET", s.URL+"/read", ""), " 200 ")
		for _, write := range [][]string{{"GET", "x"}, {"get", ""}, {"GET", "", "X-HTTP-Method", "DELETE"}, {"PROPFIND", ""}} {
			go func() { done <- send(t, client, write[0], s.URL+"/no", write[1], write[2:]...) }()
			<-asked
			answers <- fault.New("approval_denied", "no")
			assert.Contains(t, <-done, "approval_denied")
		}
		assert.Contains(t, send(t, client, "PUT", s.URL, strings.Repeat("x", keptOfRequest+1)), "shown whole")

		go func() { done <- send(t, client, "PUT", s.URL+"/yes?a=1", "the body") }()
		assert.Regexp(t, "(?s)^PUT "+s.URL+"/yes\nPUT "+s.URL+`/yes\?a=1 HTTP.*\n\nthe body$`, <-asked)
		s.CloseClientConnections() // as a server does with one that is idle for long
		time.Sleep(100 * time.Millisecond)
		answers <- nil
		assert.Contains(t, <-done, " 200 ")

		ctx, leave := context.WithCancel(t.Context())
		req, _ := http.NewRequestWithContext(ctx, http.MethodDelete, s.URL+"/gone", nil)
		go client.Do(req) //nolint:errcheck // it is cancelled
		<-asked
		leave()
		assert.Equal(t, "gone", <-asked)
		require.Eventually(t, func() bool {
			all := stored[event.HTTPRequest](r)
			return all[len(all)-1].Refused != nil && all[len(all)-1].Refused.Code == ErrGone.Code
		}, patience, tick)
	}
	assert.Equal(t, []string{"GET /read", "PUT /yes?a=1", "GET /read", "PUT /yes?a=1"}, s.log())
}

func TestASecretGoesOnlyToItsHostsAndNeverComesBack(t *testing.T) {
	s := newSite(t, true, func(w http.ResponseWriter, r *http.Request) {
		var posted struct{ P string }
		_, basic, _ := r.BasicAuth()
		if r.URL.Path == "/json" {
			_ = json.NewDecoder(r.Body).Decode(&posted)
		}
		got := posted.P + basic + r.FormValue("p") + r.Header.Get("X-Key")
		w.Header().Set("X-Echo", got)
		var out io.Writer = w
		switch w.Header().Set("Content-Encoding", r.FormValue("coding")); r.FormValue("coding") {
		case "gzip":
			packer := gzip.NewWriter(w)
			defer packer.Close()
			out = packer
		case "br":
			packer := brotli.NewWriter(w)
			defer packer.Close()
			out = packer
		}
		fmt.Fprint(out, r.FormValue("pad") != "", strings.Repeat(r.FormValue("pad"), 2*keptOfResponse), " right=", got == password, " ", got)
	})
	other := newSite(t, true, nil)
	_, port, _ := net.SplitHostPort(s.address())
	standIn := secret.StandIn("PASSWORD")
	r := newRig(t, event.Scope{Allow: []string{s.address(), other.address(), "example.com"}, Trust: s.trust()}, nil, event.Login{Name: "PASSWORD", Hosts: []string{s.address()}})
	for _, two := range []bool{false, true} {
		client := r.client("http", two)
		for _, way := range [][]string{
			{"/?p=" + standIn, ""}, {"/?coding=gzip", "p=" + standIn, "Content-Type", "application/x-www-form-urlencoded"}, {"/?coding=br&pad=x", "", "X-Key", standIn},
			{"/json", `{"p":"` + standIn + `"}`, "Content-Type", "application/x-www-form-urlencoded"},
		} {
			assert.Regexp(t, `X-Echo:\[\[secret:PASSWORD\]\].* right=true \[secret:PASSWORD\]$`, send(t, client, "POST", s.URL+way[0], way[1], way[2:]...))
		}
		assert.Contains(t, send(t, client, "GET", strings.Replace(s.URL, "//", "//ann:"+standIn+"@", 1), ""), "right=true")
		assert.Contains(t, send(t, client, "GET", s.URL+"/?coding=gzip", ""), "Content-Encoding:[gzip]", "what has no secret is left alone")
		assert.Contains(t, send(t, client, "GET", s.URL+"/?coding=odd&p="+standIn, ""), "response_unreadable")
		for _, url := range []string{other.URL, "https://example.com:" + port} {
			assert.Contains(t, send(t, client, "POST", url, standIn), "secret_refused")
		}
		assert.Contains(t, send(t, client, "POST", s.URL, standIn, "Host", "example.com"), "secret_refused")
	}
	assert.Empty(t, other.log())
	r.responses(14)
	assert.Equal(t, []string{"PASSWORD"}, stored[event.HTTPRequest](r)[0].Secrets)
	assert.NotContains(t, fmt.Sprint(r.objects, stored[event.HTTPRequest](r)), "w/o")
}

func TestAWebSocketsMessagesAreRecorded(t *testing.T) {
	s := newSite(t, true, func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover})
		for err == nil {
			var text []byte
			if _, text, err = conn.Read(r.Context()); err == nil {
				err = conn.Write(r.Context(), websocket.MessageText, fmt.Appendf(nil, "%t %s", bytes.Contains(text, []byte(password)), text))
			}
		}
	})
	var kind string
	r := newRig(t, event.Scope{Allow: []string{s.address()}, Trust: s.trust()}, func(_ context.Context, h Held) (uint64, error) {
		kind = h.Kind
		return 1, nil
	}, event.Login{Name: "PASSWORD", Hosts: []string{s.address()}})
	conn, _, err := websocket.Dial(t.Context(), s.URL+"/live", &websocket.DialOptions{HTTPClient: r.client("http", true), CompressionMode: websocket.CompressionContextTakeover}) //nolint:bodyclose // the library does
	require.NoError(t, err)
	defer func() { _ = conn.CloseNow() }()
	long := strings.Repeat("a", 20_000)
	parts, _ := conn.Writer(t.Context(), websocket.MessageText)
	fmt.Fprint(parts, long, " standin-PASS")
	fmt.Fprint(parts, "WORD-remit")
	require.NoError(t, parts.Close())
	_, text, err := conn.Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "true "+long+" [secret:PASSWORD]", string(text))
	messages := stored[event.SocketMessage](r)
	require.Len(t, messages, 2)
	assert.Equal(t, []any{long + " " + secret.StandIn("PASSWORD"), true, "GET " + s.URL + "/live as a WebSocket"}, []any{r.object(messages[0].Body.Digest), messages[1].Received, kind})

	require.NoError(t, r.Guard.Narrow(event.ScopeNarrowed{Deny: []string{"*/live"}}))
	require.NoError(t, conn.Write(t.Context(), websocket.MessageText, []byte("more")))
	_, _, err = conn.Read(t.Context())
	assert.Error(t, err)
}

func TestHugeAndEndlessResponsesKeepMemoryFlat(t *testing.T) {
	var bomb bytes.Buffer
	packer, zeros := gzip.NewWriter(&bomb), make([]byte, 1<<20)
	_, _ = packer.Write(bytes.Repeat(zeros, 4))
	require.NoError(t, packer.Close())
	const huge = 1 << 30
	s := newSite(t, false, func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch r.URL.Path {
		case "/bomb":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(bytes.Repeat(bomb.Bytes(), 250))
		case "/huge":
			for range huge / len(zeros) {
				_, _ = w.Write(zeros)
			}
		case "/events":
			for w.Header().Set("Content-Type", "text/event-stream"); err == nil && r.Context().Err() == nil; time.Sleep(tick) {
				_, err = fmt.Fprint(w, "data: ", password, "\n\n")
				w.(http.Flusher).Flush()
			}
		}
	})
	r := newRig(t, event.Scope{Allow: []string{s.address()}}, nil)
	var peak uint64
	for _, path := range []string{"/huge", "/bomb"} {
		reply, err := r.client("http", false).Get(s.URL + path)
		require.NoError(t, err)
		for err == nil {
			_, err = io.CopyN(io.Discard, reply.Body, 64<<20)
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			peak = max(peak, memory.HeapAlloc)
		}
		require.NoError(t, reply.Body.Close())
	}
	assert.Less(t, peak, uint64(100<<20))
	for i, size := range []int{huge, 250 * bomb.Len()} {
		body := r.responses(2)[i].Body
		assert.Equal(t, []any{int64(size), true, keptOfResponse}, []any{body.Size, body.Cut, len(r.object(body.Digest))})
	}

	r = newRig(t, event.Scope{Allow: []string{s.address()}}, nil, event.Login{Name: "PASSWORD", Hosts: []string{s.address()}})
	reply, err := r.client("http", false).Get(s.URL + "/events")
	require.NoError(t, err)
	line, _ := bufio.NewReader(reply.Body).ReadString('\n')
	require.NoError(t, reply.Body.Close())
	assert.Equal(t, "data: [secret:PASSWORD]\n", line)
	assert.NotEmpty(t, r.responses(1)[0].Error)
}

func TestATargetInTroubleSlowsEveryone(t *testing.T) {
	s := newSite(t, false, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "50")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	r := newRig(t, event.Scope{Allow: []string{s.address()}}, nil)
	assert.Contains(t, send(t, r.client("http", false), "GET", s.URL, ""), " 429 ")
	other := r.client("socks5", false)
	other.Timeout = 300 * time.Millisecond
	assert.Contains(t, send(t, other, "GET", s.URL, ""), "Timeout")
	assert.Len(t, s.log(), 1)
}

func TestTheTeamsProxyCarriesAll(t *testing.T) {
	s := newSite(t, true, nil)
	for _, scheme := range []string{"http", "socks5"} {
		teams := newRig(t, event.Scope{Allow: []string{s.address()}, Trust: s.trust()}, nil)
		r := newRig(t, event.Scope{Allow: []string{s.address()}, Upstream: scheme + "://" + teams.address, Trust: string(teams.Trusted())}, nil)
		assert.Contains(t, send(t, r.client("http", true), "GET", s.URL+"/through", ""), " 200 ")
		assert.Equal(t, s.URL+"/through", stored[event.HTTPRequest](teams)[0].URL)
	}
}

// FuzzRequests checks that net/http, given what is passed on, finds that one request and no other.
func FuzzRequests(f *testing.F) {
	f.Add("POST /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\na\r\n0\r\nT: 1\r\n\r\nGET /b HTTP/1.1\r\n\r\n")
	f.Add("PUT / HTTP/1.0\nContent-Length: 2\n\nabc")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := readRequest(t.Context(), newPeer(t.Context(), struct {
			io.Reader
			io.WriteCloser
		}{strings.NewReader(text), nopCloser{}}))
		var passed bytes.Buffer
		if r == nil || err != nil || writeMessage(&passed, r.method+" "+r.target+" "+r.proto, r.header, r.body(), r.length == unknownLength, &header{}) != nil {
			return
		}
		in := bufio.NewReader(&passed)
		if req, err := http.ReadRequest(in); err == nil {
			_, err = io.Copy(io.Discard, req.Body)
			_, more := in.ReadByte()
			assert.True(t, err == nil && errors.Is(more, io.EOF) && req.RequestURI == r.target)
		}
	})
}

type nopCloser struct{}

func (nopCloser) Write(p []byte) (int, error) { return len(p), nil }
func (nopCloser) Close() error                { return nil }
