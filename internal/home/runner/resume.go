package runner

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/workspace"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/orchestrator"
)

// resumption also refuses a run with any session that is known to be damaged.
func (a *Runner) resumption(ctx context.Context, r Resumption) (*orchestrator.Orchestrator, orchestrator.Resumption, error) {
	ask := orchestrator.Resumption{
		Run: r.Run, Delegation: r.Delegation, Message: r.Message, Model: app.Anchor(r.Model), DefaultModel: a.UsualModel(),
		Tasks: r.Tasks, Actor: r.By.Name, Via: r.Via, Budget: r.Budget, TakeOver: r.TakeOver,
		Key: KeyOf(r.By.Name, r.Key, r.Delegation, r.Secrets.Mask(r.Message), r.Model, r.Effort, r.Budget),
	}
	if _, err := a.Run(ctx, r.Run); err != nil {
		return nil, ask, err
	}
	var err error
	if ask.Effort, err = model.ParseEffort(r.Effort); err != nil {
		return nil, ask, err
	}
	owner, err := a.Owners().Owner(ctx, r.Run)
	if err != nil {
		return nil, ask, err
	}
	o, err := a.Orchestrator(owner, r.Secrets)
	return o, ask, err
}

// KeyOf stands for a request that came with an idempotency key. It is "" for any other.
func KeyOf(token, key string, request ...any) string {
	if key == "" {
		return ""
	}
	return event.Digest(event.Marshal([]any{token, key, request}))[:32]
}

// Plan says what Resume would do, and changes nothing.
func (a *Runner) Plan(ctx context.Context, r Resumption) (*orchestrator.Plan, error) {
	plan, err := a.Steps(ctx, r)
	if err != nil || len(plan.Steps) == 0 || a.workers.keptWorkspace(plan, r.Workspace) {
		return plan, err
	}
	if err := a.mayResume(ctx, plan, r); err != nil {
		a.Warn(err)
	}
	path, err := a.resumedWorkspace(plan, r.Workspace)
	if err != nil {
		a.Warn(err)
		return plan, nil
	}
	now, err := a.describe(ctx, path)
	a.reportChange(plan.Workspace, now.Workspace)
	return plan, err
}

// Steps is Plan that does not look at the workspace.
func (a *Runner) Steps(ctx context.Context, r Resumption) (*orchestrator.Plan, error) {
	o, ask, err := a.resumption(ctx, r)
	if err != nil {
		return nil, err
	}
	return o.Plan(ctx, ask)
}

// Resume reopens a run. It returns no Job if the run has nothing left to do.
func (a *Runner) Resume(ctx context.Context, r Resumption) (*Job, *orchestrator.Plan, error) {
	o, ask, err := a.resumption(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	if err := a.MayDrive(); err != nil {
		return nil, nil, err
	}
	j, hold := &Job{home: a.App, Secrets: r.Secrets}, a.Log.Hold()
	defer hold.Release()
	var plan *orchestrator.Plan
	j.run, plan, err = o.Resume(ctx, ask, func(plan *orchestrator.Plan) (event.Workspace, string, error) {
		if err := a.mayResume(ctx, plan, r); err != nil {
			return event.Workspace{}, "", err
		}
		if a.workers.keptWorkspace(plan, r.Workspace) {
			_, err := a.workers.prepare(ctx, j, hold, "", nil)
			return plan.Workspace, kindOf(j.box), cmp.Or(err, a.hasCopy(ctx, plan))
		}
		path, err := a.resumedWorkspace(plan, r.Workspace)
		if err != nil {
			return event.Workspace{}, "", err
		}
		now, err := a.workers.prepare(ctx, j, hold, path, a.resumedSandbox(plan, a.Sandbox))
		if err == nil {
			err = a.enforceable(ctx, j.box, plan.Rules, path)
		}
		if err != nil {
			return now, "", err
		}
		a.warnIfClosed(plan.Rules.Scope)
		a.reportChange(plan.Workspace, now)
		a.reportUnused(j.box, plan.Rules.Image)
		return now, kindOf(j.box), nil
	})
	if errors.Is(err, eventlog.ErrBusy) && o.Took(ctx, r.Run, ask.Key) {
		return nil, &orchestrator.Plan{Run: r.Run, Steps: []orchestrator.Step{}}, nil
	} else if j.run == nil {
		return nil, plan, err
	}
	return j, plan, nil
}

func (a *Runner) hasCopy(ctx context.Context, plan *orchestrator.Plan) error {
	_, err := a.Log.Object(eventlog.AsIs(ctx), plan.Workspace.Copy)
	if errors.Is(err, eventlog.ErrCorrupt) { // a backup leaves it out
		return fault.New("workspace_not_found", "the cluster has no copy of the workspace of run %.8s", plan.Run).WithOption("name the folder with {}", "workspace")
	}
	return err
}

// resumedWorkspace never takes a path on the word of another home's record, or of another server's.
func (a *Runner) resumedWorkspace(plan *orchestrator.Plan, named string) (string, error) {
	switch {
	case named != "" || plan.Foreign || event.HasMarker(plan.Workspace.Path) || plan.Workspace.Copy != "":
		return workspace.Resolve(cmp.Or(named, a.Workspace, "."), a.Dir)
	case a.IsDemo(plan.Workspace.Path):
		project, _, err := a.unpackDemo()
		return project, err
	}
	return workspace.Resolve(cmp.Or(plan.Workspace.Path, a.Workspace, "."), a.Dir)
}

// resumedSandbox keeps a run in the kind that it had, unless the caller has named another. A mere
// setting counts only for a run that had none. Only the demo gets no sandbox unasked, and that
// does not carry over to a resume.
func (a *Runner) resumedSandbox(plan *orchestrator.Plan, named string) chooser {
	return func(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
		keeps := named == "" || (strings.EqualFold(named, "auto") && plan.Rules.Image.Name != "")
		if plan.Sandbox == "" || plan.Sandbox == string(sandbox.None) {
			keeps = kind == ""
		}
		if keeps && !plan.Foreign && !a.IsDemo(plan.Workspace.Path) {
			// An image has tools that no other kind would have.
			if box, err := a.OpenSandbox(ctx, plan.Sandbox); err == nil || plan.Sandbox == string(sandbox.Container) {
				return box, err
			}
		}
		return a.OpenSandbox(ctx, kind)
	}
}

func (a *Runner) reportChange(was, now event.Workspace) {
	changed := func(format string, args ...any) { a.Warn(fault.New("workspace_changed", format, args...)) }
	if was.Path != "" && was.Path != now.Path && !event.HasMarker(was.Path) {
		changed("the workspace is now %s; it was %s", now.Path, was.Path)
	}
	switch {
	case was.Tree == "" || was.Tree == now.Tree:
	case was.Commit != now.Commit && was.Commit != "" && now.Commit != "":
		changed("the workspace has changed since the run last worked in it: it is at commit %.12s, and was at %.12s", now.Commit, was.Commit)
	default:
		changed("the workspace has changed since the run last worked in it: its tree digest is %.12s, and was %.12s", now.Tree, was.Tree)
	}
}

// Drift compares a delegation's snapshot with today's library.
func (a *Runner) Drift(ctx context.Context, run, delegation string) (*orchestrator.Drift, error) {
	o, _, err := a.resumption(ctx, Resumption{Run: run})
	if err != nil {
		return nil, err
	}
	return o.Drift(ctx, run, delegation)
}
