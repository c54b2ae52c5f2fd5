package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

const (
	eventStream = "text/event-stream"
	heartbeat   = 10 * time.Second
	// recheck is how long a stream outlives its token's revocation.
	recheck = time.Second
	// maxStreams bounds the streams of one token.
	maxStreams = 256
)

// sender writes server-sent events.
type sender struct {
	c             *call
	gate          *gate
	unsent        bool
	sent, checked time.Time
}

// streaming answers with what follow sends, until the caller goes or the server stops.
func (s *Server) streaming(c *call, follow func(context.Context, *sender) error) error {
	if !s.notices.enter(c.caller.Name) {
		return fault.New("rate_limited", "the token %q has %d streams open", c.caller.Name, maxStreams).WithHint("close some")
	}
	defer s.notices.leave(c.caller.Name)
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

func (s *Server) events(c *call) error {
	run, err := s.run(c) // a run that is known to be damaged gets an error, not a stream
	if err != nil {
		return err
	}
	tail, err := s.app.Tail(c.ctx, run.ID, c.r.Header.Get("Last-Event-ID"))
	if err != nil {
		return err
	}
	return s.streaming(c, func(ctx context.Context, out *sender) error {
		return tail.Follow(ctx, func(e event.Event) error {
			line, err := e.MarshalJSON()
			if err = cmp.Or(c.home.Require(run.ID, app.MayRead), err); err != nil {
				return err
			}
			return out.send(e.Cursor.String(), line)
		}, func() error { return cmp.Or(out.flush(), c.home.Require(run.ID, app.MayRead)) })
	})
}

// notice is a change. One about a run is for those who see it, and those who have just ceased to.
type notice struct {
	data   []byte
	run    string
	former []string // users
}

func runChanged(run string, former ...string) notice {
	return notice{event.Marshal(map[string]string{"type": "runs.changed", "run": run}), run, former}
}

func (n notice) concerns(c *call) bool {
	return n.run == "" || c.home.Sees(n.run) || c.caller.User != "" && slices.Contains(n.former, c.caller.User)
}

// notices hands what has changed to each listener. A listener that falls behind
// is dropped, and starts afresh when it connects again.
type notices struct {
	mu        sync.Mutex
	listeners map[chan notice]bool
	streams   map[string]int  // by token
	touched   map[string]bool // runs with commits that have not been announced
}

func newNotices() *notices {
	return &notices{listeners: map[chan notice]bool{}, streams: map[string]int{}, touched: map[string]bool{}}
}

func (n *notices) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

func (n *notices) enter(token string) (ok bool) {
	n.locked(func() {
		if ok = n.streams[token] < maxStreams; ok {
			n.streams[token]++
		}
	})
	return ok
}

func (n *notices) leave(token string) { n.locked(func() { n.streams[token]-- }) }

func (n *notices) publish(change notice) {
	n.locked(func() {
		for listener := range n.listeners {
			select {
			case listener <- change:
			default:
				delete(n.listeners, listener)
				close(listener)
			}
		}
	})
}

func (s *Server) listen(c *call) error {
	own := s.host.LibraryOf(c.caller.User)
	listener, stamp := make(chan notice, 1024), own.UserStamp()
	s.notices.locked(func() { s.notices.listeners[listener] = true })
	defer s.notices.locked(func() { delete(s.notices.listeners, listener) })
	return s.streaming(c, func(ctx context.Context, out *sender) (err error) {
		tick := time.NewTicker(recheck)
		defer tick.Stop()
		for err == nil {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-tick.C:
				if now := own.UserStamp(); now != stamp {
					stamp, err = now, out.send("", event.Marshal(map[string]string{"type": app.NoticeChanged}))
				}
			case change, open := <-listener:
				if !open {
					return fault.New("stream_behind", "the notices were not read fast enough").WithHint("connect again, and read what you show anew")
				}
				if change.concerns(c) {
					err = out.send("", change.data)
				}
			}
			err = errors.Join(err, out.flush())
		}
		return err
	})
}

// watchRuns announces each run that has changed, at most five times a second.
func (s *Server) watchRuns(ctx context.Context) error {
	var announcer sync.WaitGroup
	defer announcer.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	announcer.Go(func() {
		tick := time.NewTicker(200 * time.Millisecond)
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
			}
			touched := map[string]bool{}
			s.notices.locked(func() { touched, s.notices.touched = s.notices.touched, touched })
			for run := range touched {
				s.notices.publish(runChanged(run))
			}
		}
	})
	return s.app.Announcements(ctx, func(run string) {
		s.metrics.commits.Inc()
		s.notices.locked(func() { s.notices.touched[run] = true })
	})
}

// watchLibrary passes on the library's notices. A library that cannot be read at
// the start fails its own routes, and is tried again.
func (s *Server) watchLibrary(ctx context.Context) error {
	for {
		err := s.host.LibraryOf("").Watch(ctx, func(catalog *app.Catalog, n app.LibraryNotice) error {
			s.library.Store(catalog)
			s.metrics.reloads.WithLabelValues(n.Type).Inc()
			s.metrics.skills.Set(float64(n.Skills))
			if n.Error != nil {
				s.opts.Log.Warn("the library cannot be reloaded; the last good catalog is kept", "error", n.Error)
			}
			if n.Type != app.NoticeListed {
				s.notices.publish(notice{data: event.Marshal(n)})
			}
			return nil
		})
		if ctx.Err() == nil {
			s.opts.Log.Error("the library cannot be read", "error", err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Second):
		}
	}
}
