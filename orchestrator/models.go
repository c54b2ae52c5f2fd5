package orchestrator

import (
	"cmp"
	"context"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/budget"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/manifest"
)

// chooseModel completes the event that opens a session with what an operator has chosen
// since its profile was frozen. A profile that has just been frozen needs no name.
func (r *Run) chooseModel(ctx context.Context, created *event.AgentCreated, profile, chosen string) (err error) {
	var frozen string
	if profile != "" {
		frozen, err = r.o.frozenModel(ctx, profile)
		created.Model = view(r.control, func(s *runstate.State) string { return s.StandIn(frozen, chosen) })
	}
	created.Options = r.o.opts.ModelOptions(cmp.Or(created.Model, frozen))
	created.Options.ReasoningEffort = cmp.Or(view(r.control, func(s *runstate.State) string { return s.Effort }), created.Options.ReasoningEffort)
	return err
}

// frozenModel is "" for a profile that names none, as an imported one may.
func (o *Orchestrator) frozenModel(ctx context.Context, digest string) (string, error) {
	profile, err := manifest.ReadProfile(digest, o.opts.Log.Fetch(ctx))
	if err != nil || profile.Model.Provider == "" {
		return "", err
	}
	return o.opts.Log.RevealPaths(profile.Model.String()), nil
}

// priced refuses a model whose cost the budget could not count.
func (o *Orchestrator) priced(ctx context.Context, b event.Budget, settings model.Settings) error {
	if b.Cost+b.PerDelegation.Cost == 0 || o.opts.Describe(ctx, settings).Price.Known() {
		return nil
	}
	f := budget.Unpriced(settings.String())
	return fault.New(f.Code, "%s", f.Message)
}

// prices are the operator's own. They are recorded whenever a process takes up a run, so that its cost is that of its day.
func (o *Orchestrator) prices() []event.Data {
	if len(o.opts.Prices) == 0 {
		return nil
	}
	return []event.Data{event.Prices{Models: o.opts.Prices}}
}

// warnOfModel says what a run will do without, for want of knowing its model.
func (o *Orchestrator) warnOfModel(ctx context.Context, spec, effort string) {
	settings, err := model.Parse(spec)
	if err != nil || settings.Provider == "script" || o.opts.Log.Cluster != nil { // a cluster's workers ask their own servers
		return
	}
	info := o.opts.Describe(ctx, settings)
	if err := info.Unknown(settings); err != nil {
		o.opts.Warn(err)
	}
	if wanted := cmp.Or(effort, o.opts.ModelOptions(spec).ReasoningEffort); info.Effort(wanted) != wanted {
		o.opts.Warn(fault.New("model_effort_changed", "%s has no effort %q, so it works at %s", settings, wanted, cmp.Or(info.Effort(wanted), "its default")).
			WithHint("its levels are: %s", cmp.Or(strings.Join(info.Efforts.Value, ", "), "none to choose from")))
	}
}

// fitted gives skills their share of a window that no user set, where that is less than the default which the profile has.
func fitted(p manifest.Profile, window int) manifest.Profile {
	usual, share := skill.Rules{}.Complete(0), skill.Rules{}.Complete(window)
	if p.Model.ContextWindow > 0 || share.InstructionChars >= usual.InstructionChars {
		return p
	}
	if p.SmallWindow = window; p.SkillUse.InstructionChars == usual.InstructionChars {
		p.SkillUse.InstructionChars = share.InstructionChars
	}
	if p.SkillUse.CatalogChars == usual.CatalogChars {
		p.SkillUse.CatalogChars = share.CatalogChars
	}
	return p
}

// offerable refuses a profile with more tools than its model's API takes.
func offerable(p manifest.Profile, most int) error {
	if most > 0 && len(p.Tools) > most {
		return model.TooManyTools("agent %q has %d tools with those of its MCP servers, and %s takes %d", p.AgentID, len(p.Tools), p.Model, most)
	}
	return nil
}
