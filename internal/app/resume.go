package app

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/remit/remit/eventlog"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/workspace"
	"github.com/remit/remit/orchestrator"
)

// Resumption says which run to go on with, and how.
type Resumption struct {
	Run, Delegation, Message string
	// Tasks are further ones, for a run whose root is another program.
	Tasks []Task
	// Via names the MCP client that sends the Message.
	Via string
	Settings

	takeOver bool
}

// Task is one thing for one agent to do.
type Task = orchestrator.Task

// Plan is what a resume would do.
type Plan = orchestrator.Plan

// Drift is how the library differs from a snapshot.
type Drift = orchestrator.Drift

// resumption also refuses a run with any session that is known to be damaged.
func (a *App) resumption(ctx context.Context, r Resumption) (*orchestrator.Orchestrator, orchestrator.Resumption, error) {
	ask := orchestrator.Resumption{
		Run: r.Run, Delegation: r.Delegation, Message: r.Message, Model: anchor(r.Model), DefaultModel: anchor(cmp.Or(r.hostModel, a.defaultModel())),
		Tasks: r.Tasks, Actor: r.Actor, Via: r.Via, Budget: r.Budget, TakeOver: r.takeOver,
	}
	if _, err := a.Run(ctx, r.Run); err != nil {
		return nil, ask, err
	}
	var err error
	if ask.Effort, err = model.ParseEffort(r.Effort); err != nil {
		return nil, ask, err
	}
	if r.User, err = a.ownerOf(ctx, r.Run); err != nil {
		return nil, ask, err
	}
	o, err := a.orchestrator(r.Settings)
	return o, ask, err
}

// Plan says what Resume would do, and changes nothing.
func (a *App) Plan(ctx context.Context, r Resumption) (*Plan, error) {
	plan, err := a.plan(ctx, r)
	if err != nil || len(plan.Steps) == 0 || a.keepsCopy(plan, r.Settings) {
		return plan, err
	}
	if err := a.reportBroughtAlong(ctx, plan); err != nil {
		return nil, err
	}
	path, err := a.resumedWorkspace(plan, r.Settings)
	if err != nil {
		a.opts.Warn(err)
		return plan, nil
	}
	now, err := workspace.Describe(ctx, path)
	a.reportChange(plan.Workspace, now)
	return plan, err
}

func (a *App) plan(ctx context.Context, r Resumption) (*Plan, error) {
	o, ask, err := a.resumption(ctx, r)
	if err != nil {
		return nil, err
	}
	return o.Plan(ctx, ask)
}

// Resume reopens a run. It returns no Job if the run has nothing left to do.
func (a *App) Resume(ctx context.Context, r Resumption) (*Job, *Plan, error) {
	o, ask, err := a.resumption(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	if err := a.mayDrive(); err != nil {
		return nil, nil, err
	}
	j, hold := &Job{app: a}, a.log.Hold()
	defer hold.Release()
	var plan *Plan
	j.run, plan, err = o.Resume(ctx, ask, func(plan *Plan) (event.Workspace, string, error) {
		if a.keepsCopy(plan, r.Settings) {
			_, err := j.prepare(ctx, hold, "", r.Settings, nil)
			return plan.Workspace, j.Sandbox(), cmp.Or(err, a.hasCopy(ctx, plan))
		}
		path, err := a.resumedWorkspace(plan, r.Settings)
		if err != nil {
			return event.Workspace{}, "", err
		}
		now, err := j.prepare(ctx, hold, path, r.Settings, a.resumedSandbox(plan, r.Sandbox))
		if err == nil {
			err = a.enforceable(ctx, j.box, plan.Rules, path)
		}
		if err != nil {
			return now, "", err
		}
		a.reportChange(plan.Workspace, now)
		a.reportUnused(j.box, plan.Rules.Image)
		return now, j.Sandbox(), a.reportBroughtAlong(ctx, plan)
	})
	if j.run == nil {
		return nil, plan, err
	}
	return j, plan, nil
}

// keepsCopy reports whether a cluster's run goes on with the workspace as it was copied, which every server has.
func (a *App) keepsCopy(plan *Plan, s Settings) bool {
	return a.log.Clustered() && plan.Workspace.Copy != "" && s.Workspace == "" && !plan.Foreign
}

func (a *App) hasCopy(ctx context.Context, plan *Plan) error {
	_, err := a.log.Object(ctx, plan.Workspace.Copy)
	if errors.Is(err, eventlog.ErrCorrupt) { // a backup leaves it out
		return fault.New("workspace_not_found", "the cluster has no copy of the workspace of run %.8s", plan.Run).WithHint("name the folder with --workspace")
	}
	return err
}

// resumedWorkspace never takes a path on the word of another home's record, or of another server's.
func (a *App) resumedWorkspace(plan *Plan, s Settings) (string, error) {
	switch {
	case s.Workspace != "" || plan.Foreign || plan.Workspace.Copy != "":
		return workspace.Resolve(cmp.Or(s.Workspace, s.here, "."), a.home)
	case a.isDemo(plan.Workspace.Path):
		project, _, err := a.unpackDemo()
		return project, err
	}
	return workspace.Resolve(cmp.Or(plan.Workspace.Path, s.here, "."), a.home)
}

// resumedSandbox keeps a run in the kind that it had, unless the caller has named another. A mere
// setting counts only for a run that had none. Only the demo gets no sandbox unasked, and that
// does not carry over to a resume.
func (a *App) resumedSandbox(plan *Plan, named string) chooser {
	return func(ctx context.Context, kind string) (*sandbox.Sandbox, error) {
		keeps := named == "" || (strings.EqualFold(named, "auto") && plan.Rules.Image.Name != "")
		if plan.Sandbox == "" || plan.Sandbox == string(sandbox.None) {
			keeps = kind == ""
		}
		if keeps && !plan.Foreign && !a.isDemo(plan.Workspace.Path) {
			// An image has tools that no other kind would have.
			if box, err := a.sandbox(ctx, plan.Sandbox); err == nil || plan.Sandbox == string(sandbox.Container) {
				return box, err
			}
		}
		return a.sandbox(ctx, kind)
	}
}

func (a *App) reportChange(was, now event.Workspace) {
	changed := func(format string, args ...any) { a.opts.Warn(fault.New("workspace_changed", format, args...)) }
	if was.Path != "" && was.Path != now.Path {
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
func (a *App) Drift(ctx context.Context, run, delegation string) (*Drift, error) {
	o, _, err := a.resumption(ctx, Resumption{Run: run})
	if err != nil {
		return nil, err
	}
	return o.Drift(ctx, run, delegation)
}
