package orchestrator

import (
	"context"
	"errors"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/session"
)

// child is a delegation whose session has been offered to the workers.
type child struct {
	r       *Run
	d       runstate.Delegation
	journal *eventlog.Session // as far as it was read or written when it was opened
	begun   bool              // an earlier process left files of its turn on disk
	news    <-chan *event.Event
	standing
	needs        []string // of a cluster's worker
	disconnected <-chan struct{}
}

// spawn opens the delegation's session, to be offered to a worker. It returns no child if the
// session has already ended the turn that was asked of it.
func (r *Run) spawn(ctx context.Context, d runstate.Delegation) (*child, error) {
	if err := r.o.labelled(view(r.control, func(s *runstate.State) []string { return s.LabelsInForce(d) })); err != nil {
		return nil, refusal{err}
	}
	// A reservation by this process expects an empty session, so the log rejects a reused id.
	fresh := !d.Resumed() && d.Cause > view(r.control, func(s *runstate.State) uint64 { return s.Opened })
	if err := r.inherit(ctx, d); err != nil {
		return nil, err
	}
	return r.respawn(ctx, d, fresh && r.fork() == nil)
}

// respawn reads again if a worker that is taken for dead writes meanwhile.
func (r *Run) respawn(ctx context.Context, d runstate.Delegation, fresh bool) (c *child, err error) {
	for conflicts := 0; ; conflicts++ {
		c = &child{r: r, d: d, journal: r.o.opts.Log.Session(r.id, d.SessionID), news: r.watch.expect(d.SessionID)}
		ended, err := c.open(ctx, fresh)
		if ended == nil && err == nil {
			return c, nil
		}
		switch r.watch.forget(d.SessionID); {
		case ended != nil:
			return nil, r.end(ctx, d, *ended, c.journal.Head())
		case errors.Is(err, eventlog.ErrCorrupt) && (r.o.opts.Log.Cluster != nil || r.control.mustEnd(d.DelegationID) != nil):
			// Otherwise the run is only interrupted, so that it can go on once the session is restored.
			return nil, r.end(ctx, d, event.TurnEnded{Error: session.Failure(err)}, r.lastAcknowledged(d.SessionID))
		case fresh && errors.Is(err, eventlog.ErrConflict):
			return nil, refusal{fault.New("session_exists", "session %s is already in use", d.SessionID)}
		case !errors.Is(err, eventlog.ErrConflict) || r.o.opts.Log.Cluster == nil || conflicts == maxConflicts:
			return nil, err
		}
	}
}

// open appends agent/created, unless the turn has ended or is in good hands.
func (c *child) open(ctx context.Context, fresh bool) (ended *event.TurnEnded, err error) {
	r, d, state := c.r, c.d, session.New(model.Request{})
	if !fresh {
		err := r.o.fold(ctx, c.journal, func(seq uint64, data event.Data) {
			state.Apply(seq, data)
			c.apply(data)
		})
		if err != nil {
			return nil, err
		}
	}
	created := event.AgentCreated{AgentID: d.AgentID, DelegationID: d.DelegationID, Snapshot: d.Frozen.Snapshot, Cause: d.Cause, Notice: r.handover(d)}
	fork := r.fork()
	if fork != nil {
		created.Notice = fork.Notice
	}
	switch asked := state.Created().Cause; {
	case asked == d.Cause && state.Ended() != nil:
		return state.Ended(), nil
	case asked > d.Cause:
		return nil, errSuperseded
	case fork != nil && asked == 0 && !d.Resumed(): // the task may be a model's, and what it activated is no operator's word
		created.Message, created.Skills = join(d.Task, fork.Message), d.Skills
	case fork != nil && asked < d.Cause && !d.Resumed():
		created.Message, created.Operator = fork.Message, true
	case asked == 0 && d.Resumed(): // it failed before it had a session
		created.Message, created.Skills, created.Operator = join(d.Task, d.Message), d.Skills, d.Call == 0 && !d.ByRoot
	case asked == 0:
		created.Message, created.Skills, created.Operator = d.Task, d.Skills, d.Call == 0
	case asked < d.Cause:
		created.Message, created.Operator = d.Message, d.Message != "" && !d.ByRoot
	}
	// What comes through a client cannot be told from its model's words.
	created.Operator = created.Operator && !d.Relayed && view(r.control, func(s *runstate.State) bool { return s.Started.Client == "" })
	earlier := d.Frozen.Profile
	if fresh {
		earlier = ""
	}
	if err := r.chooseModel(ctx, &created, earlier, d.Model); err != nil {
		return nil, err
	}

	c.begun = state.Created().Cause > 0 && (state.Ended() == nil || state.Ended().Output.OnDisk)
	if adopted, err := c.place(ctx, state.Created(), created); adopted || err != nil {
		return nil, err
	}
	c.apply(created)
	if err := r.claim.Err(); err != nil {
		return nil, err
	}
	return nil, c.journal.Append(ctx, created)
}

func join(task, message string) string {
	if message == "" {
		return task
	}
	return task + "\n\n" + message
}

// end records how a delegation's turn ended.
func (r *Run) end(ctx context.Context, d runstate.Delegation, turn event.TurnEnded, head event.Head) error {
	return r.control.progress(ctx, d.DelegationID, func(s *runstate.State) []event.Data { return s.EndTurn(d.DelegationID, turn, head) })
}

// lastAcknowledged stands in for the head of a session that cannot be read.
func (r *Run) lastAcknowledged(session string) event.Head {
	heads, _ := r.o.opts.Log.Acknowledged(r.id) // with none, no head is signed
	return heads[session]
}

func (r *Run) fork() *event.Fork {
	return view(r.control, func(s *runstate.State) *event.Fork { return s.Started.Fork })
}
