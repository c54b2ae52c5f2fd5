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
	"sync/atomic"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/frontend/client"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/service"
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

func (c Choices) chosen() (runner.Choices, error) {
	secrets, err := secret.New(c.Secrets)
	return runner.Choices{Model: c.Model, Workspace: c.Workspace, Budget: c.Budget, Secrets: secrets}, err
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
	service service.Service
	// home is nil if a server does the work.
	home   *service.Local
	closed atomic.Bool
}

// Open creates the home if need be. In a cluster's home, the server of that home does the work.
func Open(opts Options) (*Remit, error) {
	remote := client.Options{URL: opts.Server, Token: opts.Token, CA: opts.CA, Model: os.Getenv("REMIT_MODEL"), Warn: opts.Warn}
	local := app.Options{Warn: opts.Warn, Getenv: func(name string) string {
		if name == "REMIT_HOME" && opts.Home != "" {
			return opts.Home
		}
		return os.Getenv(name)
	}}
	if opts.Server != "" {
		server, err := client.New(remote)
		if err != nil {
			return nil, err
		}
		return &Remit{service: server}, nil
	}
	if dir, unknown := local.Home(); unknown == nil {
		if server := client.Shared(dir, remote); server != nil {
			return &Remit{service: server}, nil
		}
	}
	home := (&service.Home{Options: local}).As(access.Local)
	if err := home.Open(); err != nil {
		return nil, err
	}
	return &Remit{service: home, home: home}, nil
}

// Close interrupts the runs of this process, which can be resumed. A server's go on.
func (r *Remit) Close() error {
	if r.closed.Swap(true) {
		return nil
	}
	return r.service.Close()
}

var errClosed = fault.New("usage", "Close has been called")

// Start begins a run, and returns its id. The run outlives ctx.
func (r *Remit) Start(ctx context.Context, req Request) (_ string, err error) {
	var in service.StartRequest
	in.Objective, in.Agent = req.Objective, req.Agent
	switch in.Choices, err = req.chosen(); {
	case r.home != nil && r.closed.Load():
		err = errClosed
	case req.Objective != "" && req.Engagement != "":
		err = fault.New("usage", "an engagement has its own objective").WithHint("give the one or the other")
	case err == nil && req.Engagement != "":
		in.File, err = engagement.Load(req.Engagement)
	}
	if err != nil {
		return "", err
	}
	work, err := service.StartRun.Call(ctx, r.service, in)
	if err != nil {
		return "", err
	}
	return work.ID, nil
}

// Resume goes on with a run that is not at work, or gives it a new turn. The run outlives ctx.
func (r *Remit) Resume(ctx context.Context, run string, how Resumption) (err error) {
	var in service.ResumeRequest
	in.Run, in.Delegation, in.Message = run, how.Delegation, how.Message
	if in.Choices, err = how.chosen(); err != nil {
		return err
	} else if r.home != nil && r.closed.Load() {
		return errClosed
	}
	_, err = service.ResumeRun.Call(ctx, r.service, in)
	return err
}

// settled waits until this process has let go of a run, so that it can be resumed at once.
func (r *Remit) settled(ctx context.Context, id string) error {
	if r.home == nil {
		return nil
	}
	return r.home.Wait(ctx, id)
}

// Follow passes on a run's events in log order, from its first, until nobody works on it or each fails.
func (r *Remit) Follow(ctx context.Context, run string, each func(Event) error) error {
	id, err := r.service.Resolve(ctx, run)
	if err == nil {
		err = r.service.Follow(ctx, id, each)
	}
	if err != nil {
		return err
	}
	return r.settled(ctx, id)
}

// Decode returns an event's data as a value of its type, such as event.ToolResult, with the
// large fields that are stored apart. It is nil for a type that this release does not know.
func (r *Remit) Decode(ctx context.Context, e Event) (event.Data, error) {
	return r.service.Decode(ctx, e)
}

// Wait returns a run once nobody works on it. A run that failed is no error: see its Status.
func (r *Remit) Wait(ctx context.Context, run string) (*Run, error) {
	id, err := r.service.Resolve(ctx, run)
	if err == nil {
		err = r.settled(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return r.service.Await(ctx, id, nil)
}

// Show returns a run as it stands.
func (r *Remit) Show(ctx context.Context, run string) (*Run, error) {
	return service.ShowRun.Call(ctx, r.service, service.RunRef{Run: run})
}

// Stop ends every turn and every command of a run, and returns it once it has finished. It can still be resumed.
func (r *Remit) Stop(ctx context.Context, run string) (*Run, error) {
	stopped, err := service.StopRun.Call(ctx, r.service, service.RunRef{Run: run})
	if err == nil {
		_ = r.settled(ctx, stopped.ID) // it has finished, whatever interrupted it earlier
	}
	return stopped, err
}
