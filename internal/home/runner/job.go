package runner

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/orchestrator"
	"github.com/remit/remit/worker"
)

// Job is a run that has been started or reopened, and that Do must now carry out.
type Job struct {
	// Secrets last until it is done.
	Secrets secret.Set

	home    *app.App
	run     *orchestrator.Run
	box     *sandbox.Sandbox // nil in a cluster, whose workers have their own
	workers int
	changed func(context.Context) string // as in orchestrator.Run
}

// ID is the run's id.
func (j *Job) ID() string { return j.run.ID() }

// Position is the commit with which the job opened the run.
func (j *Job) Position() uint64 { return j.run.Position() }

func kindOf(box *sandbox.Sandbox) string {
	if box == nil {
		return "per-worker"
	}
	return string(box.Kind())
}

// Abandon leaves a job undone. Its run can be resumed.
func (j *Job) Abandon(ctx context.Context) error { return j.run.Close(ctx) }

// Start begins a run. With an agent, its one delegation is the run.
func (a *Runner) Start(ctx context.Context, req Request) (*Job, error) {
	spec, path, err := a.specify(ctx, req)
	if err != nil {
		return nil, err
	}
	return a.start(ctx, spec, path, req.Choices, a.OpenSandbox)
}

func (a *Runner) start(ctx context.Context, spec orchestrator.Spec, path string, s Choices, choose chooser) (*Job, error) {
	o, err := a.Orchestrator(s.By.User, s.Secrets)
	if err != nil {
		return nil, err
	}
	j, hold := &Job{home: a.App, Secrets: s.Secrets}, a.Log.Hold()
	defer hold.Release()
	if spec.Workspace, err = a.workers.prepare(ctx, j, hold, path, forImage(spec.Rules, choose)); err != nil {
		return nil, err
	}
	if err := a.pinImage(ctx, j.box, &spec.Rules.Image); err != nil {
		return nil, err
	}
	if err := a.enforceable(ctx, j.box, spec.Rules, path); err != nil {
		return nil, err
	}
	if err := a.sinceBase(ctx, j.box, path, &spec); err != nil {
		return nil, err
	}
	a.warnIfClosed(spec.Rules.Scope)
	spec.Sandbox, spec.Actor = kindOf(j.box), s.By.Name
	if j.run, err = o.Start(ctx, spec); err != nil {
		return nil, err
	}
	return j, nil
}

// Do works until the run has finished. An error means that
// it was interrupted instead, by ctx or by trouble of the host, and can be resumed.
func (j *Job) Do(ctx context.Context) error {
	defer j.traced(ctx)()
	j.run.Changed = j.changed
	group, working := errgroup.WithContext(ctx)
	serving, stopWorkers := context.WithCancel(working)
	if j.box != nil {
		opts := j.home.WorkerOptions(j.box)
		opts.Queue, opts.Workers, opts.Secrets = j.run.Queue(), j.workers, j.Secrets.HidingAll(opts.Own)
		opts.Network.Mask = opts.Secrets.Mask
		group.Go(func() error { return worker.Serve(serving, opts) })
	}
	group.Go(func() error {
		defer stopWorkers()
		return j.run.Drive(working)
	})
	err := group.Wait()
	defer j.home.StampSoon(j.ID())
	if closed := j.run.Close(ctx); err == nil || errors.Is(err, context.Canceled) {
		return cmp.Or(closed, err)
	}
	return err
}
