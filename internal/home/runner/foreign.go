package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/manifest"
	"github.com/remit/remit/orchestrator"
)

// An export's snapshots name MCP servers, integrations and scripts, and anyone can make an export.
// Those names mean this machine's, so an import must not give a user what their own files cannot.

// BroughtAlong names something that a run from another home would reach here, and that no agent of the caller's has.
func (a *Runner) BroughtAlong(ctx context.Context, caller access.Identity, run string) (string, error) {
	past, err := a.pastOf(ctx, run)
	if err != nil {
		return "", err
	}
	if foreign, err := a.foreign(past); err != nil || !foreign {
		return "", err
	}
	catalog, err := a.LibraryOf(caller.User).Load(ctx)
	if err != nil {
		return "", err
	}
	agents := catalog.Agents()
	none := func(has func(library.Agent) bool) bool { return !slices.ContainsFunc(agents, has) }
	named, err := a.namedIn(ctx, past.profiles)
	if err != nil {
		return "", err
	}
	for _, name := range named.servers {
		if none(func(own library.Agent) bool { return slices.Contains(own.Servers, name) }) {
			return fmt.Sprintf("the MCP server %.80q", name), nil
		}
	}
	for _, name := range named.integrations {
		if none(func(own library.Agent) bool { return slices.Contains(own.Integrations, name) }) {
			return fmt.Sprintf("the integration %.80q", name), nil
		}
	}
	for _, name := range slices.Concat(past.models, named.models) {
		if m, err := model.Parse(name); err == nil && m.Provider == "script" && name != a.UsualModel() && none(func(own library.Agent) bool { return own.Model == name }) {
			return fmt.Sprintf("the script %.200q", m.Name), nil
		}
	}
	return "", nil
}

func (a *Runner) foreign(p past) (bool, error) {
	self, err := a.Fingerprint()
	return slices.ContainsFunc(p.signers, func(s string) bool { return s != self && !a.Trusts(s) }), err
}

// mayResume asks the operator's word for what a copy of a run could do twice, or could reach here outside the sandbox.
func (a *Runner) mayResume(ctx context.Context, plan *orchestrator.Plan, r Resumption) error {
	if plan.Copied && !r.Force {
		return fault.New("run_copied", "run %.8s was copied here before it had finished; if the original went further, its commands would run again", plan.Run).
			WithOption("import a later copy or, if there is none, resume it with {}", "force")
	}
	if !plan.Foreign {
		return nil
	}
	past, err := a.pastOf(ctx, plan.Run)
	if err != nil {
		return err
	}
	named, err := a.namedIn(ctx, past.profiles)
	if err != nil {
		return err
	}
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(named.servers, named.integrations))))
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(r.Allow, name) }) {
		return fault.New("run_foreign", "run %.8s has another home's prompts, and would use this home's MCP servers and integrations named %.400s", plan.Run, strings.Join(names, ", ")).
			WithOption("if you trust its author, resume it with {}", "allow", names...)
	}
	return nil
}

// reach is what frozen profiles name outside the sandbox.
type reach struct{ servers, integrations, models []string }

func (a *Runner) namedIn(ctx context.Context, profiles []string) (r reach, err error) {
	for _, digest := range slices.Compact(slices.Sorted(slices.Values(profiles))) {
		profile, err := manifest.ReadProfile(digest, a.Log.Fetch(ctx))
		if err != nil {
			return r, err
		}
		for _, s := range profile.Servers {
			r.servers = append(r.servers, s.Name)
		}
		r.integrations, r.models = append(r.integrations, profile.Integrations...), append(r.models, a.Log.RevealPaths(profile.Model.String()))
	}
	return r, nil
}

// past is all that a run has ever had, since a resume here makes none of it this home's choice.
type past struct{ signers, profiles, models []string }

func (a *Runner) pastOf(ctx context.Context, run string) (p past, err error) {
	events, err := a.Log.Session(run, run).Read(ctx)
	if err != nil {
		return p, err
	}
	for _, e := range events {
		data, err := eventlog.Decode(e, a.Log.Fetch(ctx))
		if err != nil {
			return p, err
		}
		switch d := data.(type) {
		case event.RunStarted:
			if p.signers, p.models = append(p.signers, d.Signer), append(p.models, d.Model); d.RootProfile != "" {
				p.profiles = append(p.profiles, d.RootProfile)
			}
		case event.RunResumed:
			p.signers, p.models = append(p.signers, d.Signer), append(p.models, d.Model)
		case event.Amendment:
			if d.SealedBy() != "" {
				p.signers = append(p.signers, d.SealedBy())
			}
		case event.DelegationFrozen:
			if d.Profile != "" {
				p.profiles = append(p.profiles, d.Profile)
			}
		case event.DelegationResumed:
			p.models = append(p.models, d.Model)
		}
	}
	return p, nil
}
