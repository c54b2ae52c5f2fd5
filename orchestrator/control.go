package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/runstate"
)

// maxConflicts bounds the retries of one write to a control session.
const maxConflicts = 100

// control is a run's control session and its fold, safe for concurrent use.
type control struct {
	log *eventlog.Log

	mu      sync.Mutex
	session *eventlog.Session
	state   runstate.State
	// due are the delegations that have been asked for a turn since the dispatch loop last looked.
	due []string
	// opened is the seq of the event with which this process took up the run, and tenure its right to.
	opened uint64
	tenure *eventlog.Tenure
	// changed is closed at the next event, and ordered at the next request to end something.
	changed, ordered chan struct{}

	reports reports
}

func newControl(log *eventlog.Log, run string) *control {
	return &control{
		log: log, session: log.Session(run, run), state: runstate.State{ID: run},
		changed: make(chan struct{}), ordered: make(chan struct{}),
	}
}

func (c *control) read(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.catchUp(ctx); err != nil {
		return err
	}
	return c.fenced()
}

func (c *control) catchUp(ctx context.Context) error {
	events, err := c.session.Read(ctx)
	if err != nil {
		return err
	}
	return c.fold(ctx, events)
}

func (c *control) fold(ctx context.Context, events []event.Event) error {
	for _, e := range events {
		data, err := eventlog.Decode(e, c.log.Fetch(ctx))
		if err != nil {
			return err
		}
		d, err := c.state.Apply(e.Time, data)
		if err != nil {
			return &eventlog.Damage{Run: e.Run, Session: e.Session, Seq: e.Seq, Reason: err.Error()}
		} else if d != nil && d.Cause == e.Seq {
			c.due = append(c.due, d.DelegationID)
		}
		switch data.(type) {
		case event.CancelRequested, event.StopRequested:
			announce(&c.ordered)
		}
		announce(&c.changed)
	}
	return nil
}

func announce(news *chan struct{}) {
	close(*news)
	*news = make(chan struct{})
}

// until returns once holds is true of the state.
func (c *control) until(ctx context.Context, holds func(*runstate.State) bool) error {
	for {
		changed := view(c, func(s *runstate.State) chan struct{} {
			if holds(s) {
				return nil
			}
			return c.changed
		})
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *control) mustEnd(id string) *event.Failure {
	return view(c, func(s *runstate.State) *event.Failure { return s.MustEnd(id) })
}

// nextOrder is closed at the next request to end something.
func (c *control) nextOrder() <-chan struct{} {
	return view(c, func(*runstate.State) chan struct{} { return c.ordered })
}

// ended waits for the delegations' turns to end.
func (c *control) ended(ctx context.Context, ids ...string) (all []runstate.Delegation, err error) {
	err = c.until(ctx, func(s *runstate.State) bool {
		for len(all) < len(ids) && s.Find(ids[len(all)]).Ended() {
			all = append(all, *s.Find(ids[len(all)]))
		}
		return len(all) == len(ids)
	})
	return all, err
}

// update commits the events that decide adds. Others may write to a control
// session too, so after a conflict it reads and lets decide choose again.
func (c *control) update(ctx context.Context, decide func(s *runstate.State, add func(event.Data) event.Event)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.commit(ctx, decide)
}

func (c *control) commit(ctx context.Context, decide func(s *runstate.State, add func(event.Data) event.Event)) error {
	// A write that is begun is seen through, so that the state never falls behind the log.
	ctx = context.WithoutCancel(ctx)
	for conflicts := 0; ; conflicts++ {
		if err := c.fenced(); err != nil {
			return err
		}
		var added []event.Event
		var commit []event.Data
		decide(&c.state, func(data event.Data) event.Event {
			added, commit = append(added, c.session.Add(data)), append(commit, data)
			return added[len(added)-1]
		})
		if refused := c.state.Check(commit...); refused != nil {
			return cmp.Or(c.catchUp(ctx), refused) // which drops what is staged
		}
		err := c.session.Commit(ctx)
		if err == nil {
			return c.fold(ctx, added)
		}
		if !errors.Is(err, eventlog.ErrConflict) || conflicts == maxConflicts {
			return err
		}
		if err := c.catchUp(ctx); err != nil {
			return err
		}
	}
}

var errSuperseded = fault.New(eventlog.ErrLeaseLost.Code, "another server has taken the run over")

// fenced fails for a driver that has been replaced. The compare-and-set of each write makes sure that it has heard.
func (c *control) fenced() error {
	if c.opened > 0 && c.state.Opened != c.opened {
		return errSuperseded
	}
	return c.tenure.Err()
}

// decide is update for a choice that may be refused.
func (c *control) decide(ctx context.Context, choose func(*runstate.State) ([]event.Data, error)) (refused, err error) {
	err = c.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
		var all []event.Data
		all, refused = choose(s)
		for _, data := range all {
			add(data)
		}
	})
	return refused, err
}

// append is for events that need no other to be stored with them, so that any number can be.
func (c *control) append(ctx context.Context, all ...event.Data) error {
	for some := range slices.Chunk(all, eventlog.MaxCommitEvents) {
		if _, err := c.decide(ctx, func(*runstate.State) ([]event.Data, error) { return some, nil }); err != nil {
			return err
		}
	}
	return nil
}

// view returns what look takes from the state.
func view[T any](c *control, look func(*runstate.State) T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return look(&c.state)
}

func (c *control) where(match func(runstate.Delegation) bool) []runstate.Delegation {
	return view(c, func(s *runstate.State) []runstate.Delegation { return s.Where(match) })
}
