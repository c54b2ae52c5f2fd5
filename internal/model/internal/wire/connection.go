package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

const (
	maxSessions = 1024
	// A stream spends some 300 bytes on each token, so this allows 200,000.
	maxStreamBytes = 64 << 20
	maxErrorBytes  = 64 << 10
	// Keep-alives show a server that is up, but not one that will ever answer.
	// They stretch the idle timeout only so many times.
	maxKeptAlive = 3
	// After a whole reply, how long to wait for the connection to become reusable.
	drainTime = 100 * time.Millisecond
)

var (
	errStalled  = errors.New("stalled")
	errTooLarge = errors.New("too large")
)

// pool is shared by every Server, so that making one costs nothing.
var pool = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, retries would go down the same dead HTTP/2 connection.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
		MaxIdleConnsPerHost: maxSessions,
		IdleConnTimeout:     90 * time.Second,
	},
	CheckRedirect: func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
			return http.ErrUseLastResponse
		}
		return nil
	},
}

// watchedBody is a response's body that ends when it stalls or grows too large.
type watchedBody struct {
	source     io.ReadCloser
	ctx        context.Context
	cancel     context.CancelCauseFunc
	timer      *time.Timer
	idle       time.Duration
	progressed time.Time // when something other than a keep-alive last came
	size       int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if b.size += n; b.size > maxStreamBytes {
		return 0, errTooLarge
	}
	if n > 0 && time.Since(b.progressed)/maxKeptAlive < b.idle {
		b.timer.Reset(b.idle)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *watchedBody) progress() {
	b.progressed = time.Now()
	b.timer.Reset(b.idle)
}

// drain reads what follows a whole reply, which frees the connection for reuse.
func (b *watchedBody) drain() {
	b.timer.Reset(drainTime)
	_, _ = io.CopyN(io.Discard, b.source, maxErrorBytes)
}

func (b *watchedBody) Close() error {
	defer b.release()
	return b.source.Close()
}

func (b *watchedBody) release() {
	b.timer.Stop()
	b.cancel(nil)
}

func (b *watchedBody) explain(err error) error {
	if errors.Is(context.Cause(b.ctx), errStalled) {
		return errStalled
	}
	return err
}
