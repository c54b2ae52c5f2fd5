package runner

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/workspace"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret/relay"
	"github.com/remit/remit/orchestrator"
)

// placement is where delegations are carried out: in this process, or by a cluster's workers.
type placement interface {
	// prepare readies a job for the workspace at path, and identifies that.
	prepare(ctx context.Context, j *Job, hold workspace.Store, path string, choose chooser) (event.Workspace, error)
	// sandbox is nil where each worker has its own.
	sandbox(ctx context.Context, choose chooser) (*sandbox.Sandbox, error)
	// keptWorkspace reports whether a run goes on with its workspace as it was stored.
	keptWorkspace(plan *orchestrator.Plan, named string) bool
	// script names the demo's, whose file is at path.
	script(path string) string
	// finishStopped finishes a run that was told to stop, unless something else is sure to.
	finishStopped(ctx context.Context, o *orchestrator.Orchestrator, run string) error
}

type inProcess struct{ *Runner }

// prepare probes the sandbox while it identifies the workspace.
func (p inProcess) prepare(ctx context.Context, j *Job, hold workspace.Store, path string, choose chooser) (w event.Workspace, err error) {
	if j.workers, err = p.Slots(); err != nil {
		return w, err
	}
	var probe errgroup.Group
	probe.Go(func() (err error) {
		j.box, err = p.sandbox(ctx, choose)
		return err
	})
	found, err := p.describe(ctx, path)
	if err = cmp.Or(probe.Wait(), err); err != nil {
		return w, err
	}
	j.changed = func(ctx context.Context) string {
		if now, err := p.describe(ctx, path); err == nil && now.Tree != found.Tree {
			return now.Tree
		}
		return ""
	}
	return found.Record(ctx, hold, func() (int, error) { return p.uncommitted(ctx, j.box, path) })
}

func (a *Runner) describe(ctx context.Context, path string) (workspace.Described, error) {
	return workspace.Describe(ctx, path, layout.Home(a.Dir).Cache("digests"))
}

func (p inProcess) sandbox(ctx context.Context, choose chooser) (*sandbox.Sandbox, error) {
	return choose(ctx, p.ChosenSandbox(p.Sandbox))
}

func (inProcess) keptWorkspace(*orchestrator.Plan, string) bool { return false }

func (inProcess) script(path string) string { return path }

func (inProcess) finishStopped(context.Context, *orchestrator.Orchestrator, string) error { return nil }

type onCluster struct{ *Runner }

// prepare copies the workspace into the log, if it is given one.
func (c onCluster) prepare(ctx context.Context, j *Job, hold workspace.Store, path string, _ chooser) (event.Workspace, error) {
	if err := cmp.Or(c.MayDrive(), relay.Check(j.Secrets)); err != nil || path == "" {
		return event.Workspace{}, err
	}
	found, err := workspace.Copy(ctx, path, hold)
	if err != nil {
		return event.Workspace{}, err
	}
	return found.Record(ctx, hold, func() (int, error) { return c.uncommitted(ctx, nil, path) })
}

func (onCluster) sandbox(context.Context, chooser) (*sandbox.Sandbox, error) { return nil, nil }

func (onCluster) keptWorkspace(plan *orchestrator.Plan, named string) bool {
	return plan.Workspace.Copy != "" && named == "" && !plan.Foreign
}

func (onCluster) script(string) string { return app.DemoScript } // no other machine has the file

// finishStopped does not count on a server, since there may be none left.
func (c onCluster) finishStopped(ctx context.Context, o *orchestrator.Orchestrator, run string) error {
	if leased, _ := c.Log.Leases.Held(ctx, run); leased { // a failure comes again
		return nil
	}
	return o.WindDown(ctx, run, false)
}
