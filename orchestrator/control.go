package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/remit/remit/internal/fault"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

// maxConflicts bounds the retries of one write to a control session.
const maxConflicts = 100

// control is a run's control session and its fold, safe for concurrent use.
type control struct {
	log *eventlog.Log

	mu      sync.Mutex
	session *eventlog.Session
	ledger  ledger
	// opened is the seq of the event with which this process took up the run, and tenure its right to.
	opened uint64
	tenure *eventlog.Tenure
	// changed is closed at the next event, and ordered at the next request to end something.
	changed, ordered chan struct{}

	reports reports
}

func newControl(log *eventlog.Log, run string) *control {
	return &control{
		log: log, session: log.Session(run, run), ledger: ledger{obeyed: map[uint64]bool{}},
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
		c.ledger.apply(e.Seq, data)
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

// until returns once holds is true of the ledger.
func (c *control) until(ctx context.Context, holds func(*ledger) bool) error {
	for {
		changed := view(c, func(l *ledger) chan struct{} {
			if holds(l) {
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

// mustEnd returns nil if the delegation has been told to end, and else a channel
// that is closed when it may have been.
func (c *control) mustEnd(id string) (perhaps <-chan struct{}) {
	return view(c, func(l *ledger) chan struct{} {
		if l.mustEnd(id) {
			return nil
		}
		return c.ordered
	})
}

// ending is how a delegation's turn must end, given that it must.
func (c *control) ending(id string) event.TurnEnded {
	return view(c, func(l *ledger) event.TurnEnded {
		return event.TurnEnded{Error: cmp.Or(l.find(id).cancelling, cancelled())}
	})
}

// ended waits for the delegations' turns to end.
func (c *control) ended(ctx context.Context, ids ...string) (all []delegation, err error) {
	err = c.until(ctx, func(l *ledger) bool {
		for len(all) < len(ids) && l.find(ids[len(all)]).ended {
			all = append(all, *l.find(ids[len(all)]))
		}
		return len(all) == len(ids)
	})
	return all, err
}

// update commits the events that decide adds. Others may write to a control
// session too, so after a conflict it reads and lets decide choose again.
func (c *control) update(ctx context.Context, decide func(l *ledger, add func(event.Data) event.Event)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.commit(ctx, decide)
}

func (c *control) commit(ctx context.Context, decide func(l *ledger, add func(event.Data) event.Event)) error {
	// A write that is begun is seen through, so that the ledger never falls behind the log.
	ctx = context.WithoutCancel(ctx)
	for conflicts := 0; ; conflicts++ {
		if err := c.fenced(); err != nil {
			return err
		}
		var added []event.Event
		decide(&c.ledger, func(data event.Data) event.Event {
			added = append(added, c.session.Add(data))
			return added[len(added)-1]
		})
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
	if c.opened > 0 && c.ledger.opened != c.opened {
		return errSuperseded
	}
	return c.tenure.Err()
}

// decide is update for a choice that may be refused.
func (c *control) decide(ctx context.Context, choose func(*ledger) ([]event.Data, error)) (refused, err error) {
	err = c.update(ctx, func(l *ledger, add func(event.Data) event.Event) {
		var all []event.Data
		all, refused = choose(l)
		for _, data := range all {
			add(data)
		}
	})
	return refused, err
}

func (c *control) append(ctx context.Context, all ...event.Data) error {
	return c.update(ctx, func(_ *ledger, add func(event.Data) event.Event) {
		for _, data := range all {
			add(data)
		}
	})
}

// view returns what look takes from the ledger.
func view[T any](c *control, look func(*ledger) T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return look(&c.ledger)
}

func (c *control) where(match func(delegation) bool) []delegation {
	return view(c, func(l *ledger) []delegation { return l.where(match) })
}
