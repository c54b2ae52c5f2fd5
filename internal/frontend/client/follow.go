package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

// Await implements service.Streams. It outlasts an outage. If it sees the run lose its server, it gives another some time to take it over.
func (c *Client) Await(ctx context.Context, run string, delegations []string) (*audit.Run, error) {
	var worked bool    // it has been seen at work
	var lost time.Time // when it was first seen interrupted since
	for pause := 20 * time.Millisecond; ; pause = min(pause*5/4, 500*time.Millisecond) {
		r, err := patiently(ctx, c, service.ShowRun, service.RunRef{Run: run})
		if err != nil {
			return nil, err
		}
		switch working, err := r.AtWork(delegations); {
		case err != nil:
			return nil, err
		case !working:
			return r, nil
		case r.Status.Live() && r.Stranded == nil:
			worked, lost = true, time.Time{}
		case r.Stranded != nil || !worked:
			return r, nil
		case lost.IsZero():
			lost = time.Now()
			c.opts.Warn(fault.New("run_interrupted", "no server is working on run %.8s", run).WithHint("waiting %s for one to take it over", c.takeover))
		case time.Since(lost) > c.takeover:
			return r, nil
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// last is the cursor of a run's latest event.
func (c *Client) last(ctx context.Context, run string) (event.Cursor, error) {
	t, err := patiently(ctx, c, service.ReadTranscript, service.TranscriptRequest{RunRef: service.RunRef{Run: run}, From: math.MaxInt32})
	if err != nil {
		return event.Cursor{}, err
	}
	cursor, ok := event.ParseCursor(t.Cursor)
	if !ok {
		return cursor, c.foreign(fmt.Errorf("%q is no cursor", t.Cursor))
	}
	return cursor, nil
}

// Events passes on the events that a run has now.
func (c *Client) Events(ctx context.Context, run string, each func(event.Event) error) error {
	return c.eventsUntil(ctx, run, each, func(ctx context.Context) (event.Cursor, error) { return c.last(ctx, run) })
}

// Follow gives each event once and in order, also across an outage, until Await would return.
func (c *Client) Follow(ctx context.Context, run string, each func(event.Event) error) error {
	return c.eventsUntil(ctx, run, each, func(ctx context.Context) (event.Cursor, error) {
		if _, err := c.Await(ctx, run, nil); err != nil {
			return event.Cursor{}, err
		}
		return c.last(ctx, run)
	})
}

// eventsUntil ends the server's stream, which has no end of its own, at the cursor that end comes to.
func (c *Client) eventsUntil(ctx context.Context, run string, each func(event.Event) error, end func(context.Context) (event.Cursor, error)) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	events, ends := make(chan event.Event), make(chan event.Cursor, 1)
	tasks.Go(func() { stop(c.tail(ctx, run, events)) })
	tasks.Go(func() {
		if cursor, err := end(ctx); err != nil {
			stop(err)
		} else {
			ends <- cursor
		}
	})
	var at, last event.Cursor
	for known := false; !known || at.Commit < last.Commit || (at.Commit == last.Commit && at.Index < last.Index); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case last = <-ends:
			known = true
		case e := <-events:
			if err := each(e); err != nil {
				return err
			}
			at = e.Cursor
		}
	}
	return nil
}

// tail sends a run's events until ctx ends, and takes up a broken stream where it left off.
func (c *Client) tail(ctx context.Context, run string, events chan<- event.Event) error {
	r := request{method: http.MethodGet, path: "/runs/" + escape(run) + "/events"}
	return c.outlast(ctx, c.outage, func(progressed func()) error {
		return c.stream(ctx, r, progressed, func(id string, data []byte) error {
			cursor, ok := event.ParseCursor(id)
			stored, cut := bytes.CutSuffix(data, fmt.Appendf(nil, `,"cursor":%q}`, id))
			if !ok || !cut {
				return c.foreign(errors.New("an event has no cursor"))
			}
			e, err := event.Parse(slices.Concat(stored, []byte("}")))
			if err != nil {
				return c.foreign(fmt.Errorf("event %s: %w", id, err))
			}
			e.Cursor, r.header = cursor, map[string]string{"Last-Event-ID": id}
			select {
			case events <- e:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		})
	})
}

// stream calls each with every server-sent frame, and alive at every sign of life. It always fails in the end.
func (c *Client) stream(ctx context.Context, r request, alive func(), each func(id string, data []byte) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(silence, func() { stop(c.silent()) })
	defer watchdog.Stop()
	answer, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if media := answer.Header.Get("Content-Type"); !strings.HasPrefix(media, "text/event-stream") {
		return c.foreign(fmt.Errorf("a stream has the type %q", media))
	}
	lines := bufio.NewScanner(answered{c, ctx, answer.Body})
	lines.Buffer(nil, maxAnswer)
	var id, kind string
	var data []byte
	for ; lines.Scan(); watchdog.Reset(silence) {
		watchdog.Stop() // a slow reader is not the server's silence
		name, value, _ := bytes.Cut(lines.Bytes(), []byte(": "))
		switch string(name) {
		case "id":
			id = string(value)
		case "event":
			kind = string(value)
		case "data":
			data = bytes.Clone(value)
		case "": // only now is the frame known to be whole
			if kind == "error" {
				if refused := refusal(data); refused != nil {
					return refused
				}
			} else if alive(); data != nil {
				if err := each(id, data); err != nil {
					return err
				}
			}
			id, kind, data = "", "", nil
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return c.broken(ctx, io.ErrUnexpectedEOF)
}

// Decode returns an event's data with its large fields, which it asks the server for.
func (c *Client) Decode(ctx context.Context, e event.Event) (event.Data, error) {
	errLarge := errors.New("a field is stored apart")
	data, err := e.Decode(func(string) ([]byte, error) { return nil, errLarge })
	if !errors.Is(err, errLarge) {
		return data, err
	}
	whole, err := patiently(ctx, c, service.ReadEvent, service.EventRef{Run: e.Run, Session: e.Session, Seq: int(e.Seq)})
	if err != nil {
		return nil, err
	}
	return event.Event{Type: e.Type, Data: whole.Data}.Decode(nil)
}

// WatchLibrary passes on each notice. The list is announced again after an outage, since notices may have been lost.
func (c *Client) WatchLibrary(ctx context.Context, each func(library.Notice) error) error {
	if _, err := service.WhoAmI.Call(ctx, c, service.None{}); err != nil { // a server that was never there is no outage
		return err
	}
	return c.outlast(ctx, c.outage, func(progressed func()) error {
		all, err := service.AllSkills(ctx, c)
		if err != nil {
			return err
		}
		c.waiting.Store(false)
		active := slices.DeleteFunc(all.Skills, func(s *library.Skill) bool { return s.Status != library.Active })
		if err := each(library.Notice{Type: library.NoticeListed, Skills: len(active)}); err != nil {
			return err
		}
		return c.stream(ctx, request{method: http.MethodGet, path: "/notices"}, progressed, func(_ string, data []byte) error {
			var n library.Notice
			if err := json.Unmarshal(data, &n); err != nil {
				return c.foreign(err)
			} else if !strings.HasPrefix(n.Type, "skills.") {
				return nil
			}
			return each(n)
		})
	})
}
