package orchestrator

import (
	"context"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/tool"
)

// Task is one thing for one agent to do.
type Task struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
	// Skills are activated before the agent's first request. They must be in its grant.
	Skills []string `json:"skills,omitempty"`
}

const maxBatch = 1000

func checkBatch(tasks []Task) error {
	if len(tasks) == 0 || len(tasks) > maxBatch {
		return tool.Invalid(`"tasks" must hold 1 to %d tasks, not %d`, maxBatch, len(tasks)).
			WithHint(`send {"tasks":[{"agent":"...","task":"..."}]}`)
	}
	for i, t := range tasks {
		if t.Agent == "" || strings.TrimSpace(t.Task) == "" {
			return tool.Invalid(`task %d needs both "agent" and "task"; no task was started`, i+1)
		}
	}
	return nil
}

// dispatch reserves a batch, which the dispatch loop then takes up, and returns its ids.
// call identifies the batch, so that dispatching it again after a crash repeats nothing.
func (r *Run) dispatch(ctx context.Context, call uint64, tasks []Task, background bool) ([]string, error) {
	ofBatch := func(d runstate.Delegation) bool { return d.Call == call }
	if tasks = tasks[min(len(tasks), len(r.control.where(ofBatch))):]; len(tasks) > 0 {
		if err := view(r.control, func(s *runstate.State) error { return s.RoomFor(len(tasks)) }); err != nil {
			return nil, refusal{err}
		}
		grants, err := r.grantsFor(ctx, tasks) // refuses the whole batch before anything is written
		if err != nil {
			return nil, err
		}
		err = r.control.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
			author := event.Author{Call: call}
			if call == 0 { // the objective is the task
				author = s.Started.Author
			}
			for _, d := range r.o.reservations(s, tasks, author) {
				d.Background = background
				r.grants.Store(d.SessionID, grants[d.AgentID])
				add(d)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return idsOf(r.control.where(ofBatch)), nil
}

func idsOf(delegations []runstate.Delegation) []string {
	ids := make([]string, len(delegations))
	for i, d := range delegations {
		ids[i] = d.DelegationID
	}
	return ids
}

// reservations name each task's delegation and its session.
func (o *Orchestrator) reservations(s *runstate.State, tasks []Task, author event.Author) []event.DelegationReserved {
	all := make([]event.DelegationReserved, len(tasks))
	for i, t := range tasks {
		all[i] = event.DelegationReserved{
			DelegationID: event.DelegationID(len(s.Delegations) + i + 1), AgentID: t.Agent, SessionID: o.opts.NewID(), Task: t.Task,
			Skills: t.Skills, Author: author,
		}
	}
	return all
}
