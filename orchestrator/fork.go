package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/finding"
	"github.com/remit/remit/internal/run/runstate"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// Forking asks for a run that starts from a delegation of another.
type Forking struct {
	Run, Delegation string
	// At is the request before which it starts, from 1. Seq names that request by the event of its outcome instead.
	At  int
	Seq uint64
	// Today takes the agent from the library as it is now. Model, if set, takes the place of its own.
	Today          bool
	Model, Message string
}

// parent is what a fork takes from one.
type parent struct {
	event.Fork
	ask      Forking
	of       runstate.Delegation
	foreign  bool
	format1  bool // which did not store /output after each call
	snapshot *manifest.Snapshot
	model    string         // of that request
	loaded   map[string]int // the skills in the conversation, and the request after which each came
	carried  event.FindingsCarried
	listed   []event.Event // those that have the private values of what is taken
}

// parent reads the run that spec forks, if any, and completes spec.
func (o *Orchestrator) parent(ctx context.Context, spec *Spec) (*parent, error) {
	if spec.Fork == nil {
		return nil, nil
	}
	log, ask := o.opts.Log, *spec.Fork
	c := newControl(log, ask.Run)
	if err := cmp.Or(log.Partial(ask.Run), c.read(ctx)); err != nil {
		return nil, err
	} else if log.Withheld(ask.Run) {
		return nil, incomplete(ask.Run)
	}
	d, err := c.state.LookUp(ask.Delegation)
	if err != nil {
		return nil, err
	} else if d.Frozen.Manifest == "" || d.Frozen.Legacy != nil {
		return nil, fault.New("snapshot_not_found", "%s cannot be forked: it was never frozen, or is another program's session", d.DelegationID)
	}
	p := &parent{ask: ask, of: *d, foreign: !o.owns(c.state.Signer), format1: c.state.Started.Workspace.Files == "", loaded: map[string]int{}}
	p.Fork = event.Fork{Run: ask.Run, Head: c.session.Head(), Delegation: d.DelegationID, Session: d.SessionID, Library: "frozen", Message: ask.Message}
	if ask.Today {
		p.Library = "today"
	}
	if p.snapshot, err = manifest.Read(d.Frozen.Snapshot, log.Fetch(ctx)); err != nil {
		return nil, err
	}
	if err := o.readUpTo(ctx, p); err != nil {
		return nil, err
	}
	spec.Objective, spec.Agent, spec.Engagement = d.Task, d.AgentID, nil
	if spec.Effort = cmp.Or(spec.Effort, c.state.Effort); ask.Model == "" && !p.foreign {
		spec.Model = log.Revealer(ctx, ask.Run, event.LocalPath)(cmp.Or(p.model, p.snapshot.Profile.Model.String()))
	}
	if was := c.state.Opening.Workspace.Tree; was != "" && was != spec.Workspace.Tree {
		o.opts.Warn(fault.New("workspace_changed", "the workspace has changed since run %.8s worked in it, and the fork sees it as it is now", ask.Run))
	}
	return p, nil
}

var errReached = errors.New("the fork starts here")

// readUpTo folds the parent as far as the request at which the fork starts.
func (o *Orchestrator) readUpTo(ctx context.Context, p *parent) error {
	var book finding.Book
	var output event.OutputSaved
	run, want := p.Run, max(p.ask.At, 1)
	requests, names, reported := 0, map[string]string{}, map[string]bool{}
	p.Deliveries = map[string]string{}
	err := o.opts.Log.ReadRun(ctx, run, func(e event.Event) error {
		own := e.Session == p.Session
		if !own && e.Session != run && !finding.Concerns(e.Type) {
			return nil
		}
		data, err := eventlog.Decode(e, o.opts.Log.Fetch(ctx))
		if _, _, asked := event.Spent(data); own && asked {
			if requests++; e.Seq == p.ask.Seq || p.ask.Seq == 0 && requests == want {
				return errReached
			}
		}
		if changed, _ := book.Apply(e, data, names[e.Session]); own && e.Type == (event.FindingReported{}).Type() && len(changed) > 0 {
			reported[changed[0]] = true
		}
		if len(e.Private) > 0 && (own || e.Session == run) {
			p.listed = append(p.listed, e)
		}
		if own {
			p.Inherited = e.Head()
		}
		switch d := data.(type) {
		case event.DelegationReserved:
			names[d.SessionID] = d.DelegationID
		case event.DelegationCompleted:
			p.Deliveries[d.DelegationID] = d.Output
		case event.AgentCreated:
			p.Notice, p.model = cmp.Or(p.Notice, d.Notice), d.Model
		case event.SkillLoaded:
			p.loaded[d.Name] = cmp.Or(p.loaded[d.Name], max(requests, 1))
		case event.OutputSaved:
			output = d
		case event.TurnEnded:
			output = event.OutputSaved{Bundle: d.Output.Bundle, Skipped: d.Output.Skipped}
		case event.ToolCall:
			output.Partial = output.Partial || p.format1 && (d.Name == tool.Exec || d.Name == tool.WriteFile || d.Name == tool.StrReplace)
		}
		return err
	})
	switch p.At = max(requests, 1); {
	case err == nil && (want > 1 || p.ask.Seq > 0):
		return fault.New("step_not_found", "%s made %d requests", p.Delegation, requests).WithOption("give one of them with {}", "at")
	case err != nil && !errors.Is(err, errReached):
		return err
	case p.At == 1:
		p.Inherited, p.loaded = event.Head{}, nil
	case output.Partial || len(output.Skipped) > 0:
		o.opts.Warn(fault.New("output_incomplete", "the log does not have all that /output held before request %d, so the fork starts without some of its files", requests))
	}
	delete(p.Deliveries, p.Delegation)
	maps.DeleteFunc(p.Deliveries, func(_, digest string) bool { return digest == "" })
	p.carried = event.FindingsCarried{From: run, Tree: book.EarlierTree, Last: book.Last, Known: book.Retests == ""}
	for _, f := range book.List() {
		if !reported[f.ID] { // which the fork has in its own session
			p.carried.Findings = append(p.carried.Findings, f.Carried(run))
		}
	}
	return nil
}

// forkOpening freezes the fork's one delegation, and returns the events that reserve it.
func (o *Orchestrator) forkOpening(ctx context.Context, catalog *library.Catalog, store manifest.Store, spec *Spec, p *parent) ([]event.Data, error) {
	fetch := o.opts.Log.Fetch(ctx)
	g, err := o.forkedGrant(ctx, catalog, *spec, p)
	if err == nil {
		err = cmp.Or(o.opts.Log.Vault(spec.ID).Inherit(p.listed, fetch), o.priced(ctx, spec.Rules.Budget, g.profile.Model))
	}
	if err != nil {
		return nil, err
	}
	for id, digest := range p.Deliveries { // each as one object, since the changes that led to it stay behind
		files, err := bundle.Load(digest, fetch)
		if err == nil {
			p.Deliveries[id], err = store.PutObject(ctx, files.Encode())
		}
		if err != nil {
			return nil, err
		}
	}
	reserved := o.reservations(&runstate.State{}, []Task{{Agent: p.of.AgentID, Task: p.of.Task, Skills: p.of.Skills}}, event.Author{Actor: spec.Actor})[0]
	snapshot, err := manifest.Freeze(ctx, store, reserved.DelegationID, o.concealed(spec.ID, underRules(g.profile, spec.Rules)), g.Skills)
	events := []event.Data{reserved, event.DelegationFrozen{DelegationID: reserved.DelegationID, Snapshot: snapshot, Skills: len(g.Skills), Notes: g.Notes, Labels: g.Agent.Labels}}
	if reviews := slices.ContainsFunc(g.profile.Tools, func(t model.Tool) bool { return t.Name == tool.Findings }); reviews && len(p.carried.Findings) > 0 {
		events = append(events, p.carried)
	}
	return events, err
}

func (o *Orchestrator) forkedGrant(ctx context.Context, catalog *library.Catalog, spec Spec, p *parent) (g grant, err error) {
	was := p.snapshot
	settings, err := o.workerSettings(spec.Model)
	if err != nil {
		return g, err
	}
	if p.ask.Today {
		if g, err = o.resolve(catalog, spec.Agent, spec.Model); err != nil {
			return g, err
		}
	} else {
		g.profile, g.Agent.Labels = was.Profile, p.of.Frozen.Labels
		g.profile.Prompt = withoutRules(g.profile.Prompt)
		g.profile.Tools = slices.DeleteFunc(g.profile.Tools, func(t model.Tool) bool { return t.Name == tool.WebFetch || t.Name == tool.Requests })
		for _, e := range was.Manifest.Skills {
			g.Skills = append(g.Skills, skill.Granted{
				Name: e.Name, Description: e.Description, Revision: e.Revision, ExplicitOnly: e.ExplicitOnly, Read: func() (bundle.Bundle, error) { return was.Bundle(e) },
			})
		}
	}
	if m := &g.profile.Model; !p.ask.Today || p.ask.Model != "" {
		if m.Provider != settings.Provider || m.Name != settings.Name && m.Provider != "script" { // the window was another model's
			m.ContextWindow = catalog.Window(settings.String())
		}
		m.Provider, m.Name = settings.Provider, settings.Name
	}
	if !p.ask.Today {
		if p.foreign && len(was.Profile.Servers)+len(was.Profile.Integrations) > 0 {
			return g, foreign(p.Run).WithOption("its agent names MCP servers or integrations, so take this home's own with {}", "library", "today")
		}
		return g, nil
	}
	for _, e := range was.Manifest.Skills {
		if at := p.loaded[e.Name]; at > 0 && !slices.ContainsFunc(g.Skills, func(s skill.Granted) bool { return s.Revision == e.Revision }) {
			return g, fault.New("skill_changed", "the conversation before request %d has the skill %q as it was, and today's is another", p.At, e.Name).
				WithOption("start before it was loaded, with {}", "at", strconv.Itoa(at))
		}
	}
	return o.survey(ctx, g, site{spec.Workspace.Path, spec.Rules})
}
