package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/session"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/tool"
	"github.com/remit/remit/manifest"
	"github.com/remit/remit/presets"
)

// Task is one thing for one agent to do.
type Task struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
	// Skills are activated before the agent's first request. They must be in its grant.
	Skills []string `json:"skills,omitempty"`
}

// grant is an agent, resolved and ready to be frozen.
type grant struct {
	library.Grant
	profile manifest.Profile
}

// refusal is a fault in what was asked for. Any other error is the host's
// trouble: it interrupts the run, which goes on when the trouble has gone.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func asRefusal(err error) *event.Failure {
	if _, ok := errors.AsType[refusal](err); ok {
		return session.Failure(err)
	}
	return nil
}

const maxBatch = 1000

func checkBatch(tasks []Task) error {
	if len(tasks) == 0 || len(tasks) > maxBatch {
		return tool.Invalid(`"tasks" must hold 1 to %d tasks, not %d`, maxBatch, len(tasks)).
			WithHint(`send {"tasks":[{"agent":"...","task":"..."}]}`)
	}
	for i, t := range tasks {
		if t.Agent == "" || strings.TrimSpace(t.Task) == "" {
			return tool.Invalid(`task %d needs both "agent" and "task"; no task was started`, i+1)
		}
	}
	return nil
}

// dispatch reserves a batch, which the crew then takes up, and returns its ids.
// call identifies the batch, so that dispatching it again after a crash repeats nothing.
func (r *Run) dispatch(ctx context.Context, call uint64, tasks []Task, background bool) ([]string, error) {
	ofBatch := func(d delegation) bool { return d.Call == call }
	if tasks = tasks[min(len(tasks), len(r.control.where(ofBatch))):]; len(tasks) > 0 {
		if err := view(r.control, func(l *ledger) error { return l.roomFor(len(tasks)) }); err != nil {
			return nil, refusal{err}
		}
		grants, err := r.resolveAll(ctx, tasks) // refuses the whole batch before anything is written
		if err != nil {
			return nil, err
		}
		err = r.control.update(ctx, func(l *ledger, add func(event.Data) event.Event) {
			for _, d := range r.o.reservations(l, tasks, event.Author{Call: call}) {
				d.Background = background
				r.grants.Store(d.SessionID, grants[d.AgentID])
				add(d)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return idsOf(r.control.where(ofBatch)), nil
}

func idsOf(delegations []delegation) []string {
	ids := make([]string, len(delegations))
	for i, d := range delegations {
		ids[i] = d.DelegationID
	}
	return ids
}

// resolveAll returns grants that are ready to be frozen.
func (r *Run) resolveAll(ctx context.Context, tasks []Task) (map[string]grant, error) {
	grants, err := r.o.resolveAll(ctx, r.library, tasks, view(r.control, func(l *ledger) string { return l.model }))
	for _, agent := range slices.Sorted(maps.Keys(grants)) {
		if grants[agent], err = r.o.survey(ctx, grants[agent]); err != nil {
			return nil, err
		}
	}
	return grants, err
}

// resolveAll returns the grants by agent, all from one view of the library.
func (o *Orchestrator) resolveAll(ctx context.Context, lib Library, tasks []Task, runModel string) (map[string]grant, error) {
	catalog, err := lib.Load(ctx)
	if err != nil {
		return nil, err
	}
	grants := map[string]grant{}
	for _, t := range tasks {
		if _, done := grants[t.Agent]; !done {
			if grants[t.Agent], err = o.resolve(catalog, t.Agent, runModel); err != nil {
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

func (o *Orchestrator) resolve(catalog *library.Catalog, agentID, runModel string) (grant, error) {
	resolved, err := catalog.Resolve(agentID)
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
	return manifest.Profile{
		AgentID: agent.ID, Description: agent.Description, Model: settings, Tools: tool.WorkerSchemas(),
		Prompt:   strings.TrimSpace(strings.TrimSpace(presets.WorkerPrompt())+"\n\n"+agent.Prompt) + integrationsPrompt(catalog, agent),
		SkillUse: agent.SkillUse.Over(catalog.SkillUse()).Complete(settings.ContextWindow), Integrations: agent.Integrations,
	}
}

// reservations name each task's delegation and its session.
func (o *Orchestrator) reservations(l *ledger, tasks []Task, author event.Author) []event.DelegationReserved {
	all := make([]event.DelegationReserved, len(tasks))
	for i, t := range tasks {
		all[i] = event.DelegationReserved{
			DelegationID: event.DelegationID(len(l.delegations) + i + 1), AgentID: t.Agent, SessionID: o.opts.NewID(), Task: t.Task,
			Skills: t.Skills, Author: author,
		}
	}
	return all
}
