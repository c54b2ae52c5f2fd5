package worker

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/session"
)

// steeringTypes are the control events that a turn must hear of while it is at work.
var steeringTypes = []event.Type{
	event.DelegationMessage{}.Type(), event.CancelRequested{}.Type(), event.StopRequested{}.Type(), event.ScopeNarrowed{}.Type(), event.ApprovalDecided{}.Type(),
}

// steering is what has been asked of a run's delegations. A request to end
// holds for each turn that was caused before it.
type steering struct {
	mu        sync.Mutex
	queues    map[string][]event.UserMessage
	cancelled map[string]cancellation // the last request, by delegation
	stopped   uint64
	client    bool // another model plays the root, and its messages cannot be told from an operator's
	turns     map[*steered]bool
}

type cancellation struct {
	seq uint64
	why *session.Ending
}

type steered struct {
	created event.AgentCreated
	cancel  context.CancelCauseFunc
}

func newSteering() steering {
	return steering{queues: map[string][]event.UserMessage{}, cancelled: map[string]cancellation{}, turns: map[*steered]bool{}}
}

func (s *steering) apply(seq uint64, data event.Data) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch d := data.(type) {
	case event.RunStarted:
		s.client = d.Client != ""
		return
	case event.DelegationMessage:
		message := event.UserMessage{Source: event.Source{Kind: event.SourceUser, Cause: seq, Operator: d.Call == 0 && d.Via == "" && !s.client}, Text: d.Text}
		s.queues[d.DelegationID] = append(s.queues[d.DelegationID], message)
		return
	case event.CancelRequested:
		s.cancelled[d.DelegationID] = cancellation{seq, cmp.Or((*session.Ending)(d.Failure), session.Cancelled())}
	case event.StopRequested:
		s.stopped = seq
	default:
		return
	}
	for t := range s.turns {
		s.enforce(t)
	}
}

func (s *steering) enforce(t *steered) {
	if c := s.cancelled[t.created.DelegationID]; c.seq > t.created.Cause {
		t.cancel(c.why)
	} else if s.stopped > t.created.Cause {
		t.cancel(session.Cancelled())
	}
}

// drive runs a turn under what is asked of it.
func (s *steering) drive(ctx context.Context, driver *session.Driver) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t := &steered{driver.State.Created(), cancel}
	s.mu.Lock()
	s.turns[t] = true
	s.enforce(t)
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.turns, t)
	}()
	driver.Queue = func() []event.UserMessage {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.Clip(s.queues[t.created.DelegationID])
	}
	return driver.Run(ctx)
}
