// Package orchestrator owns runs: it starts them, dispatches their delegations,
// plays the root, and brings them to rest.
//
// It keeps nothing that is not in the log. Starting a run and resuming one are
// the same work on a different history, so a crash at any step is finished or
// failed by the next process. It meets the workers only in the log.
package orchestrator

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/signer"
	"github.com/remit/remit/manifest"
)

// Options are what an Orchestrator works with.
type Options struct {
	Log *eventlog.Log
	// Library returns the library as a run in that workspace sees it.
	Library func(workspace string) Library
	Index   Index
	// Models fails for settings that cannot work, such as those with no key.
	Models  func(model.Settings) (model.Client, error)
	Key     signer.Key
	NewID   func() string // a UUID
	Release string
	// Server is this one's name, in a cluster. Trusts reports whether a fingerprint is that of another of its servers.
	Server string
	Trusts func(fingerprint string) bool
	Prices map[string]event.Price
	// Secrets are those of the caller, for whom this Orchestrator acts.
	Secrets secret.Set
	// User is the one whose library that is.
	User string
	// Warn is told of what an operator should know but that stops nothing.
	Warn func(error)
}

// Library gives the skills and agents as they are now.
type Library interface {
	Load(context.Context) (*library.Catalog, error)
}

// Index is the projection of the log.
type Index interface {
	// Sync returns once run.json shows all that the log holds.
	Sync(ctx context.Context, run string) error
}

// Orchestrator starts and resumes runs.
type Orchestrator struct{ opts Options }

// New returns an Orchestrator.
func New(opts Options) *Orchestrator { return &Orchestrator{opts} }

// Spec describes a new run.
type Spec struct {
	Objective string
	Agent     string   // if set, its one delegation is the run, and no model plays the root
	Skills    []string // to activate for that delegation
	Model     string   // PROVIDER/NAME; an agent that names its own needs none
	Workspace event.Workspace
	Sandbox   string
	// Client names another program that plays the root, and Tasks are its first.
	Client string
	Tasks  []Task
	Actor  string
	// ID, if set, is the run's id, and Request the digest of what it was derived from.
	ID, Request string
	Rules       event.Rules
	// Engagement, if set, is the file that the Spec was made from. Its steps take the root's place.
	Engagement *engagement.Engagement
}

// Start records a new run, which Drive then carries out. It writes nothing if
// the run cannot begin.
func (o *Orchestrator) Start(ctx context.Context, spec Spec) (*Run, error) {
	if strings.TrimSpace(spec.Objective) == "" {
		return nil, fault.New("objective_missing", "the objective is empty").WithHint(`say what the run should do, as in: remit run "Review the session handling"`)
	}
	if len(spec.Skills) > 0 && spec.Agent == "" {
		return nil, fault.New("usage", "a skill is activated for one agent, and the root has none").WithHint("name the agent too, with --agent")
	}
	if rules := string(event.Marshal(spec.Rules)); !reflect.ValueOf(spec.Rules).IsZero() && o.opts.Secrets.Mask(rules) != rules {
		return nil, fault.New("secret_invalid", "the engagement's rules hold the value of a secret, and could not be enforced with it masked").
			WithHint("the rules are part of the record, so do not pass that value as a secret")
	}
	if err := o.shareable(spec.Rules); err != nil {
		return nil, err
	}
	lib := o.opts.Library(spec.Workspace.Path)
	catalog, err := lib.Load(ctx)
	if err != nil {
		return nil, err
	}
	started := event.RunStarted{
		Objective: spec.Objective, Agent: spec.Agent, Skills: spec.Skills, Model: spec.Model, Workspace: spec.Workspace, Sandbox: spec.Sandbox,
		Signer: o.opts.Key.Fingerprint(), Release: o.opts.Release, Server: o.opts.Server,
		Client: spec.Client, Author: event.Author{Actor: spec.Actor}, Request: spec.Request, Secrets: o.opts.Secrets.Names(), User: o.opts.User,
	}
	hold := o.opts.Log.Hold()
	defer hold.Release()
	var first []event.Data
	var steps []event.DelegationReserved
	var grants map[string]grant
	switch {
	case spec.Engagement != nil && len(spec.Engagement.Steps) > 0:
		steps, grants, err = o.planSteps(catalog, spec)
		started.Steps = len(steps)
	case spec.Client != "":
		l := &ledger{started: started, workspace: spec.Workspace, model: spec.Model}
		first, _, err = o.furtherTasks(ctx, l, Resumption{Tasks: spec.Tasks, Actor: spec.Actor})
	case spec.Agent != "":
		var g grant
		if g, err = o.resolve(catalog, spec.Agent, spec.Model); err == nil {
			err, grants = cmp.Or(g.activates(spec.Skills), o.equipped(g)), map[string]grant{spec.Agent: g}
		}
	default:
		started.RootSession = o.opts.NewID()
		started.RootProfile, err = o.freezeRoot(ctx, hold, catalog, spec)
	}
	for _, g := range grants {
		err = cmp.Or(err, o.priced(spec.Rules.Budget, g.profile.Model.String()))
	}
	if err != nil {
		return nil, err
	}
	r, err := o.lease(ctx, cmp.Or(spec.ID, o.opts.NewID()))
	if err != nil {
		return nil, err
	}
	r.library = lib
	opening := []event.Data{started}
	if !reflect.ValueOf(spec.Rules).IsZero() {
		opening = append(opening, spec.Rules)
	}
	for _, d := range steps {
		r.grants.Store(d.SessionID, grants[d.AgentID])
		first = append(first, d)
	}
	if err := r.begin(ctx, slices.Concat(opening, o.prices(), first)); err != nil {
		r.release(r.claim.Inherited)
		return nil, err
	}
	return r, nil
}

// begin expects an empty session, so an id is never used twice.
func (r *Run) begin(ctx context.Context, events []event.Data) error {
	refused, err := r.control.decide(ctx, func(l *ledger) ([]event.Data, error) {
		if l.opened > 0 {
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
	if err := c.read(ctx); err != nil || c.ledger.opened == 0 {
		return nil, err
	}
	return &c.ledger.started, nil
}

func (o *Orchestrator) freezeRoot(ctx context.Context, store manifest.Store, catalog *library.Catalog, spec Spec) (string, error) {
	settings, err := o.settings(spec.Model)
	if err == nil {
		err = o.priced(spec.Rules.Budget, settings.String())
	}
	if err != nil {
		return "", err
	}
	for _, broken := range catalog.BrokenAgents() {
		o.opts.Warn(broken)
	}
	settings.ContextWindow = catalog.Window(settings.String())
	return manifest.FreezeProfile(ctx, store, rootProfile(catalog.Agents(), settings, spec.Rules))
}

// settings parses a model's name, and checks that it could be called.
func (o *Orchestrator) settings(spec string) (model.Settings, error) {
	if spec == "" {
		return model.Settings{}, fault.New("model_missing", "no model is set").
			WithHint(`pass --model PROVIDER/NAME, set REMIT_MODEL, or put "model:" in config.yaml; "remit demo" needs none`)
	}
	settings, err := model.Parse(spec)
	if err == nil {
		_, err = o.opts.Models(settings)
	}
	return settings, err
}

// workerSettings is settings for a delegation. In a cluster its worker has the key, not this process.
func (o *Orchestrator) workerSettings(spec string) (model.Settings, error) {
	if o.opts.Log.Clustered() && spec != "" {
		return model.Parse(spec)
	}
	return o.settings(spec)
}

// owns reports whether a run with that signer is this home's, or its cluster's.
func (o *Orchestrator) owns(signer string) bool {
	return signer == o.opts.Key.Fingerprint() || (o.opts.Trusts != nil && o.opts.Trusts(signer))
}

func (o *Orchestrator) lease(ctx context.Context, id string) (*Run, error) {
	claim, err := o.opts.Log.Claim(ctx, id)
	if err != nil {
		return nil, err
	}
	r := &Run{o: o, id: id, queue: o.opts.NewID(), claim: claim, release: claim.End, control: newControl(o.opts.Log, id)}
	if r.control.tenure = claim.Tenure; o.opts.Secrets.Masks() {
		lift := o.opts.Log.Mask(id, o.opts.Secrets.Mask)
		r.release = func(pass bool) { lift(); claim.End(pass) }
	}
	return r, nil
}
