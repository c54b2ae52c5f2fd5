package worker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/session"
	"github.com/remit/remit/internal/secret/relay"
)

// Node says how a pool works for a whole cluster. Of its Options, Queue and Secrets are not used.
type Node struct {
	Options
	Name string
	Key  relay.Key
	// CacheBytes bounds the workspaces and skills that are kept between turns.
	CacheBytes int64
	// Grace is how long a drain lets turns go on before they are handed over at their next step.
	Grace time.Duration
	// Warn is told of each turn that had to be left to another worker.
	Warn func(error)
}

type node struct {
	Node
	pool     *pool
	cache    *cache
	handOver chan struct{} // closed when the grace is over
	tasks    sync.WaitGroup

	mu     sync.Mutex
	hosted map[string]*hosted
	serial int
}

// Join takes a cluster's work until ctx ends, and then drains: it returns once each of its
// turns has ended or been handed over. A drain cuts no command and no request short.
func Join(ctx context.Context, opts Node) error {
	cache, err := openCache(opts.Home, opts.CacheBytes)
	if err != nil {
		return err
	}
	defer cache.close()
	n := &node{Node: opts, pool: newPool(opts.Options, cache.dir), cache: cache, handOver: make(chan struct{}), hosted: map[string]*hosted{}}
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer n.tasks.Wait()
	defer stop()
	n.tasks.Go(func() { n.tidy(working) })

	var turns sync.WaitGroup
	slots := make(chan struct{}, n.Workers)
	n.Log.Cluster.Advertise(true, func(self *eventlog.Node) { self.Slots = n.Workers })
	n.Log.Cluster.TakeOffers(ctx, slots, func(w eventlog.Work) {
		turns.Go(func() {
			defer func() { <-slots }()
			n.Log.Cluster.Advertise(false, func(self *eventlog.Node) { self.Busy++ })
			defer n.Log.Cluster.Advertise(false, func(self *eventlog.Node) { self.Busy-- })
			n.work(working, w)
		})
	})
	n.Log.Cluster.Advertise(true, func(self *eventlog.Node) { self.Draining = true })
	defer time.AfterFunc(n.Grace, func() { close(n.handOver) }).Stop()
	turns.Wait()
	return nil
}

// work never leaves a session claimed and idle: it ends the turn, releases it, or gives up the node's lease.
func (n *node) work(ctx context.Context, w eventlog.Work) {
	tenure, err := n.Log.Cluster.Tenure(ctx)
	if err != nil || !event.IsID(w.Run) || !event.IsID(w.Session) {
		return // it is offered again
	}
	held, done := tenure.Keep(ctx)
	defer done()
	t, err := n.pool.claim(held, w, event.SessionClaimed{Owner: tenure.ID(), Worker: n.Name})
	if t == nil {
		if errors.Is(err, eventlog.ErrCorrupt) {
			n.Warn(err)
		}
		return
	} else if err == nil {
		err = n.host(ctx, held, t, tenure)
	}
	if err == nil || errors.Is(err, eventlog.ErrConflict) || errors.Is(err, eventlog.ErrRemoved) {
		return
	}
	if f := fault.From(err); f.Code != errDraining.Code {
		n.Warn(fault.New(f.Code, "session %.8s of run %.8s is left to another worker: %s", w.Session, w.Run, t.secrets.Mask(f.Text())))
	}
	if tenure.Err() != nil {
		return
	}
	if err := release(held, t.journal, tenure.ID(), err); err != nil && !errors.Is(err, eventlog.ErrRemoved) {
		tenure.Resign()
	}
}

// release reads first, and again at a conflict, since the failure may have been that of a write that is still on its way.
func release(ctx context.Context, journal *eventlog.Session, owner string, why error) error {
	for {
		news, err := journal.Read(ctx)
		if err != nil || slices.ContainsFunc(news, func(e event.Event) bool { return ends(e, owner) }) {
			return err
		}
		if err := journal.Append(ctx, event.SessionReleased{Failure: *session.Failure(why)}); !errors.Is(err, eventlog.ErrConflict) {
			return err
		}
	}
}

// ends reports whether the session is no longer the owner's after e.
func ends(e event.Event, owner string) bool {
	var claim event.SessionClaimed
	if e.Type == claim.Type() {
		return json.Unmarshal(e.Data, &claim) != nil || claim.Owner != owner
	}
	return slices.Contains([]event.Type{event.AgentCreated{}.Type(), event.SessionReleased{}.Type(), event.TurnEnded{}.Type()}, e.Type)
}

// host runs a claimed turn for as long as held lasts.
func (n *node) host(ctx, held context.Context, t *turn, tenure *eventlog.Tenure) (err error) {
	h := n.enter(ctx, t.work.Run)
	defer n.leave(h)
	held, cancel := context.WithCancelCause(held)
	defer cancel(nil)
	defer context.AfterFunc(h.ctx, func() { cancel(context.Cause(h.ctx)) })()
	if err := n.Log.Refresh(held); err != nil {
		return err
	}
	if err := h.catchUp(held); err != nil {
		return err
	}
	if len(h.opening().Secrets) > 0 {
		if t.secrets, err = n.Key.Fetch(held, n.Log, tenure, t.work.Run, t.work.Session); err != nil {
			return err
		}
	}
	t.secrets = t.secrets.HidingAll(n.Own)
	h.secrets.Store(t.secrets)
	t.journal.Mask(t.secrets.Mask)
	t.shared, t.visit = h.run, &visit{turn: t, tenure: tenure, cache: n.cache, handOver: n.handOver}
	defer t.visit.leave()
	return t.run(held)
}
