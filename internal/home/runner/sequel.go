package runner

import (
	"cmp"
	"context"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/orchestrator"
)

// fork leaves the network out of the rules that it inherits, unless the operator has confirmed it. A fork is a trial, so it joins no project.
func (a *Runner) fork(ctx context.Context, req *Request, spec *orchestrator.Spec) error {
	heading := spec.Heading
	earlier, err := a.inherit(ctx, req.Fork.Run, req, spec)
	if err != nil {
		return err
	}
	spec.Fork, spec.Heading = new(*req.Fork), heading
	if spec.Fork.Model = req.Model; req.File == nil && !req.Network && earlier.ScopeNow != nil {
		spec.Rules.Scope, spec.Rules.Logins = nil, nil
		a.Warn(fault.New("scope_unconfirmed", "the fork has no network, though run %.8s could reach %.300s", earlier.ID, strings.Join(earlier.ScopeNow.Allow, ", ")).
			WithOption("if that is still allowed, confirm it with {}", "network"))
	}
	return nil
}

// inherit gives a new run an earlier one's heading, model and workspace and, unless the request has an engagement, its rules as last narrowed.
func (a *Runner) inherit(ctx context.Context, id string, req *Request, spec *orchestrator.Spec) (*audit.Run, error) {
	earlier, err := a.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	past, err := a.pastOf(ctx, id)
	if err != nil {
		return nil, err
	}
	foreign, err := a.foreign(past)
	if err != nil {
		return nil, err
	}
	was := earlier.Heading
	spec.Heading = event.Heading{Project: cmp.Or(spec.Heading.Project, was.Project), Title: cmp.Or(spec.Heading.Title, was.Title), Client: cmp.Or(spec.Heading.Client, was.Client)}
	if foreign || earlier.Imported != nil { // what it names means nothing here
		if req.File == nil && earlier.ScopeNow != nil && (req.Fork == nil || req.Network) {
			return nil, fault.New("run_foreign", "run %.8s is another home's, so its scope is not taken on trust", id).WithOption("give the rules that are in force now, with {}", "file")
		}
		return earlier, nil
	}
	if req.Model == "" {
		spec.Model = cmp.Or(earlier.Model, spec.Model)
	}
	if path := earlier.Workspace.Path; req.Workspace == "" && a.IsDemo(path) {
		req.demo = true
	} else if !event.HasMarker(path) {
		req.Workspace = cmp.Or(req.Workspace, path)
	}
	if req.File == nil && earlier.Rules != nil {
		spec.Rules = *earlier.Rules
		spec.Rules.Scope = earlier.ScopeNow
	}
	return earlier, nil
}
