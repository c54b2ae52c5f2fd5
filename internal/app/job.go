package app

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/remit/remit/internal/courier"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/workspace"
	"github.com/remit/remit/orchestrator"
	"github.com/remit/remit/worker"
)

const defaultWorkers = 8

// Settings are a caller's choices for a run. What is zero comes from the
// environment, from config.yaml, or from the run that is being resumed.
type Settings struct {
	Model     string
	Effort    string // of reasoning, for each agent that sets none
	Workspace string
	Sandbox   string
	Workers   int
	// Actor is the token on whose behalf the caller acts.
	Actor string
	// User is whose skills and credentials the run works with, beside the shared ones.
	User string
	// Skills are activated for the one agent of a new run.
	Skills []string
	// Engagement gives a new run its objective, its rules and its steps.
	Engagement *Engagement
	// Budget are changes to the run's budget, such as "tokens=4M".
	Budget []string
	// Secrets last until the job is done.
	Secrets secret.Set
	// Duty is for the workers of a cluster.
	Duty Duty

	here      string // stands in for the current folder
	hostModel string // and this for the default model
}

// Job is a run that has been started or reopened, and that Do must now carry out.
type Job struct {
	app     *App
	run     *orchestrator.Run
	box     *sandbox.Sandbox // nil in a cluster, whose workers have their own
	workers int
	secrets secret.Set
}

// ID is the run's id.
func (j *Job) ID() string { return j.run.ID() }

// Position is the commit with which the job opened the run.
func (j *Job) Position() uint64 { return j.run.Position() }

// Sandbox is the kind that the job's commands run in.
func (j *Job) Sandbox() string { return kindOf(j.box) }

func kindOf(box *sandbox.Sandbox) string {
	if box == nil {
		return "per-worker"
	}
	return string(box.Kind())
}

// Start begins a run. With an agent, its one delegation is the run.
func (a *App) Start(ctx context.Context, objective, agent string, s Settings) (*Job, error) {
	return a.begin(ctx, orchestrator.Spec{Objective: objective, Agent: agent, Skills: s.Skills}, s)
}

func (a *App) begin(ctx context.Context, spec orchestrator.Spec, s Settings) (*Job, error) {
	path, err := a.specify(&spec, s)
	if err != nil {
		return nil, err
	}
	return a.start(ctx, spec, path, s, a.sandbox)
}

func (a *App) start(ctx context.Context, spec orchestrator.Spec, path string, s Settings, choose chooser) (*Job, error) {
	o, err := a.orchestrator(s)
	if err != nil {
		return nil, err
	}
	j, hold := &Job{app: a}, a.log.Hold()
	defer hold.Release()
	if spec.Workspace, err = j.prepare(ctx, hold, path, s, forImage(spec.Rules, choose)); err != nil {
		return nil, err
	}
	if err := a.pinImage(ctx, j.box, &spec.Rules.Image); err != nil {
		return nil, err
	}
	if err := a.enforceable(ctx, j.box, spec.Rules, path); err != nil {
		return nil, err
	}
	spec.Sandbox, spec.Actor = j.Sandbox(), s.Actor
	if j.run, err = o.Start(ctx, spec); err != nil {
		return nil, err
	}
	return j, nil
}

func (a *App) defaultModel() string { return cmp.Or(a.opts.Getenv("REMIT_MODEL"), a.config.Model) }

// prepare probes the sandbox while it identifies the workspace. For a cluster it copies the workspace, if it is given one.
func (j *Job) prepare(ctx context.Context, hold workspace.Store, path string, s Settings, choose chooser) (w event.Workspace, err error) {
	a := j.app
	if j.secrets = s.Secrets; a.log.Clustered() {
		if err := cmp.Or(a.mayDrive(), courier.Check(s.Secrets)); err != nil || path == "" {
			return w, err
		}
		return workspace.Copy(ctx, path, hold)
	}
	if j.workers, err = a.workers(s); err != nil {
		return w, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		j.box, err = choose(ctx, a.chosenSandbox(s))
		return err
	})
	group.Go(func() (err error) {
		w, err = workspace.Describe(ctx, path)
		return err
	})
	err = group.Wait()
	return w, err
}

func (a *App) workers(s Settings) (int, error) {
	if text := a.opts.Getenv("REMIT_WORKERS"); s.Workers == 0 && text != "" {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return 0, fault.New("usage", "REMIT_WORKERS is %q", text).WithHint("set it to a number from 1 up")
		}
		return n, nil
	}
	return cmp.Or(s.Workers, a.config.Workers, defaultWorkers), nil
}

// Do works until the run is at rest. An error means that
// it was interrupted instead, by ctx or by trouble of the host, and can be resumed.
func (j *Job) Do(ctx context.Context) error {
	defer j.traced(ctx)()
	group, working := errgroup.WithContext(ctx)
	serving, stopWorkers := context.WithCancel(working)
	if j.box != nil {
		opts := j.app.workerOptions(j.box)
		opts.Queue, opts.Workers, opts.Secrets, opts.Network.Mask = j.run.Queue(), j.workers, j.secrets, j.secrets.Mask
		group.Go(func() error { return worker.Serve(serving, opts) })
	}
	group.Go(func() error {
		defer stopWorkers()
		return j.run.Drive(working)
	})
	err := group.Wait()
	if closed := j.run.Close(ctx); err == nil || errors.Is(err, context.Canceled) {
		return cmp.Or(closed, err)
	}
	return err
}
