package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/service"
)

const (
	eventStream = "text/event-stream"
	heartbeat   = 10 * time.Second
	// recheck is how long a stream outlives its token's revocation.
	recheck = time.Second
	// maxStreams bounds the streams of one token.
	maxStreams = 256
)

// enterStream counts an answer that stays open against the caller's token.
func (s *server) enterStream(c *call) (leave func(), err error) {
	counter, _ := s.streams.LoadOrStore(c.caller.Name, new(atomic.Int32))
	open := counter.(*atomic.Int32)
	if open.Add(1) > maxStreams {
		open.Add(-1)
		return nil, fault.New("rate_limited", "the token %q has %d streams open", c.caller.Name, maxStreams).WithHint("close some")
	}
	return func() { open.Add(-1) }, nil
}

// sender writes server-sent events.
type sender struct {
	c             *call
	gate          *gate
	unsent        bool
	sent, checked time.Time
}

// streaming answers with what follow sends, until the caller goes or the server stops.
func (s *server) streaming(c *call, follow func(context.Context, *sender) error) error {
	leave, err := s.enterStream(c)
	if err != nil {
		return err
	}
	defer leave()
	s.metrics.streams.Inc()
	defer s.metrics.streams.Dec()
	c.w.Header().Set("Content-Type", eventStream)
	c.w.Header().Set("X-Accel-Buffering", "no") // asks a proxy not to hold the events back
	c.w.WriteHeader(http.StatusOK)
	c.w.Flush()
	return s.untilStopping(func(c *call) error {
		out := &sender{c: c, gate: s.gate, sent: time.Now(), checked: time.Now()}
		err := follow(c.ctx, out)
		if c.ctx.Err() != nil {
			return nil //nolint:nilerr // a caller that goes, or a server that stops, is how a stream ends
		}
		_, _ = fmt.Fprintf(c.w, "event: error\ndata: %s\n\n", event.Marshal(failureOf(err))) // the stream ends either way
		return err
	})(c)
}

// send takes data that is one line.
func (o *sender) send(id string, data []byte) (err error) {
	if o.unsent = true; id == "" {
		_, err = fmt.Fprintf(o.c.w, "data: %s\n\n", data)
	} else {
		_, err = fmt.Fprintf(o.c.w, "id: %s\ndata: %s\n\n", id, data)
	}
	return errors.Join(err, o.stillAllowed())
}

// flush must be called often, since it also keeps the connection alive.
func (o *sender) flush() (err error) {
	if !o.unsent && time.Since(o.sent) > heartbeat {
		_, err = io.WriteString(o.c.w, ":\n\n")
		o.unsent = true
	}
	if o.unsent {
		o.c.w.Flush()
		o.unsent, o.sent = false, time.Now()
	}
	return errors.Join(err, o.stillAllowed())
}

func (o *sender) stillAllowed() (err error) {
	if time.Since(o.checked) > recheck {
		_, err = o.gate.identify(o.c.r)
		o.checked = time.Now()
	}
	return err
}

type followRequest struct {
	service.RunRef
	After string `header:"Last-Event-ID" doc:"The cursor of the last event that was received."`
}

func (s *server) events(c *call, in followRequest) error {
	run, err := service.ShowRun.Call(c.ctx, c.service, in.RunRef) // a run that is known to be damaged gets an error, not a stream
	if err != nil {
		return err
	}
	tail, err := s.host.Log.Tail(c.ctx, run.ID, in.After)
	if err != nil {
		return err
	}
	return s.streaming(c, func(ctx context.Context, out *sender) error {
		return tail.Follow(ctx, func(e event.Event) error {
			line, err := e.MarshalJSON()
			if err = cmp.Or(c.service.Sharing().May(run.ID, sharing.MayRead), err); err != nil {
				return err
			}
			return out.send(e.Cursor.String(), line)
		}, func() error { return cmp.Or(out.flush(), c.service.Sharing().May(run.ID, sharing.MayRead)) })
	})
}

type awaitRequest struct {
	service.RunRef
	Delegation string `query:"delegation" doc:"The default is the whole run."`
	Seconds    int    `query:"timeout_s" default:"30" min:"1" max:"600" doc:"Answer after this many seconds with the run as it stands. From 1 to 600; the default is 30."`
}

func (s *server) await(c *call, in awaitRequest) error {
	id, err := c.service.Resolve(c.ctx, in.Run)
	if err != nil {
		return err
	}
	leave, err := s.enterStream(c)
	if err != nil {
		return err
	}
	defer leave()
	waiting, cancel := context.WithTimeout(c.ctx, time.Duration(in.Seconds)*time.Second)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	if _, err := c.service.Await(waiting, id, strings.Fields(in.Delegation)); err != nil && waiting.Err() == nil {
		return err
	}
	if _, err := s.gate.identify(c.r); err != nil { // a token or a share can end during a wait
		return err
	}
	run, err := service.ShowRun.Call(c.ctx, c.service, service.RunRef{Run: id})
	if err != nil {
		return err
	}
	return c.send(http.StatusOK, run)
}
