// Package remit starts, follows and resumes runs from a Go program.
//
// It works as the remit command does: in this process on a home, or through a
// server. The library, the settings and the models' keys are the command's too,
// so "remit ls" shows these runs and "remit resume" goes on with them.
//
// To run a command in the sandbox, Remit executes the program again and takes
// it over before main. The init functions of other packages may run first.
package remit

import (
	"context"
	"os"
	"sync"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/client"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/secret"
)

type (
	// Run is a run with its delegations and findings, as run.json has it.
	Run = audit.Run
	// Event is one stored fact. Decode gives its data, whose types are in package event.
	Event = event.Event
)

// Code returns the stable snake_case code of an error, or "" for nil.
func Code(err error) string { return fault.Code(err) }

// Options say where the work is done. The zero value is the user's own home.
type Options struct {
	// Home stands in for $REMIT_HOME.
	Home string
	// Server is the URL of a server that does the work, with the rights of Token.
	// There is then no home. CA may name a PEM file of the authorities to trust.
	Server, Token, CA string
	// Warn is told of what an operator should know but that stops nothing.
	Warn func(error)
}

// Choices are what a new run and a resumed one may both be given.
type Choices struct {
	// Model is PROVIDER/NAME. The default is $REMIT_MODEL, or on a resume the run's.
	Model string
	// Workspace is the folder that the agents read. The default is the current one, the server's, or the run's.
	Workspace string
	// Budget holds limits such as "tokens=4M".
	Budget []string
	// Secrets are values by name. They are never stored.
	Secrets map[string]string
}

func (c Choices) settings() (app.Settings, error) {
	secrets, err := secret.New(c.Secrets)
	return app.Settings{Model: c.Model, Workspace: c.Workspace, Budget: c.Budget, Secrets: secrets}, err
}

// Request is a new run. It has an Objective or an Engagement.
type Request struct {
	Objective string
	// Engagement is the path of a file with the objective, the rules and the steps.
	Engagement string
	// Agent, if set, gets the objective as its task, and there is no root.
	Agent string
	Choices
}

// Resumption says how a run goes on. The zero value finishes what was under way.
type Resumption struct {
	// Message starts a new turn, for Delegation or else for the root.
	Delegation, Message string
	Choices
}

// Remit is an open home, or a connection to a server. It is safe for concurrent
// use. A run is named by its id, a unique prefix of it, or "last".
type Remit struct {
	runs runs
	// One of these is set.
	home   *app.App
	server *client.Client

	// working ends the jobs of this process.
	working context.Context
	stop    context.CancelFunc
	mu      sync.Mutex
	jobs    map[string]*job // by run, until they come to rest
}

// job is this process's work on a run. err is read only after done.
type job struct {
	done chan struct{}
	err  error
}

// runs is what a home and a server do alike.
type runs interface {
	Resolve(ctx context.Context, ref string) (string, error)
	Run(ctx context.Context, id string) (*Run, error)
	Follow(ctx context.Context, run string, each func(Event) error) error
	Decode(ctx context.Context, e Event) (event.Data, error)
	Await(ctx context.Context, run string, delegations []string, seen func(*Run)) (*Run, error)
	Stop(ctx context.Context, run, actor string) (*Run, error)
	Close() error
}

// Open creates the home if need be. In a cluster's home, the server of that home does the work.
func Open(opts Options) (_ *Remit, err error) {
	r := &Remit{jobs: map[string]*job{}}
	remote := client.Options{URL: opts.Server, Token: opts.Token, CA: opts.CA, Model: os.Getenv("REMIT_MODEL"), Warn: opts.Warn}
	local := app.Options{Warn: opts.Warn, Getenv: func(name string) string {
		if name == "REMIT_HOME" && opts.Home != "" {
			return opts.Home
		}
		return os.Getenv(name)
	}}
	if opts.Server != "" {
		r.server, err = client.New(remote)
	} else if home, unknown := local.Home(); unknown == nil {
		r.server = client.Shared(home, remote)
	}
	if r.runs = r.server; r.server == nil && err == nil {
		r.home, err = app.Open(local)
		r.runs = r.home
	}
	if err != nil {
		return nil, err
	}
	r.working, r.stop = context.WithCancel(context.Background())
	return r, nil
}

// Close interrupts the runs of this process, which can be resumed. A server's go on.
func (r *Remit) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.working.Err() != nil {
		return nil
	}
	r.stop()
	for _, j := range r.jobs {
		<-j.done
	}
	return r.runs.Close()
}

// Start begins a run, and returns its id. The run outlives ctx.
func (r *Remit) Start(ctx context.Context, req Request) (string, error) {
	s, err := req.settings()
	if req.Objective != "" && req.Engagement != "" {
		return "", fault.New("usage", "an engagement has its own objective").WithHint("give the one or the other")
	}
	if err == nil && req.Engagement != "" {
		s.Engagement, err = app.LoadEngagement(req.Engagement)
	}
	if err != nil {
		return "", err
	}
	if r.server != nil {
		started, err := r.server.Start(ctx, req.Objective, req.Agent, s)
		if err != nil {
			return "", err
		}
		return started.ID(), nil
	}
	return r.carry(func() (*app.Job, error) { return r.home.Start(ctx, req.Objective, req.Agent, s) })
}

// Resume goes on with a run that is not at work, or gives it a new turn. The run outlives ctx.
func (r *Remit) Resume(ctx context.Context, run string, how Resumption) (err error) {
	ask := app.Resumption{Delegation: how.Delegation, Message: how.Message}
	if ask.Settings, err = how.settings(); err != nil {
		return err
	}
	if ask.Run, err = r.runs.Resolve(ctx, run); err != nil {
		return err
	}
	if r.server != nil {
		_, _, err = r.server.Resume(ctx, ask)
		return err
	}
	_, err = r.carry(func() (*app.Job, error) {
		work, _, err := r.home.Resume(ctx, ask)
		return work, err
	})
	return err
}

// carry does in the background the job, if any, that open returns.
func (r *Remit) carry(open func() (*app.Job, error)) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.working.Err() != nil {
		return "", fault.New("usage", "Close has been called")
	}
	work, err := open()
	if work == nil {
		return "", err
	}
	id, j := work.ID(), &job{done: make(chan struct{})}
	r.jobs[id] = j
	go func() {
		j.err = work.Do(r.working)
		close(j.done)
		r.mu.Lock()
		defer r.mu.Unlock()
		if j.err == nil && r.jobs[id] == j {
			delete(r.jobs, id)
		}
	}()
	return id, nil
}

// settled waits until this process has let go of a run, so that it can be resumed at once.
func (r *Remit) settled(ctx context.Context, id string) error {
	r.mu.Lock()
	j := r.jobs[id]
	r.mu.Unlock()
	if j == nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-j.done:
		return j.err
	}
}

// Follow passes on a run's events in log order, from its first, until nobody works on it or each fails.
func (r *Remit) Follow(ctx context.Context, run string, each func(Event) error) error {
	id, err := r.runs.Resolve(ctx, run)
	if err == nil {
		err = r.runs.Follow(ctx, id, each)
	}
	if err != nil {
		return err
	}
	return r.settled(ctx, id)
}

// Decode returns an event's data as a value of its type, such as event.ToolResult, with the
// large fields that are stored apart. It is nil for a type that this release does not know.
func (r *Remit) Decode(ctx context.Context, e Event) (event.Data, error) {
	return r.runs.Decode(ctx, e)
}

// Wait returns a run once nobody works on it. A run that failed is no error: see its Status.
func (r *Remit) Wait(ctx context.Context, run string) (*Run, error) {
	id, err := r.runs.Resolve(ctx, run)
	if err == nil {
		err = r.settled(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return r.runs.Await(ctx, id, nil, nil)
}

// Show returns a run as it stands.
func (r *Remit) Show(ctx context.Context, run string) (*Run, error) {
	id, err := r.runs.Resolve(ctx, run)
	if err != nil {
		return nil, err
	}
	return r.runs.Run(ctx, id)
}

// Stop ends every turn and every command of a run, and returns it at rest. It can still be resumed.
func (r *Remit) Stop(ctx context.Context, run string) (*Run, error) {
	id, err := r.runs.Resolve(ctx, run)
	if err != nil {
		return nil, err
	}
	stopped, err := r.runs.Stop(ctx, id, "")
	if err == nil {
		_ = r.settled(ctx, id) // it is at rest, whatever interrupted it earlier
	}
	return stopped, err
}
