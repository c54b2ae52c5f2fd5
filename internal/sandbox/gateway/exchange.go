package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/sandbox/egress"
)

const (
	// streamPatience is how long a body of unknown length may go on before it is taken for a stream, which needs an answer to go on.
	streamPatience = time.Second
	// lastWords is how long a client that has closed its side is taken to be still listening.
	lastWords = 30 * time.Second
)

// exchange is one request on its way through the gateway.
type exchange struct {
	*origin
	*request
	ctx    context.Context
	link   *link
	asked  egress.Request
	stored event.HTTPRequest
	seq    uint64
}

// exchange takes a request to its target, unless it is malformed or refused. The caller closes the body, which stores the response.
func (o *origin) exchange(ctx context.Context, r *request, malformed error) *response {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-r.gone:
			time.AfterFunc(lastWords, cancel)
		case <-ctx.Done():
		}
	}()
	x := &exchange{origin: o, request: r, ctx: ctx, stored: event.HTTPRequest{Via: o.via}}
	x.amend()
	out, refused := (*request)(nil), malformed
	if refused == nil {
		out, refused = x.clear()
	}
	if err := x.store(refused); err != nil || refused != nil {
		defer cancel()
		refused = cmp.Or(err, x.failure(refused))
		o.caller.Note(fmt.Sprintf("did not send %.20s %.200s (%s): %s", x.stored.Method, x.stored.URL, fault.Code(refused), fault.From(refused).Text()))
		o.Guard.Refused(ctx)
		return explain(refused)
	}
	return x.send(out, cancel)
}

// amend adds the agreed headers, and takes away what would hide later traffic.
func (x *exchange) amend() {
	if x.isSocket() {
		x.header = x.header.with("Upgrade", "websocket").without("Sec-WebSocket-Extensions")
	} else {
		x.header = x.header.without("Upgrade", "HTTP2-Settings")
	}
	for _, line := range x.agreed {
		x.header = x.header.with(line.Name, line.Value)
	}
}

// clear returns the request as it is to be sent, once the rules let it go.
func (x *exchange) clear() (_ *request, err error) {
	patience := time.Duration(math.MaxInt64)
	if x.length == unknownLength {
		patience = streamPatience
	}
	if err := x.readAhead(patience); err != nil {
		return nil, err
	}
	if _, err := x.judge(); err != nil {
		return nil, err
	}
	if x.caller.Hold != nil && writes(x.request, x.asked) {
		if x.stored.Approval, err = x.hold(x.gone, Held{Kind: x.kind(), Whole: x.whole}); err != nil {
			return nil, err
		}
	}
	if err := x.Guard.AwaitTurn(x.ctx, x.link.conn.To); err != nil {
		return nil, err
	}
	if x.stored.Approval != 0 && closed(x.gone) {
		return nil, ErrGone
	}
	return x.judge() // during the waits the scope may have been narrowed, and the target have hung up
}

// ErrGone is why a request is not sent that nobody waits for.
var ErrGone = fault.New("request_abandoned", "the program that made it had gone")

func (x *exchange) failure(err error) error {
	if x.ctx.Err() != nil && errors.Is(err, context.Cause(x.ctx)) {
		return ErrGone
	}
	return err
}

func (x *exchange) readAhead(patience time.Duration) (err error) {
	if x.rest == nil {
		return nil
	}
	var whole bool
	if x.start, whole, err = x.rest.take(x.start, keptOfRequest, patience); err != nil {
		return malformed(fmt.Errorf("its body is broken (%w)", err))
	} else if whole {
		x.rest = nil
	}
	return nil
}

func (x *exchange) judge() (out *request, err error) {
	if x.asked, err = x.meaning(x.request); err != nil {
		return nil, err
	}
	if x.link, err = x.ready(); err != nil {
		return nil, err
	}
	if err := x.Guard.AdmitRequest(x.ctx, x.link.conn.To, x.asked); err != nil {
		return nil, err
	}
	return x.withSecrets()
}

func (x *exchange) scheme() string {
	if x.tls != nil {
		return "https"
	}
	return "http"
}

// site is the start of the request's URL. It names the host that is connected to, whatever the Host says.
func (x *exchange) site() string {
	host := x.Mask(x.hostport) // before its case is lost
	if host == x.hostport {
		host = strings.ToLower(host)
	}
	return x.scheme() + "://" + strings.TrimSuffix(host, ":"+usualPorts[x.scheme()])
}

// kind has every method, host and path that the request may mean.
func (x *exchange) kind() string {
	words := []string{strings.Join(x.asked.Methods, "+"), x.site() + strings.Join(x.asked.Paths, " as ")}
	if host := cmp.Or(x.header.get("Host"), x.authority); !strings.HasSuffix(x.site(), "//"+strings.ToLower(host)) {
		words = append(words, "for", host)
	}
	if x.isSocket() {
		words = append(words, "as a WebSocket")
	}
	return printable(strings.Join(words, " "))
}

// whole is what an operator approves, so none of it may be still to come.
func (x *exchange) whole() (string, error) {
	if err := x.readAhead(math.MaxInt64); err != nil {
		return "", err
	} else if x.rest != nil {
		return "", fault.New("approval_denied", "a request that needs approval must be shown whole, and its body has more than %d MiB", keptOfRequest>>20)
	}
	text := fmt.Sprintf("%s %s%s %s\n%s\n%s", x.method, x.site(), x.resource, x.proto, strings.ReplaceAll(x.header.String(), "\r\n", "\n"), x.start)
	return printable(text), nil
}

func (x *exchange) store(refused error) (err error) {
	s := &x.stored
	s.Method, s.URL, s.Proto, s.Headers = printable(x.method), printable(x.site()+x.resource), x.proto, x.header.mapped(printable)
	if x.two {
		s.Headers = slices.Insert(s.Headers, 0, event.Header{Name: ":authority", Value: x.authority})
	} else if x.target != x.resource {
		s.Headers = slices.Insert(s.Headers, 0, event.Header{Name: ":target", Value: printable(x.target)})
	}
	if x.link != nil {
		s.Address, s.TLS = address(x.link.conn.To), x.link.tls
	}
	if refused != nil {
		f := fault.From(x.failure(refused))
		s.Refused, s.Secrets = &event.Failure{Code: f.Code, Message: f.Message}, nil
	}
	if s.Body, err = x.keep(x.ctx, x.start, x.rest == nil, keptOfRequest); err == nil {
		s.Body.Size = max(x.length, int64(len(x.start)))
		x.seq, err = x.caller.Record(*s)
	}
	if err != nil {
		return errNotStored
	}
	return nil
}

func (x *exchange) send(out *request, done context.CancelFunc) *response {
	began, l := time.Now(), x.link
	since := func() float64 { return float64(time.Since(began).Microseconds()) / 1000 }
	var sent atomic.Int64
	source := out.body()
	body := readerFunc(func(p []byte) (int, error) {
		n, err := source.Read(p)
		sent.Add(int64(n))
		return n, err
	})
	var reply *response
	var err error
	keepLink := func() bool { return true }
	if x.two {
		reply, err = l.sendTwo(x.ctx, x.scheme(), out, body)
	} else {
		keepLink = context.AfterFunc(x.ctx, func() { _ = l.conn.Close() })
		reply, err = l.sendOne(out, body)
	}
	record := event.HTTPResponse{Request: x.seq, WaitMS: since()}
	finish := func(body keeping, failed error) {
		defer done()
		if failed != nil {
			record.Error = x.failure(cmp.Or(context.Cause(x.ctx), failed)).Error()
		}
		if keepLink(); failed != nil && !x.two {
			_, x.current = l.conn.Close(), nil
		}
		if record.TotalMS = since(); x.stored.Body.Cut {
			record.Sent = sent.Load()
		}
		x.backlog.add(func() {
			var err error
			if record.Body, err = x.put(x.origin.ctx, body); err != nil {
				record.Error = cmp.Or(record.Error, err.Error())
			}
			_, _ = x.caller.Record(record) // if the log has failed, so has the turn
		})
	}
	if err == nil && reply.status == http.StatusSwitchingProtocols && !x.isSocket() {
		err = errors.New("it switched protocols unasked")
	}
	if err != nil {
		x.answered(0, "")
		finish(keeping{}, err)
		return explain(fault.New("connection_failed", "the request was sent to %s, but: %s", l.conn.To, x.hidden.Mask(err.Error())))
	}
	x.answered(reply.status, reply.header.get("Retry-After"))
	record.Status, record.Reason, record.Proto, record.Headers = reply.status, printable(reply.reason), reply.proto, reply.header.mapped(printable)
	x.Notice(x.Mask(reply.header.String()))
	if reply.status == http.StatusSwitchingProtocols {
		reply.last, reply.relay = true, x.relay
	}
	x.tap(reply, func(body keeping, failed error) {
		record.Headers = append(record.Headers, reply.trailer.mapped(printable)...)
		finish(body, failed)
	})
	return x.withoutSecrets(reply)
}

func (x *exchange) answered(status int, retryAfter string) {
	seconds, _ := strconv.ParseUint(retryAfter, 10, 20)
	pause := time.Duration(seconds) * time.Second
	if at, err := http.ParseTime(retryAfter); err == nil {
		pause = time.Until(at)
	}
	if to := x.link.conn.To; x.ctx.Err() == nil && x.Guard.Answered(x.ctx, to, status, pause) {
		x.caller.Note(fmt.Sprintf("slows all requests to %s for a while, since it is overloaded or keeps failing", to))
	}
}

// tap keeps the start of a response's body as it passes, and calls ended once.
func (x *exchange) tap(reply *response, ended func(keeping, error)) {
	var start []byte
	var size int64
	source, encoding := reply.body, reply.header.get("Content-Encoding")
	outcome := errors.New("the program did not read all of it")
	end := sync.OnceValue(func() error {
		kept := x.prepareDecoded(start, encoding, outcome == nil && int64(len(start)) == size)
		kept.Size = size
		ended(kept, outcome)
		return source.Close()
	})
	if reply.empty {
		outcome = nil
	}
	reply.body = readCloser{readerFunc(func(p []byte) (int, error) {
		n, err := source.Read(p)
		start, size = append(start, p[:min(n, keptOfResponse+margin-len(start))]...), size+int64(n)
		if errors.Is(err, io.EOF) {
			outcome = nil
		} else if err != nil {
			outcome = err
		}
		return n, err
	}), end}
}
