package api

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/remit/remit/internal/library/withdrawal"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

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
	return n.run == "" || c.service.Sharing().Sees(n.run) || c.caller.User != "" && slices.Contains(n.former, c.caller.User)
}

// notices hands what has changed to each listener. A listener that falls behind
// is dropped, and starts afresh when it connects again.
type notices struct {
	mu        sync.Mutex
	listeners map[chan notice]bool
	touched   sync.Map // runs with commits that have not been announced
}

func (n *notices) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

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

func (s *server) listen(c *call, _ service.None) error {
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
					stamp, err = now, out.send("", event.Marshal(map[string]string{"type": library.NoticeChanged}))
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
func (s *server) watchRuns(ctx context.Context) error {
	return s.host.Log.Announcements(ctx, func(run string) {
		s.metrics.commits.Inc()
		if _, due := s.notices.touched.LoadOrStore(run, true); !due {
			time.AfterFunc(200*time.Millisecond, func() {
				s.notices.touched.Delete(run)
				s.notices.publish(runChanged(run))
			})
		}
	})
}

// watchWithdrawals announces each change from known, whichever process or server made it.
// The notice names no skill, since that may be one user's.
func (s *server) watchWithdrawals(ctx context.Context, known []string) error {
	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
		}
		now, err := withdrawal.In(s.host.Log).Revisions()
		if catalog := s.library.Load(); err == nil && catalog != nil && !slices.Equal(now, known) {
			known = now
			s.notices.publish(notice{data: event.Marshal(catalog.Touched())})
		}
	}
}

// watchLibrary passes on the library's notices. A library that cannot be read at
// the start fails its own routes, and is tried again.
func (s *server) watchLibrary(ctx context.Context) error {
	for {
		err := s.host.LibraryOf("").Watch(ctx, func(catalog *library.Catalog, n library.Notice) error {
			s.library.Store(catalog)
			s.metrics.reloads.WithLabelValues(n.Type).Inc()
			s.metrics.skills.Set(float64(n.Skills))
			if n.Error != nil {
				s.opts.Log.Warn("the library cannot be reloaded; the last good catalog is kept", "error", n.Error)
			}
			if n.Type != library.NoticeListed {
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
