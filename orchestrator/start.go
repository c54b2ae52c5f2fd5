package orchestrator

import (
	"cmp"
	"context"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/manifest"
)

// Spec describes a new run.
type Spec struct {
	Objective string
	Agent     string   // if set, its one delegation is the run, and no model plays the root
	Skills    []string // to activate for that delegation, by name or by id
	Model     string   // PROVIDER/NAME; an agent that names its own needs none
	Effort    string   // of each agent that sets none
	Workspace event.Workspace
	Sandbox   string
	// Client names another program that plays the root, and Tasks are its first.
	Client string
	Tasks  []Task
	Actor  string
	// ID, if set, is the run's id, and Request the digest of what it was derived from.
	ID, Request string
	Rules       event.Rules
	Heading     event.Heading
	Base        *event.Base
	// Fork, if set, is the delegation that the run starts from. It decides the Objective, the Agent and the Skills.
	Fork *Forking
	// Carried are the findings that a retest is to check.
	Carried *event.FindingsCarried
	// Engagement, if set, is the file that the Spec was made from. Its steps take the root's place.
	Engagement *engagement.Engagement
}

// Start records a new run, which Drive then carries out. It writes nothing if
// the run cannot begin.
func (o *Orchestrator) Start(ctx context.Context, spec Spec) (*Run, error) {
	from, err := o.parent(ctx, &spec)
	if err == nil {
		err = o.admit(spec)
	}
	if err != nil {
		return nil, err
	}
	lib, hold := o.opts.Library(spec.Workspace.Path), o.opts.Log.Hold()
	defer hold.Release()
	spec.ID = cmp.Or(spec.ID, o.opts.NewID())
	defer runtime.KeepAlive(o.keepTyped(spec.ID, spec.Objective))
	o.opts.Log.Vault(spec.ID).ConcealAs(spec.Workspace.Path, event.PathText) // before any text that has it
	events, grants, err := o.opening(ctx, lib, hold, spec, from)
	if err != nil {
		return nil, err
	}
	o.warnOfModel(ctx, spec.Model, spec.Effort)
	r, err := o.lease(ctx, spec.ID)
	if err != nil {
		return nil, err
	}
	r.library = lib
	for session, g := range grants {
		r.grants.Store(session, g)
	}
	if err := r.begin(ctx, events); err != nil {
		r.release(r.claim.Inherited)
		return nil, err
	}
	if from != nil { // now, so that the parent may be removed at once
		_ = r.inherit(ctx, view(r.control, func(s *runstate.State) runstate.Delegation { return s.Delegations[0] })) // its spawn tries again
	}
	return r, nil
}

// admit refuses what is wrong with a Spec whatever the library holds.
func (o *Orchestrator) admit(spec Spec) error {
	switch rules := string(event.Marshal(spec.Rules)); {
	case strings.TrimSpace(spec.Objective) == "":
		return fault.New("objective_missing", "the objective is empty").WithHint(`say what the run should do, as in: remit run "Review the session handling"`)
	case len(spec.Skills) > 0 && spec.Agent == "":
		return fault.New("usage", "a skill is activated for one agent, and the root has none").WithOption("name the agent too, with {}", "agent")
	case spec.hasRules() && o.opts.Secrets.Mask(rules) != rules:
		return fault.New("secret_invalid", "the engagement's rules hold the value of a secret, and could not be enforced with it masked").
			WithHint("the rules are part of the record, so do not pass that value as a secret")
	}
	return o.shareable(spec.Rules)
}

func (s Spec) hasRules() bool { return !reflect.ValueOf(s.Rules).IsZero() }

func (s Spec) rules() []event.Data {
	if !s.hasRules() {
		return nil
	}
	return []event.Data{s.Rules}
}

// opening returns a run's first commit, and by session the grants of what it reserves.
// Its work is given out by those steps, by a client, as the task of one agent, or by a root model.
func (o *Orchestrator) opening(ctx context.Context, lib Library, store manifest.Store, spec Spec, from *parent) ([]event.Data, map[string]grant, error) {
	catalog, err := lib.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	names, chosen, err := catalog.Choose(spec.Skills)
	if err != nil {
		return nil, nil, err
	}
	if err := o.hasLogins(spec.Rules); err != nil {
		return nil, nil, err
	}
	for _, warning := range idleApprovals(catalog, spec.Rules) {
		o.opts.Warn(warning)
	}
	started := event.RunStarted{
		Objective: spec.Objective, Agent: spec.Agent, Skills: names, SkillIDs: chosen, Model: spec.Model, ReasoningEffort: spec.Effort,
		Workspace: spec.Workspace, Sandbox: spec.Sandbox, Heading: spec.Heading, Base: spec.Base,
		Signer: o.opts.Key.Fingerprint(), Release: o.opts.Release, Server: o.opts.Server,
		Client: spec.Client, Author: event.Author{Actor: spec.Actor}, Request: spec.Request, Secrets: o.opts.Secrets.Names(), User: o.opts.User,
	}
	at := site{spec.Workspace.Path, spec.Rules}
	var reserved []event.Data
	var byAgent map[string]grant
	switch {
	case from != nil:
		started.Fork = &from.Fork
		forked, err := o.forkOpening(ctx, catalog, store, &spec, from)
		if err != nil {
			return nil, nil, err
		}
		return slices.Concat([]event.Data{started}, spec.rules(), o.prices(), forked), nil, nil
	case spec.Engagement != nil && len(spec.Engagement.Steps) > 0:
		var steps []event.DelegationReserved
		if steps, byAgent, err = o.planSteps(catalog, spec); err == nil {
			err = o.surveyAll(ctx, byAgent, at)
		}
		for _, d := range steps {
			reserved = append(reserved, d)
		}
		started.Steps = len(steps)
	case spec.Client != "":
		s := &runstate.State{Started: started}
		if reserved, _, err = o.furtherTasks(s, Resumption{Tasks: spec.Tasks, Actor: spec.Actor}); err == nil {
			byAgent, err = o.grantsFor(ctx, lib, at, spec.Tasks, spec.Model)
		}
	case spec.Agent != "":
		var g grant
		if g, err = o.onlyAgent(catalog, spec); err == nil {
			byAgent = map[string]grant{spec.Agent: g}
		}
	default:
		started.RootSession = o.opts.NewID()
		started.RootProfile, err = o.freezeRoot(ctx, store, catalog, spec)
	}
	for _, g := range byAgent {
		err = cmp.Or(err, o.priced(ctx, spec.Rules.Budget, g.profile.Model))
	}
	bySession := map[string]grant{}
	for _, data := range reserved {
		d := data.(event.DelegationReserved)
		bySession[d.SessionID] = byAgent[d.AgentID]
	}
	events := append([]event.Data{started}, spec.rules()...)
	if spec.Carried != nil {
		events = append(events, *spec.Carried)
	}
	return slices.Concat(events, o.prices(), reserved), bySession, err
}

// onlyAgent checks the agent of a run that has no root.
func (o *Orchestrator) onlyAgent(catalog *library.Catalog, spec Spec) (grant, error) {
	names, chosen, err := catalog.Choose(spec.Skills)
	if err != nil {
		return grant{}, err
	}
	g, err := o.resolve(catalog, spec.Agent, spec.Model, chosen...)
	if err != nil {
		return g, err
	}
	return g, cmp.Or(g.selected(names), o.equipped(g))
}

// begin expects an empty session, so an id is never used twice.
func (r *Run) begin(ctx context.Context, events []event.Data) error {
	refused, err := r.control.decide(ctx, func(s *runstate.State) ([]event.Data, error) {
		if s.Opened > 0 {
			return nil, eventlog.ErrConflict
		}
		return events, nil
	})
	r.opened()
	return cmp.Or(err, refused)
}

// Started returns the first event of a run, or nil if it has none.
func (o *Orchestrator) Started(ctx context.Context, run string) (*event.RunStarted, error) {
	c := newControl(o.opts.Log, run)
	if err := c.read(ctx); err != nil || c.state.Opened == 0 {
		return nil, err
	}
	return &c.state.Started, nil
}
