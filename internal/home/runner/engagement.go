package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/workspace"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/orchestrator"
)

// Read parses the request's engagement, unless it has been. Its model and workspace are then those of the request, unless that has its own.
func (a *Runner) Read(req *Request) (err error) {
	if req.File == nil && req.Engagement != "" {
		if req.File, err = engagement.Parse("engagement", a.Workspace, []byte(req.Engagement)); err != nil {
			return err
		}
	}
	if e := req.File; e != nil && req.Objective != "" {
		return fault.New("usage", "an engagement has its own objective").WithHint("give the one or the other")
	} else if e != nil {
		req.Model, req.Workspace = cmp.Or(req.Model, e.Model), cmp.Or(req.Workspace, e.Workspace)
	}
	return nil
}

// specify returns what the orchestrator is to start, and the path of its workspace.
func (a *Runner) specify(ctx context.Context, req Request) (spec orchestrator.Spec, path string, err error) {
	if err := a.Read(&req); err != nil {
		return spec, "", err
	}
	spec = orchestrator.Spec{
		ID: req.ID, Request: req.Digest, Objective: req.Objective, Agent: req.Agent, Skills: req.Skills, Client: req.Client, Tasks: req.Tasks,
		Model: cmp.Or(app.Anchor(req.Model), a.UsualModel()),
	}
	e := req.File
	if e != nil {
		if spec.Agent != "" && len(e.Steps) > 0 {
			return spec, "", fault.New("usage", "%s has steps, which name their own agents", e.File).WithHint("leave the agent out")
		}
		spec.Engagement, spec.Objective, spec.Rules, spec.Heading = e, e.Objective, e.Rules, e.Heading
	}
	if req.Retests != "" {
		if err := a.retest(ctx, &req, &spec); err != nil {
			return spec, "", err
		}
	}
	if req.Fork != nil {
		if err := a.fork(ctx, &req, &spec); err != nil {
			return spec, "", err
		}
	}
	if spec.Heading.Project = cmp.Or(req.Project, spec.Heading.Project); req.Base != "" {
		spec.Base = &event.Base{Ref: req.Base}
	}
	if spec.Heading, err = engagement.TidyHeading(spec.Heading); err != nil {
		return spec, "", err
	}
	if spec.Effort, err = model.ParseEffort(req.Effort); err != nil {
		return spec, "", err
	}
	if spec.Rules.Budget, err = engagement.Amend(spec.Rules.Budget, req.Budget); err != nil {
		return spec, "", err
	}
	if req.demo {
		path, _, err = a.unpackDemo()
		return spec, path, err
	}
	path, err = workspace.Resolve(cmp.Or(req.Workspace, a.Workspace, "."), a.Dir)
	if err != nil && e != nil && e.Workspace != "" && req.Workspace == e.Workspace {
		f := fault.From(err)
		if f.Code == "workspace_not_found" {
			f = f.WithHint(`correct "workspace", which starts from that file's folder`)
		}
		err = fault.New(f.Code, "%s:%d: %s", e.File, e.Lines["workspace"], f.Message).WithHint("%s", f.Hint)
	}
	return spec, path, err
}

// enforceable fails if the sandbox could not hold a run to its rules.
func (a *Runner) enforceable(ctx context.Context, box *sandbox.Sandbox, rules event.Rules, path string) error {
	if user := a.Getenv("HOME"); rules.Writable && user != "" && user != "/" && workspace.Within(user, path) {
		return fault.New("workspace_invalid", "the workspace %s cannot be writable, since it holds your home folder", path).WithHint("name a narrower folder")
	}
	if box != nil {
		if _, err := box.In(ctx, rules.Image.Digest); err != nil {
			return err
		}
	}
	if box == nil { // in a cluster, only a worker that can enforce them takes the work
		return nil
	} else if err := sandbox.CheckTools(slices.Concat(rules.Tools, a.Tools()), a.Dir, a.Hidden()); err != nil {
		return err
	}
	if rules.Approvals.HoldsWrites() && box.Kind() == sandbox.None {
		return fault.New("scope_needs_bubblewrap", `with no sandbox there is no gateway, so "http: write" could hold nothing`).
			WithHint(`use a sandbox and a scope, or hold every command with "tool: exec"`)
	} else if rules.Scope == nil {
		return nil
	}
	return box.CanScope()
}

// closed is a warning for a scope whose window has ended.
func closed(scope *event.Scope) error {
	if scope == nil || scope.Window.Until.IsZero() || time.Now().Before(scope.Window.Until) {
		return nil
	}
	return fault.New("scope_closed", "the scope's window ended at %s, so every connection will be refused", scope.Window.Until.Format(time.RFC3339))
}

func (a *Runner) warnIfClosed(scope *event.Scope) {
	if warning := closed(scope); warning != nil {
		a.Warn(warning)
	}
}

// Preview checks a run as Start would, and starts nothing.
func (a *Runner) Preview(ctx context.Context, req Request) (*orchestrator.Preview, error) {
	spec, path, err := a.specify(ctx, req)
	if err != nil {
		return nil, err
	}
	box, err := a.workers.sandbox(ctx, forImage(spec.Rules, a.OpenSandbox))
	if err == nil {
		err = a.pinImage(ctx, box, &spec.Rules.Image)
	}
	if err == nil {
		err = cmp.Or(a.enforceable(ctx, box, spec.Rules, path), a.sinceBase(ctx, box, path, &spec))
	}
	o, unopened := a.Orchestrator(req.By.User, req.Secrets)
	if err = cmp.Or(err, unopened); err != nil {
		return nil, err
	}
	spec.Workspace.Path, spec.Sandbox = path, kindOf(box)
	p, err := o.Preview(ctx, spec)
	if warning := closed(spec.Rules.Scope); warning != nil && err == nil {
		p.Warn(spec.Engagement, "scope.window", warning)
	}
	return p, err
}
