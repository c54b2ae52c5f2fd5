// Package host carries out runs in the background, for callers that come and go. It holds each
// caller to what its role allows and, in a cluster, takes over the runs of servers that have gone.
package host

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/remit/remit/internal/external/broker"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/record/index"
)

// Host is safe for concurrent use.
type Host struct {
	*runner.Runner
	// Ended, if set before the first run, is told when the host stops working on one, in the place of Wait.
	// An error means that the run was interrupted.
	Ended func(run string, err error)

	ctx     context.Context
	stop    context.CancelFunc
	mu      sync.Mutex
	jobs    map[string]*carried       // by run
	logins  map[account]*broker.Login // the latest of each
	running sync.WaitGroup
	working atomic.Int64
	duties  duties
	risks   risks
}

// carried is the host's work on a run. err is read only after done.
type carried struct {
	done chan struct{}
	err  error
}

// New returns a host for one command.
func New(a *app.App, s runner.Settings) *Host {
	h := &Host{Runner: runner.New(a, s), jobs: map[string]*carried{}, logins: map[account]*broker.Login{}, duties: duties{secrets: map[string]*keptSecrets{}}}
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// ForServer is New that checks the settings at once.
func ForServer(a *app.App, s runner.Settings) (h *Host, err error) {
	if s.Workspace, err = app.WorkspaceFolder(s.Workspace); err != nil {
		return nil, err
	}
	if s.Model = app.Anchor(s.Model); s.Model != "" {
		if _, err := model.Parse(s.Model); err != nil {
			return nil, err
		}
	}
	h = New(a, s)
	if err := h.MayDrive(); err != nil {
		return nil, fault.From(err).WithHint("use a server of the cluster, which has MCP at /mcp")
	}
	if _, err := a.OpenSandbox(h.ctx, a.ChosenSandbox(s.Sandbox)); fault.Code(err) == "sandbox_invalid" {
		return nil, err
	} else if err != nil && a.Log.Cluster == nil {
		a.Warn(err) // runs can still be read
	}
	return h, nil
}

// Close interrupts the runs, which can be resumed, and waits for them. In a cluster it first
// drains its own workers, and another server then goes on with the runs. The home stays open.
func (h *Host) Close() {
	if h.duties.drain != nil {
		h.duties.drain()
		h.duties.drained.Wait()
		defer h.handOffSecrets()
	}
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.running.Wait()
}

// Working is how many runs the host is carrying out.
func (h *Host) Working() int { return int(h.working.Load()) }

// Wait returns once the host has let go of a run, with what interrupted its work on it, if anything did.
func (h *Host) Wait(ctx context.Context, run string) error {
	h.mu.Lock()
	j := h.jobs[run]
	h.mu.Unlock()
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

// ResumeInterrupted takes up this home's runs that no process works on, and tells each of the outcome.
func (h *Host) ResumeInterrupted(ctx context.Context, each func(run string, err error)) error {
	runs, _, err := h.Find(ctx, index.Filter{Status: audit.Interrupted})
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
	plan, err := h.Steps(ctx, runner.Resumption{Run: run.ID})
	if err != nil {
		return err
	}
	if plan.Foreign || run.Imported != nil {
		return errForeign
	}
	_, err = h.Resume(ctx, runner.Resumption{Run: run.ID, Choices: runner.Choices{By: caller}})
	return err
}

// carry does the job, if there is one, in the background.
func (h *Host) carry(job *runner.Job) error {
	if job == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return errors.Join(fault.New("server_stopping", "the server is stopping; run %.8s is kept, and can be resumed", job.ID()), job.Abandon(h.ctx))
	}
	h.working.Add(1)
	j, ended := &carried{done: make(chan struct{})}, h.keep(job)
	h.jobs[job.ID()] = j
	h.running.Go(func() {
		defer ended()
		j.err = job.Do(h.ctx)
		if h.working.Add(-1); h.Ended != nil {
			h.Ended(job.ID(), j.err)
		}
		close(j.done)
		h.mu.Lock()
		defer h.mu.Unlock()
		if (j.err == nil || h.Ended != nil) && h.jobs[job.ID()] == j {
			delete(h.jobs, job.ID())
		}
	})
	return nil
}
