package orchestrator

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/runstate"
)

// Run is a run that this process holds the lease of.
type Run struct {
	// Changed, if set before Drive, returns the tree of the workspace if that is no longer the recorded one.
	Changed func(context.Context) string

	o        *Orchestrator
	id       string
	queue    string
	claim    *eventlog.Claim
	release  func(pass bool)
	library  Library
	control  *control
	watch    watch
	position uint64
	// grants are those that were resolved for a reservation, by its session.
	grants sync.Map
	// rootHead is where the root's session ended, once it has.
	rootHead event.Head
}

// ID is the run's id.
func (r *Run) ID() string { return r.id }

// Position is the commit with which this process opened the run.
func (r *Run) Position() uint64 { return r.position }

// open stores the events with which this process takes up the run.
func (r *Run) open(ctx context.Context, events ...event.Data) error {
	first := min(len(events), eventlog.MaxCommitEvents)
	err := r.control.append(ctx, events[:first]...)
	if r.opened(); err != nil {
		return err
	}
	return r.control.append(ctx, events[first:]...)
}

func (r *Run) opened() {
	r.position, r.control.opened = r.control.session.Position(), r.control.state.Opened
}

// Queue names the queue on which the run offers its sessions to workers.
func (r *Run) Queue() string { return r.queue }

// Drive works on the run until it has finished. An error means that it did not get there, and
// that the run can be resumed.
func (r *Run) Drive(ctx context.Context) error {
	ctx, done := r.claim.Keep(ctx)
	defer done()
	group, working := errgroup.WithContext(ctx)
	serving, stop := context.WithCancel(working)
	beside := func(task func(context.Context) error) {
		group.Go(func() error {
			if err := task(serving); serving.Err() == nil {
				return err
			}
			return nil
		})
	}
	log := r.o.opts.Log
	beside(func(ctx context.Context) error {
		return log.Follow(ctx, r.id, r.position, r.watch.take, event.Milestone.Types()...)
	})
	beside(func(ctx context.Context) error {
		// A read that is cut short would leave the state unfit for the run's last word.
		return log.WatchControl(ctx, r.id, func() error { return r.control.read(context.WithoutCancel(ctx)) }, event.WakesDriver.Types()...)
	})
	beside(func(ctx context.Context) error { return r.dispatchLoop(ctx, beside) })
	r.meter(beside)
	r.pace(beside)
	group.Go(func() error {
		defer stop()
		own, err := r.work(working)
		if err != nil {
			return err
		}
		return r.finish(working, own)
	})
	return group.Wait()
}

// work does the run's own job, and returns how that ended if its delegations do not decide it.
// The dispatch loop meanwhile sees to those.
func (r *Run) work(ctx context.Context) (*event.TurnEnded, error) {
	started := view(r.control, func(s *runstate.State) event.RunStarted { return s.Started })
	switch {
	case started.RootSession != "":
		ended, err := r.playRoot(ctx, started)
		return &ended, err
	case started.Client != "", started.Steps > 0:
		return nil, nil
	}
	_, err := r.dispatch(ctx, 0, []Task{{Agent: started.Agent, Task: started.Objective, Skills: started.Skills}}, false)
	if refused := asRefusal(err); refused != nil {
		return &event.TurnEnded{Error: refused}, nil
	}
	return nil, err
}

// Close gives up the lease, and records the interruption if the run is not at
// rest. The run's workers must have stopped, except in a cluster, where it is left to another server.
func (r *Run) Close(ctx context.Context) error {
	defer func() { r.release(!view(r.control, (*runstate.State).Ended)) }()
	if r.o.opts.Log.Cluster != nil {
		return nil
	}
	return r.control.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
		if !s.Ended() {
			add(event.RunInterrupted{})
		}
	})
}
