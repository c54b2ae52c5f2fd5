package host

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/home/workspace"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/egress"
)

// mayGoOn keeps all but an admin from giving work to a run that they could not have started.
func (h *Host) mayGoOn(ctx context.Context, caller access.Identity, id string) error {
	if caller.Role.Covers(access.Admin) {
		return nil
	}
	if err := sharing.As(h.App, caller).May(id, sharing.MaySteer); err != nil {
		return err
	}
	run, err := h.Look(ctx, id)
	if err != nil {
		return err
	}
	const hint = "an admin may go on with it"
	switch path := run.Workspace.Path; { // a run with a copy reads no folder of this machine
	case path != "" && !event.HasMarker(path) && run.Workspace.Copy == "" && !h.IsDemo(path) && !workspace.Within(path, h.Workspace):
		return fault.New("forbidden", "run %.8s works in a folder outside %s", id, h.Workspace).WithHint(hint)
	case run.Sandbox == string(sandbox.None) && h.ChosenSandbox(h.Sandbox) != run.Sandbox:
		return fault.New("forbidden", "run %.8s has no sandbox", id).WithHint(hint)
	}
	if run.Rules != nil {
		if err := h.confineRules(*run.Rules); err != nil {
			return err
		}
	}
	what, err := h.BroughtAlong(ctx, caller, id)
	if what != "" {
		return fault.New("forbidden", "run %.8s comes from another home with %s, which none of your agents has", id, what).WithHint(hint)
	}
	return err
}

// confine keeps all but an admin inside the host's workspace, and off files named as scripts.
func (h *Host) confine(c *runner.Choices) error {
	confined := !c.By.Role.Covers(access.Admin)
	if m, err := model.Parse(c.Model); confined && err == nil && m.Provider == "script" && c.Model != h.UsualModel() {
		return fault.New("forbidden", "only an admin may name a script as the model").WithHint("name another model, or none to use the server's")
	}
	if c.Workspace == "" {
		return nil
	}
	if !filepath.IsAbs(c.Workspace) && h.Workspace != "" {
		c.Workspace = filepath.Join(h.Workspace, c.Workspace)
	}
	if confined && !workspace.Within(c.Workspace, h.Workspace) {
		return fault.New("forbidden", "the workspace must be a folder that exists within %s", h.Workspace).
			WithHint("a relative path starts there, and with none that folder is used; an admin may choose any")
	}
	return nil
}

// ModelFor returns a model that the caller could name for a run. "" is the usual one.
func (h *Host) ModelFor(caller access.Identity, spec string) (model.Client, model.Settings, error) {
	if err := h.confine(&runner.Choices{Model: spec, By: caller}); err != nil {
		return nil, model.Settings{}, err
	} else if spec = cmp.Or(spec, h.UsualModel()); spec == "" {
		return nil, model.Settings{}, fault.New("model_missing", "no model is set").WithOption("name one with {}, as PROVIDER/NAME", "model")
	}
	settings, err := model.Parse(spec)
	if err != nil {
		return nil, settings, err
	}
	client, err := h.Models(settings)
	return client, settings, err
}

// confineRules keeps a run off the folders and the services of the machine that it runs on, but for those that an admin has allowed.
func (h *Host) confineRules(rules event.Rules) error {
	scope := rules.Scope
	if len(rules.Tools) > 0 || scope != nil && scope.Upstream != "" {
		return fault.New("forbidden", `only an admin may name "tools" or an "upstream"`).WithHint(`an admin may start the run, or list the tools in the server's config.yaml`)
	} else if scope == nil {
		return nil
	}
	if entry := egress.Nearby(scope.Allow, h.Config.AllowLoopback); entry != "" {
		return fault.New("forbidden", "the scope names %s, which is the server's own machine or its link", entry).
			WithHint(`an admin may start the run, or list that under "allow_loopback" in the server's config.yaml`)
	}
	return nil
}
