package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
)

// Preview is what a new run would be, as the library now stands.
type Preview struct {
	Objective string        `json:"objective"`
	Workspace string        `json:"workspace"`
	Sandbox   string        `json:"sandbox"`
	Model     string        `json:"model,omitempty"`
	Rules     event.Rules   `json:"rules"`
	Steps     []PlannedStep `json:"steps,omitempty"`
	// Agents are those of the steps or, with a root, all that it could choose.
	Agents []PlannedAgent `json:"agents"`
	// Secrets say who would get each that is supplied or named.
	Secrets []format.Fact `json:"secrets,omitempty"`
	// Warnings are what would keep the run from starting here, or from doing what its engagement means.
	Warnings []*fault.Error `json:"warnings,omitempty"`
}

// Warn adds a warning about a key of the engagement, with its line if there is one.
func (p *Preview) Warn(e *engagement.Engagement, key string, warning error) {
	f := fault.From(warning)
	if e != nil && e.Lines[key] > 0 {
		f.Message = fmt.Sprintf("%s:%d: %s", e.File, e.Lines[key], f.Message)
	}
	if !slices.ContainsFunc(p.Warnings, func(has *fault.Error) bool { return has.Message == f.Message }) {
		p.Warnings = append(p.Warnings, f)
	}
}

// PlannedStep is a step, with the delegation that it would be.
type PlannedStep struct {
	event.Step
	Delegation string `json:"delegation"`
	Agent      string `json:"agentId"`
	Task       string `json:"task"`
}

// PlannedAgent is an agent with its grant.
type PlannedAgent struct {
	ID     string         `json:"id"`
	Model  string         `json:"model,omitempty"`
	Skills []PlannedSkill `json:"skills"`
}

// PlannedSkill is the revision that would be frozen.
type PlannedSkill struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
}

// anyModel lets a preview go on where no model is set.
const anyModel = "script/none"

// Preview checks a run as Start would, but needs neither a model nor its key, and writes nothing.
func (o *Orchestrator) Preview(ctx context.Context, spec Spec) (*Preview, error) {
	if err := o.admit(spec); err != nil {
		return nil, err
	}
	catalog, err := o.opts.Library(spec.Workspace.Path).Load(ctx)
	if err != nil {
		return nil, err
	}
	p := &Preview{Objective: spec.Objective, Workspace: spec.Workspace.Path, Sandbox: spec.Sandbox, Model: spec.Model, Rules: spec.Rules, Agents: []PlannedAgent{}}
	for _, warning := range idleApprovals(catalog, spec.Rules) {
		p.Warn(spec.Engagement, "approvals", warning)
	}
	if _, err := o.settings(spec.Model); err != nil && spec.Agent == "" && (spec.Engagement == nil || len(spec.Engagement.Steps) == 0) {
		p.Warn(spec.Engagement, "model", err)
	}
	if err := o.hasLogins(spec.Rules); err != nil {
		p.Warn(nil, "", err)
	}
	takers := secretTakers{}
	keyless := *o
	keyless.opts.Models = func(model.Settings) (model.Client, error) { return nil, nil }
	spec.Model = cmp.Or(spec.Model, anyModel)
	chosen := map[string]bool{}
	if spec.Engagement != nil {
		steps, _, err := keyless.planSteps(catalog, spec)
		if err != nil {
			return nil, err
		}
		for _, d := range steps {
			chosen[d.AgentID], p.Steps = true, append(p.Steps, PlannedStep{*d.Step, d.DelegationID, d.AgentID, d.Task})
		}
	}
	agents := catalog.Agents()
	_, ids, _ := catalog.Choose(spec.Skills) // onlyAgent reports the error
	if spec.Agent != "" {
		if _, err := keyless.onlyAgent(catalog, spec); err != nil {
			return nil, err
		}
		agents, chosen[spec.Agent] = []library.Agent{{ID: spec.Agent}}, true
	}
	for _, a := range agents {
		if len(chosen) > 0 && !chosen[a.ID] {
			continue
		}
		g, err := keyless.resolve(catalog, a.ID, spec.Model, ids...)
		if err != nil && len(chosen) > 0 {
			return nil, err
		} else if err != nil {
			p.Warn(nil, "", err)
			continue
		}
		planned := PlannedAgent{ID: a.ID, Model: cmp.Or(g.Agent.Model, p.Model), Skills: []PlannedSkill{}}
		if err := o.priced(ctx, spec.Rules.Budget, g.profile.Model); err != nil && planned.Model != "" {
			return nil, err
		}
		if _, err := o.workerSettings(planned.Model); err != nil && g.Agent.Model == "" {
			p.Warn(spec.Engagement, "model", err)
		} else if err != nil {
			p.Warn(nil, "", err)
		}
		for _, s := range g.Skills {
			planned.Skills = append(planned.Skills, PlannedSkill{s.Name, s.Revision})
		}
		p.Agents = append(p.Agents, planned)
		if len(o.opts.Secrets.Names()) > 0 {
			takers.add(g)
		}
	}
	p.Secrets = takers.facts(spec.Rules, o.opts.Secrets.Names())
	for _, name := range o.opts.Secrets.Names() {
		if len(takers[name]) == 0 {
			p.Warn(nil, "", fault.New("secret_unused", "nobody would get the secret %s, which would only be masked", name).WithHint(`for a login, name it under "secrets" in the engagement`))
		}
	}
	return p, nil
}
