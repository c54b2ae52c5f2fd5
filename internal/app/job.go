package app

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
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

	here string // stands in for the current folder
}

// Job is a run that has been started or reopened, and that Do must now carry out.
type Job struct {
	app     *App
	run     *orchestrator.Run
	box     *sandbox.Sandbox
	workers int
	secrets secret.Set
}

// ID is the run's id.
func (j *Job) ID() string { return j.run.ID() }

// Position is the commit with which the job opened the run.
func (j *Job) Position() uint64 { return j.run.Position() }

// Sandbox is the kind that the job's commands run in.
func (j *Job) Sandbox() string { return string(j.box.Kind()) }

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
	j := &Job{app: a}
	if spec.Workspace, err = j.prepare(ctx, path, s, choose); err != nil {
		return nil, err
	}
	if err := a.enforceable(j.box, spec.Rules, path); err != nil {
		return nil, err
	}
	spec.Sandbox, spec.Actor = string(j.box.Kind()), s.Actor
	if j.run, err = o.Start(ctx, spec); err != nil {
		return nil, err
	}
	return j, nil
}

func (a *App) defaultModel() string { return cmp.Or(a.opts.Getenv("REMIT_MODEL"), a.config.Model) }

// prepare probes the sandbox while it identifies the workspace.
func (j *Job) prepare(ctx context.Context, path string, s Settings, choose chooser) (w event.Workspace, err error) {
	a := j.app
	j.secrets = s.Secrets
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
	a := j.app
	var hidden []string
	if home := a.opts.Getenv("HOME"); home != "" && home != "/" {
		hidden = append(hidden, home)
	}
	group, working := errgroup.WithContext(ctx)
	serving, stopWorkers := context.WithCancel(working)
	group.Go(func() error {
		return worker.Serve(serving, worker.Options{
			Log: a.log, Home: a.home, Queue: j.run.Queue(), Workers: j.workers, Sandbox: j.box,
			Models: a.opts.Models, Hidden: hidden, MaxOutput: a.config.Limits.Output,
			Network: egress.Options{Resolve: a.opts.Resolve, Own: a.ownPort, Mask: j.secrets.Mask},
			Secrets: j.secrets, Directory: a.directory,
		})
	})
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
