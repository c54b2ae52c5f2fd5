package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
)

const (
	// requeueInterval is how long a session may go unclaimed before it is offered again.
	requeueInterval = 10 * time.Second
	// explainInterval is how long a session of a cluster may go unclaimed with no reason given.
	explainInterval = 500 * time.Millisecond
	// maxSetbacks bounds the workers that one turn may fail on, or take down with it.
	maxSetbacks = 10
)

// standing is who has a session, as its events say.
type standing struct {
	owner    string // "" until it is claimed
	mounted  bool
	released *event.Failure
	output   string // what was last stored of /output
}

func (s *standing) apply(data event.Data) {
	switch d := data.(type) {
	case event.AgentCreated:
		*s = standing{output: s.output}
	case event.SessionClaimed:
		s.owner = d.Owner
	case event.AgentMounted:
		s.mounted = true
	case event.SessionReleased:
		s.released = &d.Failure
	case event.OutputSaved:
		if !d.Partial {
			s.output = d.Bundle
		}
	case event.TurnEnded:
		s.output = cmp.Or(d.Output.Bundle, s.output)
	}
}

func (c *child) offer(ctx context.Context) error {
	if c.disconnected = nil; c.owner != "" || c.r.control.mustEnd(c.d.DelegationID) != nil {
		return nil
	}
	log, work := c.r.o.opts.Log, eventlog.Work{Run: c.r.id, Session: c.d.SessionID}
	if c.disconnected = log.Disconnected(); log.Cluster != nil {
		return log.Cluster.Offer(ctx, c.needs, work)
	}
	return log.Queue(c.r.queue).Put(ctx, work)
}

// supervise sees the session to the end of its turn, on as many workers as that takes.
func (c *child) supervise(ctx context.Context) error {
	for setbacks := 0; ; {
		left, err := c.await(ctx)
		if left == nil || err != nil {
			return err
		}
		if !slices.Contains(blameless, left.Code) {
			if setbacks++; setbacks == maxSetbacks {
				err = c.giveUp(ctx, left)
			}
		}
		if err == nil && left.Code != codeDraining && left.Code != codeWorkerLost {
			err = pause(ctx, time.Second) // the next worker may be the same
		}
		if err == nil {
			c, err = c.r.respawn(ctx, c.d, false)
		}
		if c != nil && err == nil {
			err = c.offer(ctx)
		}
		if c == nil || err != nil {
			return err
		}
	}
}

const (
	codeDraining       = "worker_draining"
	codeWorkerLost     = "worker_lost"
	codeSecretRequired = "secret_required"
)

// blameless are the reasons for leaving a session that say nothing of the session.
var blameless = []string{codeDraining, codeSecretRequired, eventlog.ErrLeaseLost.Code, eventlog.ErrUnanswered.Code, "log_unavailable"}

func (c *child) giveUp(ctx context.Context, last *event.Failure) error {
	why := &event.Failure{Code: last.Code, Message: fmt.Sprintf("%d workers could not finish the turn; the last: %s", maxSetbacks, last.Message)}
	return c.r.control.append(ctx, event.CancelRequested{DelegationID: c.d.DelegationID, Failure: why})
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// await follows the session and records its progress, until the turn ends or its worker has left it.
func (c *child) await(ctx context.Context) (left *event.Failure, err error) {
	log, read := c.r.o.opts.Log, c.journal.Head().Seq
	requeue := time.NewTicker(requeueInterval)
	defer requeue.Stop()
	var explain <-chan time.Time
	var lapsed <-chan struct{}
	ordered, err := c.obey(ctx)
	for err == nil {
		if c.owner != "" {
			requeue.Stop()
			if explain, c.disconnected = nil, nil; log.Cluster != nil {
				lapsed = log.Cluster.Lapsed(c.owner)
			}
			if c.mounted {
				if err := c.activate(ctx); err != nil {
					return nil, err
				}
			}
		} else if log.Cluster != nil && explain == nil {
			explain = time.After(explainInterval)
		}
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-ordered:
			ordered, err = c.obey(ctx)
		case <-requeue.C:
			if damage := c.damage(ctx); damage != nil {
				return session.Failure(damage), nil
			}
			err = c.offer(ctx)
		case <-c.disconnected:
			err = c.offer(ctx)
		case <-explain:
			explain, err = nil, c.explain(ctx)
		case <-lapsed:
			return &event.Failure{Code: codeWorkerLost, Message: "its worker stopped answering"}, nil
		case e := <-c.news:
			if e.Seq <= read {
				continue
			}
			var data event.Data
			data, err = eventlog.Decode(*e, log.Fetch(ctx))
			switch c.apply(data); d := data.(type) {
			case event.AgentCreated: // by a server that has been replaced, and had not heard
				return &event.Failure{Code: eventlog.ErrLeaseLost.Code}, nil
			case event.SessionReleased:
				return c.released, nil
			case event.TurnEnded:
				c.r.watch.forget(c.d.SessionID)
				return nil, c.r.end(ctx, c.d, d, e.Head())
			}
		}
	}
	return nil, err
}

// damage finds it in a session that was damaged while it waited. No worker of a cluster could claim it, or say so in it.
// While no worker could take it anyway, which may last for days, it is not read again.
func (c *child) damage(ctx context.Context) error {
	takeable := func(s *runstate.State) bool { return s.Find(c.d.DelegationID).Waiting == "" }
	if log := c.r.o.opts.Log; log.Cluster != nil && view(c.r.control, takeable) {
		if _, err := log.Session(c.r.id, c.d.SessionID).Read(ctx); errors.Is(err, eventlog.ErrCorrupt) {
			return err
		}
	}
	return nil
}

func (c *child) activate(ctx context.Context) error {
	if c.d.Active {
		return nil
	}
	c.d.Active = true
	return c.r.control.progress(ctx, c.d.DelegationID, func(*runstate.State) []event.Data {
		return []event.Data{event.DelegationActive{DelegationID: c.d.DelegationID}}
	})
}

// obey ends a turn that must end, or returns a channel that is closed when it may have to.
func (c *child) obey(ctx context.Context) (ordered <-chan struct{}, err error) {
	ordered = c.r.control.nextOrder()
	if why := c.r.control.mustEnd(c.d.DelegationID); why != nil {
		return nil, c.withdraw(ctx, why)
	}
	return ordered, nil
}

// withdraw ends the turn of a session that no worker has claimed. If one has, it hears of the request itself.
func (c *child) withdraw(ctx context.Context, why *event.Failure) error {
	if c.owner != "" {
		return nil
	}
	ended := event.TurnEnded{Error: why, Output: event.Output{Bundle: c.output, OnDisk: c.begun && c.r.o.opts.Log.Cluster == nil}}
	if ended.Output.OnDisk {
		ended.Output.Skipped = []string{"the turn was ended while no worker had it, so what a call that was cut off has left is only in the folder"}
	}
	err := c.journal.Append(ctx, ended)
	if errors.Is(err, eventlog.ErrConflict) {
		return nil
	}
	return err
}
