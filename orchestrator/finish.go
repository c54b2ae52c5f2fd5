package orchestrator

import (
	"context"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
)

// finish ends the run once no delegation is at work and, in the same commit, signs the head of every session.
func (r *Run) finish(ctx context.Context, own *event.TurnEnded) error {
	for !view(r.control, (*runstate.State).Ended) {
		if err := r.control.until(ctx, func(s *runstate.State) bool { return s.Working == 0 }); err != nil {
			return err
		}
		var tree string
		if r.Changed != nil {
			tree = r.Changed(ctx)
		}
		err := r.control.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
			if s.Working > 0 { // an operator came in between
				return
			}
			if tree != "" {
				add(event.WorkspaceChanged{Tree: tree})
			}
			heads := s.Heads()
			if heads[r.id] = add(s.Finish(own)).Head(); r.rootHead.Seq > 0 {
				heads[s.Started.RootSession] = r.rootHead
			}
			add(event.Seal(r.id, heads, r.o.opts.Key))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
