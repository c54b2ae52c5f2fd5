// Package worker does delegated work. It takes a session from the queue, claims
// it in the log, mounts its snapshot and drives it to the end of its turn.
//
// A worker learns everything from the log. It never sees the library or the
// orchestrator, so its catalog is its grant and there is nothing to mask.
package worker

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/secret"
)

// Options say where a pool of workers takes its work, and what it works with.
type Options struct {
	Log     *eventlog.Log
	Home    string
	Queue   string // also the name under which the pool claims sessions
	Workers int    // sessions at once
	Sandbox *sandbox.Sandbox
	Models  func(model.Settings) (model.Client, error)
	// Hidden are folders that no command may read, besides the home.
	Hidden []string
	// Tools are folders of programs for every command.
	Tools []string
	// MaxOutput is the most of /output, in bytes, that a turn stores. 0 takes 128 MiB.
	MaxOutput int64
	// Network is what a run's scope is enforced with.
	Network egress.Options
	// Secrets are those of the one request whose work is on the queue.
	Secrets secret.Set
	// Own are the process's, which are only masked. Secrets has them too.
	Own secret.Set
	// Directory, if set, returns the settings as a run in that workspace sees them.
	Directory func(ctx context.Context, workspace string) (Directory, error)
}

type pool struct {
	Options
	home layout.Home
	// beside runs a task for as long as the pool works.
	beside func(func(context.Context) error)

	mu   sync.Mutex
	runs map[string]*run
}

func newPool(opts Options, dir string) *pool {
	opts.MaxOutput = cmp.Or(opts.MaxOutput, 128<<20)
	return &pool{Options: opts, home: layout.Home(dir), runs: map[string]*run{}}
}

// Serve works until ctx ends, and returns once every session has stopped. A
// failed delegation is a result like any other. An error means that the pool
// cannot go on, as when the disk is full; its sessions are then left to resume.
func Serve(ctx context.Context, opts Options) error {
	p := newPool(opts, opts.Home)
	queue, slots := p.Log.Queue(p.Queue), make(chan struct{}, p.Workers)
	defer queue.Close()
	group, working := errgroup.WithContext(ctx)
	p.beside = func(task func(context.Context) error) { group.Go(func() error { return task(working) }) }
	group.Go(func() error {
		for {
			select {
			case slots <- struct{}{}:
			case <-working.Done():
				return nil
			}
			work, err := queue.Take(working)
			if err != nil {
				return err
			}
			group.Go(func() error {
				defer func() { <-slots }()
				return p.work(working, work)
			})
		}
	})
	err := group.Wait()
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		err = nil
	}
	for _, r := range p.runs {
		err = errors.Join(err, r.deliveries.close())
	}
	return err
}

// work gives one session its turn, unless another worker has it.
func (p *pool) work(ctx context.Context, w eventlog.Work) error {
	t, err := p.claim(ctx, w, event.SessionClaimed{Owner: p.Queue})
	if t != nil && err == nil {
		t.shared, t.secrets = p.run(w.Run), p.Secrets
		err = t.run(ctx)
	}
	if errors.Is(err, eventlog.ErrConflict) {
		return nil // the session has a new owner, and this one stops for good
	}
	return err
}

// claim returns nil if the session is not waiting for an owner.
func (p *pool) claim(ctx context.Context, w eventlog.Work, as event.SessionClaimed) (*turn, error) {
	t := &turn{pool: p, work: w, journal: p.Log.Session(w.Run, w.Session)}
	events, err := t.journal.Read(ctx)
	if err != nil || len(events) == 0 || events[len(events)-1].Type != (event.AgentCreated{}).Type() {
		return nil, err
	}
	t.history, as.Sandbox = events, string(p.Sandbox.Kind())
	return t, t.journal.Append(ctx, as)
}

func (p *pool) run(id string) *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs[id] == nil {
		r := newRun(p.Log, id, p.home.Scratch(id), p.Network)
		p.runs[id] = r
		p.beside(func(ctx context.Context) error { return r.follow(ctx, id) })
		p.beside(func(ctx context.Context) error { r.book.feed.Listen(ctx); return nil })
	}
	return p.runs[id]
}
