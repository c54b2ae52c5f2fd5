package gateway

import (
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http2"

	"github.com/remit/remit/eventlog/event"
)

// maxStreams bounds the requests of one connection that are in memory.
const maxStreams = 32

// serveTwo serves a tunnel's requests in HTTP/2, and returns when each has been recorded.
func (o *origin) serveTwo(client *peer, server *link) {
	if o.two = true; server.speakTwo() == nil {
		o.current = server
	}
	var serving sync.RWMutex
	//nolint:staticcheck // net/http serves only from a listener, and this is one connection whose TLS is done
	(&http2.Server{MaxConcurrentStreams: maxStreams}).ServeConn(client, &http2.ServeConnOpts{
		Context: o.ctx, BaseConfig: &http.Server{MaxHeaderBytes: maxHead, ErrorLog: log.New(io.Discard, "", 0)},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if serving.TryRLock() {
				defer serving.RUnlock()
				o.answerTwo(w, req)
			}
		}),
	})
	serving.Lock()
}

func (o *origin) answerTwo(w http.ResponseWriter, req *http.Request) {
	ctx := req.Context()
	r := &request{method: req.Method, target: req.RequestURI, resource: req.RequestURI, proto: "HTTP/2", authority: req.Host, length: req.ContentLength, gone: ctx.Done()}
	if r.header = listed(req.Header); r.length != 0 {
		r.rest = newFeed(ctx, req.Body)
	}
	var err error
	if !requestLine.MatchString(r.method + " " + r.target + " HTTP/1.1") { // which a proxy behind would make of it
		err = malformed(errors.New("its method or its path is irregular"))
	}
	reply := o.exchange(ctx, r, err)
	defer reply.body.Close()
	w.Header()["Date"], w.Header()["Content-Type"] = nil, nil // rather than Go's
	for _, line := range reply.header {
		w.Header().Add(line.Name, line.Value)
	}
	w.WriteHeader(reply.status)
	for buffer := make([]byte, 16<<10); !reply.empty; {
		w.(http.Flusher).Flush()
		n, err := reply.body.Read(buffer)
		if _, gone := w.Write(buffer[:n]); errors.Is(err, io.EOF) || gone != nil {
			break
		} else if err != nil {
			panic(http.ErrAbortHandler)
		}
	}
	for _, line := range *reply.trailer {
		w.Header().Add(http.TrailerPrefix+line.Name, line.Value)
	}
}

// listed is in lower case, as HTTP/2 sends it, and in order of name, since the order that was sent is lost.
func listed(h http.Header) (lines header) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		for _, value := range h[name] {
			lines = append(lines, event.Header{Name: strings.ToLower(name), Value: value})
		}
	}
	return lines
}

func (l *link) speakTwo() (err error) {
	t := &http.Transport{
		DisableCompression: true, MaxResponseHeaderBytes: maxHead, Protocols: new(http.Protocols),
		DialContext: func(context.Context, string, string) (net.Conn, error) { return l.peer, nil },
	}
	t.Protocols.SetUnencryptedHTTP2(true) // the link has done its TLS
	l.two, err = t.NewClientConn(context.Background(), "http", "target:80")
	return err
}

func (l *link) sendTwo(ctx context.Context, scheme string, r *request, body io.Reader) (*response, error) {
	req := &http.Request{
		Method: r.method, Host: r.authority, Header: http.Header{"User-Agent": nil}, ContentLength: r.length,
		URL: &url.URL{Scheme: scheme, Host: r.authority, Opaque: "//" + r.authority + r.target}, // so that the path is not respelt
	}
	if r.length != 0 { // the transport reports a broken stream only once a close has ended its read
		in, out := io.Pipe()
		req.Body = in
		go func() {
			_, err := io.Copy(out, body)
			out.CloseWithError(err)
		}()
	}
	for _, line := range r.header {
		req.Header.Add(line.Name, line.Value)
	}
	answer, err := l.two.RoundTrip(req.WithContext(ctx)) //nolint:bodyclose // the response's reader does
	if err != nil {
		return nil, err
	}
	reply := &response{proto: "HTTP/2", status: answer.StatusCode, header: listed(answer.Header), trailer: &header{}}
	reply.body = readCloser{io.MultiReader(answer.Body, readerFunc(func([]byte) (int, error) {
		*reply.trailer = listed(answer.Trailer)
		return 0, io.EOF
	})), answer.Body.Close}
	reply.empty = answer.ContentLength == 0 && answer.Trailer == nil || r.method == http.MethodHead // gRPC's errors must end with their headers
	return reply, nil
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }
