package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/manifest"
	"github.com/remit/remit/presets"
)

// grant is an agent, resolved. Until it has been surveyed, its profile lacks the tools of its MCP servers.
type grant struct {
	library.Grant
	profile manifest.Profile
}

// grantsFor returns grants that are ready to be frozen.
func (o *Orchestrator) grantsFor(ctx context.Context, lib Library, at site, tasks []Task, runModel string, chosen ...string) (map[string]grant, error) {
	grants, err := o.resolveAll(ctx, lib, tasks, runModel, chosen...)
	if err != nil {
		return nil, err
	}
	return grants, o.surveyAll(ctx, grants, at)
}

func (r *Run) grantsFor(ctx context.Context, tasks []Task) (map[string]grant, error) {
	chosen := view(r.control, func(s *runstate.State) []string { return s.Started.SkillIDs }) // only a run of one agent has any
	return r.o.grantsFor(ctx, r.library, view(r.control, siteOf), tasks, view(r.control, func(s *runstate.State) string { return s.Opening.Model }), chosen...)
}

// surveyAll makes resolved grants ready to be frozen.
func (o *Orchestrator) surveyAll(ctx context.Context, grants map[string]grant, at site) (err error) {
	for _, agent := range slices.Sorted(maps.Keys(grants)) {
		if grants[agent], err = o.survey(ctx, grants[agent], at); err != nil {
			return err
		}
	}
	return nil
}

// resolveAll returns the grants by agent, all from one view of the library.
func (o *Orchestrator) resolveAll(ctx context.Context, lib Library, tasks []Task, runModel string, chosen ...string) (map[string]grant, error) {
	catalog, err := lib.Load(ctx)
	if err != nil {
		return nil, err
	}
	grants := map[string]grant{}
	for _, t := range tasks {
		if _, done := grants[t.Agent]; !done {
			if grants[t.Agent], err = o.resolve(catalog, t.Agent, runModel, chosen...); err != nil {
				return nil, refusal{err}
			}
		}
		if err := grants[t.Agent].activates(t.Skills); err != nil {
			return nil, refusal{err}
		}
	}
	return grants, nil
}

// activates checks a task's skills. It names no other, since the root is told of none.
func (g grant) activates(skills []string) error {
	if len(skills) > 0 && !*g.profile.SkillUse.Activation {
		return fault.New("skill_activation_off", "agent %q has activation turned off", g.Agent.ID).
			WithHint(`name no skills, or have an operator change "activation" in its "skill_use"`)
	}
	for _, name := range skills {
		if name, _ = skill.Canonical(name); !slices.Contains(g.Agent.Skills, name) {
			return fault.New("skill_not_found", "agent %q is not granted the skill %.200q, and activating grants nothing", g.Agent.ID, name).
				WithHint("check the name, leave it out, or have an operator grant it")
		}
	}
	return nil
}

// selected is activates for an operator, who may be told of the grant.
func (g grant) selected(skills []string) error {
	for _, name := range skills {
		if err := g.activates([]string{name}); fault.Code(err) == "skill_not_found" && fault.Nearest(name, g.Agent.Skills) != "" {
			return fault.From(err).WithHint("did you mean %q?", fault.Nearest(name, g.Agent.Skills))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (o *Orchestrator) resolve(catalog *library.Catalog, agentID, runModel string, chosen ...string) (grant, error) {
	resolved, err := catalog.Resolve(agentID, chosen...)
	if err != nil {
		return grant{}, err
	}
	agent := resolved.Agent
	if err := o.labelled(agent.Labels); err != nil {
		return grant{}, fmt.Errorf("agent %q: %w", agent.ID, err)
	}
	settings, err := o.workerSettings(cmp.Or(agent.Model, runModel))
	if err != nil && agent.Model != "" {
		return grant{}, fmt.Errorf("agent %q has the model %s: %w", agent.ID, agent.Model, err)
	} else if err != nil {
		return grant{}, err
	}
	return grant{resolved, workerProfile(catalog, agent, settings)}, nil
}

func workerProfile(catalog *library.Catalog, agent library.Agent, settings model.Settings) manifest.Profile {
	settings.MaxOutputTokens, settings.Temperature, settings.ReasoningEffort = agent.MaxOutputTokens, agent.Temperature, agent.ReasoningEffort
	settings.ContextWindow = cmp.Or(agent.ContextWindow, catalog.Window(settings.String()))
	withheld, tools := agent.Withheld(catalog.SkillUse()), tool.WorkerSchemas()
	if agent.ReviewsFindings {
		tools = append(tools, tool.ReviewerSchemas()...)
	}
	return manifest.Profile{
		AgentID: agent.ID, Description: agent.Description, Model: settings, Withheld: withheld,
		Tools:    slices.DeleteFunc(tools, func(t model.Tool) bool { return slices.Contains(withheld, t.Name) }),
		Prompt:   strings.TrimSpace(strings.TrimSpace(presets.WorkerPrompt())+"\n\n"+agent.Prompt) + integrationsPrompt(catalog, agent),
		SkillUse: agent.SkillUse.Over(catalog.SkillUse()).Complete(settings.ContextWindow), Integrations: agent.Integrations,
	}
}

// settings parses a model's name, and checks that it could be called.
func (o *Orchestrator) settings(spec string) (model.Settings, error) {
	if spec == "" {
		return model.Settings{}, fault.New("model_missing", "no model is set").
			WithOption(`pass {}, set REMIT_MODEL, or put "model:" in config.yaml; the demo needs none`, "model", "PROVIDER/NAME")
	}
	settings, err := model.Parse(spec)
	if err == nil {
		_, err = o.opts.Models(settings)
	}
	return settings, err
}

// workerSettings is settings for a delegation. In a cluster its worker has the key, not this process.
func (o *Orchestrator) workerSettings(spec string) (model.Settings, error) {
	if o.opts.Log.Cluster != nil && spec != "" {
		return model.Parse(spec)
	}
	return o.settings(spec)
}
