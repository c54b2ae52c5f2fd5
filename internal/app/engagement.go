package app

import (
	"cmp"
	"context"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/workspace"
	"github.com/remit/remit/orchestrator"
)

// Engagement is a file with a run's rules and steps.
type Engagement = engagement.Engagement

// Preview is what a new run would be.
type Preview = orchestrator.Preview

// EngagementSchema is the JSON Schema of an engagement file.
func EngagementSchema() string { return engagement.Schema }

// LoadEngagement reads and checks an engagement file.
func LoadEngagement(path string) (*Engagement, error) { return engagement.Load(path) }

// specify completes a new run's Spec from the settings, and returns its workspace. A caller's choice wins over the engagement's.
func (a *App) specify(spec *orchestrator.Spec, s Settings) (path string, err error) {
	if e := s.Engagement; e != nil {
		if spec.Agent != "" && len(e.Steps) > 0 {
			return "", fault.New("usage", "%s has steps, which name their own agents", e.File).WithHint("leave the agent out")
		}
		spec.Engagement, spec.Objective, spec.Rules = e, e.Objective, e.Rules
		s.Workspace, s.Model = cmp.Or(s.Workspace, e.Workspace), cmp.Or(s.Model, e.Model)
	}
	spec.Model = anchor(cmp.Or(s.Model, a.defaultModel()))
	if spec.Effort, err = model.ParseEffort(s.Effort); err != nil {
		return "", err
	}
	if spec.Rules.Budget, err = engagement.Amend(spec.Rules.Budget, s.Budget); err != nil {
		return "", err
	}
	path, err = workspace.Resolve(cmp.Or(s.Workspace, "."), a.home)
	if e := s.Engagement; err != nil && e != nil && e.Workspace != "" && s.Workspace == e.Workspace {
		f := fault.From(err)
		if f.Code == "workspace_not_found" {
			f = f.WithHint(`correct "workspace", which starts from that file's folder`)
		}
		err = fault.New(f.Code, "%s:%d: %s", e.File, e.WorkspaceLine, f.Message).WithHint("%s", f.Hint)
	}
	return path, err
}

// enforceable fails if the sandbox could not hold a run to its rules.
func (a *App) enforceable(ctx context.Context, box *sandbox.Sandbox, rules event.Rules, path string) error {
	if user := a.opts.Getenv("HOME"); rules.Writable && user != "" && user != "/" && workspace.Within(user, path) {
		return fault.New("workspace_invalid", "the workspace %s cannot be writable, since it holds your home folder", path).WithHint("name a narrower folder")
	}
	if box != nil {
		if _, err := box.In(ctx, rules.Image.Digest); err != nil {
			return err
		}
	}
	if rules.Scope == nil {
		return nil
	}
	if until := rules.Scope.Window.Until; !until.IsZero() && time.Now().After(until) {
		a.opts.Warn(fault.New("scope_closed", "the scope's window ended at %s, so every connection will be refused", until.Format(time.RFC3339)))
	}
	if box == nil { // only a worker that can enforce it takes the work
		return nil
	}
	return box.CanScope()
}

// Preview checks a run as Start would, and starts nothing.
func (a *App) Preview(ctx context.Context, objective, agent string, s Settings) (*Preview, error) {
	spec := orchestrator.Spec{Objective: objective, Agent: agent, Skills: s.Skills}
	path, err := a.specify(&spec, s)
	if err != nil {
		return nil, err
	}
	var box *sandbox.Sandbox
	if !a.log.Clustered() {
		box, err = forImage(spec.Rules, a.sandbox)(ctx, a.chosenSandbox(s))
	}
	if err == nil {
		err = a.pinImage(ctx, box, &spec.Rules.Image)
	}
	if err == nil {
		err = a.enforceable(ctx, box, spec.Rules, path)
	}
	o, unopened := a.orchestrator(s)
	if err = cmp.Or(err, unopened); err != nil {
		return nil, err
	}
	spec.Workspace.Path, spec.Sandbox = path, kindOf(box)
	return o.Preview(ctx, spec)
}
