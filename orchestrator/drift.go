package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/manifest"
)

// Drift is how today's library differs from a delegation's snapshot.
type Drift struct {
	Run        string `json:"run"`
	Delegation string `json:"delegation"`
	Agent      string `json:"agentId"`
	Drifted    bool   `json:"drifted"`
	// AgentGone says why the library no longer has the agent.
	AgentGone string `json:"agentGone,omitempty"`
	// Profile holds a diff of the prompt, of the model's settings and of the rules for skills, where they differ.
	Profile []manifest.FileDrift `json:"profile,omitempty"`
	Skills  []SkillDrift         `json:"skills"`
}

// SkillDrift compares one skill.
type SkillDrift struct {
	Name   string          `json:"name"`
	Change manifest.Change `json:"change"`
	// Ungranted is set if the agent no longer has the skill, whatever became of its files.
	Ungranted bool                 `json:"ungranted,omitempty"`
	Frozen    string               `json:"frozenRevision,omitempty"`
	Current   string               `json:"currentRevision,omitempty"`
	Reason    string               `json:"reason,omitempty"` // why it cannot be used today
	Files     []manifest.FileDrift `json:"files,omitempty"`
}

// Drift compares a delegation's snapshot with what would be frozen for it today.
func (o *Orchestrator) Drift(ctx context.Context, run, delegationID string) (*Drift, error) {
	c := newControl(o.opts.Log, run)
	if err := c.read(ctx); err != nil {
		return nil, err
	}
	d, err := c.state.LookUp(delegationID)
	if err != nil {
		return nil, err
	}
	if d.Frozen.Manifest == "" {
		return nil, fault.New("snapshot_not_found", "%s has no snapshot: it was never frozen, or is another program's session", d.DelegationID)
	}
	snapshot, err := manifest.Read(d.Frozen.Snapshot, o.opts.Log.Fetch(ctx))
	if err != nil {
		return nil, err
	}
	catalog, err := o.opts.Library(c.state.Opening.Workspace.Path).Load(ctx)
	if err != nil {
		return nil, err
	}

	out := &Drift{Run: run, Delegation: d.DelegationID, Agent: d.AgentID, Skills: []SkillDrift{}}
	var granted []string
	agent, gone := catalog.Agent(d.AgentID)
	if gone == nil {
		snapshot.Profile.Model.Name = o.opts.Log.RevealPaths(snapshot.Profile.Model.Name)
		granted, out.Profile = agent.Skills, profileDrift(catalog, snapshot.Profile, agent, c.state.Started.Model)
	} else {
		out.AgentGone = gone.Error()
	}
	for _, e := range snapshot.Manifest.Skills {
		s, err := skillDrift(catalog, snapshot, e, c.state.Started.SkillIDs)
		if err != nil {
			return nil, err
		}
		s.Ungranted = gone == nil && !slices.Contains(granted, e.Name)
		out.Skills = append(out.Skills, s)
	}
	for _, name := range granted {
		if !slices.ContainsFunc(snapshot.Manifest.Skills, func(e manifest.Entry) bool { return e.Name == name }) {
			s := SkillDrift{Name: name, Change: manifest.Added}
			if current, err := catalog.Skill(name); err != nil {
				s.Reason = err.Error()
			} else {
				s.Current = current.Revision
			}
			out.Skills = append(out.Skills, s)
		}
	}
	out.Drifted = out.AgentGone != "" || len(out.Profile) > 0 ||
		slices.ContainsFunc(out.Skills, func(s SkillDrift) bool { return s.Change != manifest.Unchanged || s.Ungranted })
	return out, nil
}

func profileDrift(catalog *library.Catalog, frozen manifest.Profile, agent library.Agent, runModel string) []manifest.FileDrift {
	settings, _ := model.Parse(cmp.Or(agent.Model, runModel)) // one that cannot be read shows as none
	var servers []string
	for _, s := range frozen.Servers {
		servers = append(servers, s.Name)
	}
	asFiles := func(p manifest.Profile, servers []string) bundle.Bundle {
		return bundle.Bundle{
			{Path: "mcp_servers", Content: []byte(strings.Join(servers, ", ") + "\n")},
			{Path: "model", Content: append(event.Marshal(p.Model), '\n')},
			{Path: "prompt", Content: []byte(withoutRules(p.Prompt) + "\n")},
			{Path: "skill_use", Content: append(event.Marshal(p.SkillUse.Complete(p.Model.ContextWindow)), '\n')},
			{Path: "withheld_tools", Content: []byte(strings.Join(p.Withheld, ", ") + "\n")},
		}
	}
	return manifest.Diff("frozen", asFiles(frozen, servers), "today", asFiles(fitted(workerProfile(catalog, agent, settings), frozen.SmallWindow), agent.Servers))
}

func skillDrift(catalog *library.Catalog, snapshot *manifest.Snapshot, e manifest.Entry, chosen []string) (SkillDrift, error) {
	s := SkillDrift{Name: e.Name, Change: manifest.Unchanged, Frozen: e.Revision}
	current, gone := catalog.Skill(e.Name, chosen...)
	if s.Current = current.Revision; gone != nil {
		s.Change, s.Reason = manifest.Removed, gone.Error()
	}
	if s.Change == manifest.Removed || s.Current == s.Frozen {
		return s, nil
	}
	was, err := snapshot.Bundle(e)
	if err != nil {
		return s, err
	}
	is, err := current.Read()
	s.Change, s.Files = manifest.Changed, manifest.Diff("frozen", was, "today", is)
	return s, err
}
