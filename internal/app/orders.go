package app

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/workspace"
	"github.com/remit/remit/orchestrator"
)

// Order is a caller's request for a new run.
type Order struct {
	Objective, Agent string
	Model, Effort    string
	Workspace        string // a relative path is within the host's
	// Client names a program that plays the root, and Tasks are its first.
	Client string
	Tasks  []Task
	Skills []string // to activate for the Agent
	// Engagement is the text of an engagement file, in place of the Objective.
	Engagement string
	Budget     []string
	// Key makes a repeat of the order, by the same caller, start nothing.
	Key string
	// Secrets are no part of what a Key compares.
	Secrets secret.Set
}

// Start begins a run, and returns its id. started is false for a repeated order.
func (h *Host) Start(ctx context.Context, caller access.Identity, order Order) (run string, started bool, err error) {
	s, err := h.ordered(caller, order)
	if err != nil {
		return "", false, err
	}
	spec := orchestrator.Spec{Objective: order.Objective, Agent: order.Agent, Skills: order.Skills, Client: order.Client, Tasks: order.Tasks}
	if err := h.name(ctx, &spec, caller, order); err != nil {
		return "", false, err
	}
	if order.Key != "" {
		if repeated, err := h.repeated(ctx, spec); repeated || err != nil {
			return spec.ID, false, err
		}
	}
	job, err := h.app.begin(ctx, spec, s)
	if order.Key != "" && (errors.Is(err, eventlog.ErrBusy) || errors.Is(err, eventlog.ErrConflict)) {
		if repeated, failed := h.repeated(ctx, spec); repeated || failed != nil {
			return spec.ID, false, failed
		}
	}
	if err != nil {
		if order.Key == "" && spec.ID != "" { // a repeat of a key may be starting the run just now
			h.app.unclaim(ctx, spec.ID)
		}
		return "", false, err
	}
	return job.ID(), true, h.carry(job)
}

// name gives a new run its id, and stores its owner before anyone can see it.
func (h *Host) name(ctx context.Context, spec *orchestrator.Spec, caller access.Identity, order Order) error {
	switch {
	case order.Key != "":
		if err := h.key(spec, caller, order); err != nil {
			return err
		}
		if err := h.app.log.Removed(spec.ID); err != nil {
			return nil //nolint:nilerr // the check for a repeat reports it, and a removed run has no owner
		}
	case caller.User == "":
		return nil
	default:
		spec.ID = uuid.NewString()
	}
	err := h.app.claim(ctx, spec.ID, caller.User)
	if errors.Is(err, errTaken) { // an import can have any id
		return fault.New("idempotency_key_reused", "that key cannot be used").WithHint("use a new key for a new run")
	}
	return err
}

// Preview checks an order as Start would.
func (h *Host) Preview(ctx context.Context, caller access.Identity, order Order) (*Preview, error) {
	s, err := h.ordered(caller, order)
	if err != nil {
		return nil, err
	}
	return h.app.Preview(ctx, order.Objective, order.Agent, s)
}

// ordered holds an engagement's own model and workspace to what the caller could have named.
func (h *Host) ordered(caller access.Identity, order Order) (s Settings, err error) {
	var e *Engagement
	if order.Engagement != "" {
		if order.Objective != "" {
			return s, fault.New("usage", "an engagement has its own objective").WithHint("send the one or the other")
		}
		if e, err = engagement.Parse("engagement", h.settings.Workspace, []byte(order.Engagement)); err != nil {
			return s, err
		}
		order.Model, order.Workspace = cmp.Or(order.Model, e.Model), cmp.Or(order.Workspace, e.Workspace)
	}
	s, err = h.settingsFor(caller, order.Model, cmp.Or(order.Workspace, "."), order.Secrets)
	s.Effort = order.Effort
	s.Model, s.Engagement, s.Budget, s.Skills = cmp.Or(s.Model, h.settings.Model), e, order.Budget, order.Skills
	return s, err
}

// key derives the run's id from the order's key, so that the log itself refuses
// a second run, also after a restart. Two homes' ids stay apart.
func (h *Host) key(spec *orchestrator.Spec, caller access.Identity, order Order) error {
	home, err := h.app.identity()
	spec.ID = uuid.NewSHA1(uuid.NameSpaceOID, event.Marshal([]string{home, caller.Name, order.Key})).String()
	spec.Request = event.Digest(event.Marshal([]any{order.Secrets.Mask(order.Objective), order.Agent, order.Model + order.Effort, order.Workspace, order.Tasks, order.Skills, order.Secrets.Mask(order.Engagement), order.Budget}))
	return err
}

func (h *Host) repeated(ctx context.Context, spec orchestrator.Spec) (bool, error) {
	o, err := h.app.orchestrator(Settings{})
	if err != nil {
		return false, err
	}
	first, err := o.Started(ctx, spec.ID)
	if errors.Is(err, eventlog.ErrRemoved) {
		err = fault.New(eventlog.ErrRemoved.Code, "that key has been used: %w", err).WithHint("use a new key for a new run")
	} else if first != nil && first.Request != spec.Request {
		err = fault.New("idempotency_key_reused", "that key started run %.8s, with another request", spec.ID).WithHint("use a new key for a new run")
	}
	return first != nil, err
}

// Demo begins the demo's run.
func (h *Host) Demo(ctx context.Context, caller access.Identity) (string, error) {
	job, err := h.app.Demo(ctx, Settings{Sandbox: h.settings.Sandbox, Workers: h.settings.Workers, Actor: caller.Name, User: caller.User})
	if err != nil {
		return "", err
	}
	if caller.User != "" {
		err = h.app.claim(context.WithoutCancel(ctx), job.ID(), caller.User)
	}
	return job.ID(), cmp.Or(err, h.carry(job))
}

// Resume is App.Resume. Of r's settings, only the model, the effort, the workspace, the budget and the secrets are the caller's to choose.
func (h *Host) Resume(ctx context.Context, caller access.Identity, r Resumption) (err error) {
	if err := h.mayGoOn(ctx, caller, r.Run); err != nil {
		return err
	}
	budget, effort := r.Budget, r.Effort
	if r.Settings, err = h.settingsFor(caller, r.Model, r.Workspace, r.Secrets); err != nil {
		return err
	}
	r.Budget, r.Effort = budget, effort
	job, _, err := h.app.Resume(ctx, r)
	return cmp.Or(err, h.carry(job))
}

// Send is App.Send, with the settings of Resume.
func (h *Host) Send(ctx context.Context, caller access.Identity, r Resumption) (ids []string, err error) {
	if err := h.mayGoOn(ctx, caller, r.Run); err != nil {
		return nil, err
	}
	if r.Settings, err = h.settingsFor(caller, r.Model, r.Workspace, r.Secrets); err != nil {
		return nil, err
	}
	job, ids, err := h.app.Send(ctx, r)
	return ids, cmp.Or(err, h.carry(job))
}

// mayGoOn keeps all but an admin from giving work to a run that they could not have started.
func (h *Host) mayGoOn(ctx context.Context, caller access.Identity, id string) error {
	if caller.Role.Covers(access.Admin) {
		return nil
	}
	if err := h.app.As(caller).Require(id, MaySteer); err != nil {
		return err
	}
	run, err := h.app.Look(ctx, id)
	if err != nil {
		return err
	}
	const hint = "an admin may go on with it"
	switch path := run.Workspace.Path; { // a run with a copy reads no folder of this machine
	case path != "" && run.Workspace.Copy == "" && !h.app.isDemo(path) && !workspace.Within(path, h.settings.Workspace):
		return fault.New("forbidden", "run %.8s works in a folder outside %s", id, h.settings.Workspace).WithHint(hint)
	case run.Sandbox == string(sandbox.None) && h.app.chosenSandbox(h.settings) != run.Sandbox:
		return fault.New("forbidden", "run %.8s has no sandbox", id).WithHint(hint)
	}
	what, err := h.broughtAlong(ctx, caller, id)
	if what != "" {
		return fault.New("forbidden", "run %.8s comes from another home with %s, which none of your agents has", id, what).WithHint(hint)
	}
	return err
}

// settingsFor keeps all but an admin inside the host's workspace, and off files named as scripts.
func (h *Host) settingsFor(caller access.Identity, chosen, dir string, secrets secret.Set) (Settings, error) {
	s := Settings{Model: chosen, Sandbox: h.settings.Sandbox, Workers: h.settings.Workers, Actor: caller.Name, User: caller.User, Secrets: secrets}
	s.here, s.hostModel = h.settings.Workspace, h.settings.Model
	confined := !caller.Role.Covers(access.Admin)
	if m, err := model.Parse(chosen); confined && err == nil && m.Provider == "script" && chosen != h.Model() {
		return s, fault.New("forbidden", "only an admin may name a script as the model").WithHint("name another model, or none to use the server's")
	}
	if dir == "" {
		return s, nil
	}
	if s.Workspace = dir; !filepath.IsAbs(dir) {
		s.Workspace = filepath.Join(h.settings.Workspace, dir)
	}
	if confined && !workspace.Within(s.Workspace, h.settings.Workspace) {
		return s, fault.New("forbidden", "the workspace must be a folder that exists within %s", h.settings.Workspace).
			WithHint("a relative path starts there, and with none that folder is used; an admin may choose any")
	}
	return s, nil
}
