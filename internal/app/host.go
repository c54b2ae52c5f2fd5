package app

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/workspace"
)

// Host carries out runs in the background, for callers that come and go.
type Host struct {
	app      *App
	settings Settings
	ctx      context.Context
	stop     context.CancelFunc
	// Ended, if set before the first run, is told when the host stops working on one.
	// An error means that the run was interrupted.
	Ended func(run string, err error)

	mu      sync.Mutex
	jobs    sync.WaitGroup
	working atomic.Int64
	duties  duties
}

// Host returns a host whose runs have these settings, but for what a caller chooses.
func (a *App) Host(s Settings) (h *Host, err error) {
	if s.Workspace, err = filepath.Abs(cmp.Or(s.Workspace, ".")); err != nil {
		return nil, err
	}
	if s.Model = anchor(s.Model); s.Model != "" {
		if _, err := model.Parse(s.Model); err != nil {
			return nil, err
		}
	}
	if err := a.mayDrive(); err != nil {
		return nil, fault.From(err).WithHint("use a server of the cluster, which has MCP at /mcp")
	}
	if _, err := a.sandbox(context.Background(), a.chosenSandbox(s)); fault.Code(err) == "sandbox_invalid" {
		return nil, err
	} else if err != nil && !a.log.Clustered() {
		a.opts.Warn(err) // runs can still be read
	}
	h = &Host{app: a, settings: s, duties: duties{secrets: map[string]*keptSecrets{}}}
	if _, err = OpenLibrary(a.opts, s.Workspace); err != nil { // it fails for a workspace that is no folder
		return nil, err
	}
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h, nil
}

// CheckWorkspace fails if a run that names no workspace could not have the host's.
func (h *Host) CheckWorkspace() error {
	_, err := workspace.Resolve(h.settings.Workspace, h.app.home)
	return err
}

// Join begins the work of a cluster's server: taking delegations, and the runs of servers that have gone.
func (h *Host) Join() error {
	if !h.app.log.Clustered() {
		return nil
	}
	return h.takeUpDuties()
}

// Close interrupts the runs, which can be resumed, and waits for them. In a cluster
// it first drains its own workers, and another server then goes on with the runs.
func (h *Host) Close() {
	if h.duties.drain != nil {
		h.duties.drain()
		h.duties.drained.Wait()
	}
	defer h.bequeath()
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.jobs.Wait()
}

// App is the host's home.
func (h *Host) App() *App { return h.app }

// Workspace is the folder of a run that names none.
func (h *Host) Workspace() string { return h.settings.Workspace }

// Model is the model of a run that names none. It may be "".
func (h *Host) Model() string { return anchor(cmp.Or(h.settings.Model, h.app.defaultModel())) }

// Working is how many runs the host is carrying out.
func (h *Host) Working() int { return int(h.working.Load()) }

// ResumeInterrupted takes up this home's runs that no process works on, and tells each of the outcome.
func (h *Host) ResumeInterrupted(ctx context.Context, each func(run string, err error)) error {
	runs, _, err := h.app.Find(ctx, audit.Filter{Status: audit.Interrupted})
	for _, run := range runs {
		if err := h.TakeUp(ctx, access.Local, run); !errors.Is(err, errForeign) {
			each(run.ID, err)
		}
	}
	return err
}

var errForeign = fault.New("run_foreign", "the run was interrupted in another home").WithHint(`only "remit resume" goes on with it`)

// TakeUp resumes an interrupted run unasked, which is done only for this home's own.
func (h *Host) TakeUp(ctx context.Context, caller access.Identity, run *audit.Run) error {
	plan, err := h.app.plan(ctx, Resumption{Run: run.ID})
	if err != nil {
		return err
	}
	if plan.Foreign || run.Imported != nil {
		return errForeign
	}
	return h.Resume(ctx, caller, Resumption{Run: run.ID})
}

func (h *Host) carry(job *Job) error {
	if job == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return errors.Join(fault.New("server_stopping", "the server is stopping; run %.8s is kept, and can be resumed", job.ID()), job.run.Close(h.ctx))
	}
	h.working.Add(1)
	ended := h.keep(job)
	h.jobs.Go(func() {
		defer ended()
		err := job.Do(h.ctx)
		if h.working.Add(-1); h.Ended != nil {
			h.Ended(job.ID(), err)
		}
	})
	return nil
}
