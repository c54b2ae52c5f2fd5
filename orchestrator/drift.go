package orchestrator

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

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
	Profile []FileDrift  `json:"profile,omitempty"`
	Skills  []SkillDrift `json:"skills"`
}

// Change is what became of a skill or of a file.
type Change string

// The changes. Removed is gone from the library, or from the bundle.
const (
	Unchanged Change = "unchanged"
	Changed   Change = "changed"
	Added     Change = "added"
	Removed   Change = "removed"
)

// SkillDrift compares one skill.
type SkillDrift struct {
	Name   string `json:"name"`
	Change Change `json:"change"`
	// Ungranted is set if the agent no longer has the skill, whatever became of its files.
	Ungranted bool        `json:"ungranted,omitempty"`
	Frozen    string      `json:"frozenRevision,omitempty"`
	Current   string      `json:"currentRevision,omitempty"`
	Reason    string      `json:"reason,omitempty"` // why it cannot be used today
	Files     []FileDrift `json:"files,omitempty"`
}

// FileDrift compares one file.
type FileDrift struct {
	Path   string `json:"path"`
	Change Change `json:"change"`
	Diff   string `json:"diff"` // unified, from the frozen text to today's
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
			s := SkillDrift{Name: name, Change: Added}
			if current, err := catalog.Skill(name); err != nil {
				s.Reason = err.Error()
			} else {
				s.Current = current.Revision
			}
			out.Skills = append(out.Skills, s)
		}
	}
	out.Drifted = out.AgentGone != "" || len(out.Profile) > 0 ||
		slices.ContainsFunc(out.Skills, func(s SkillDrift) bool { return s.Change != Unchanged || s.Ungranted })
	return out, nil
}

func profileDrift(catalog *library.Catalog, frozen manifest.Profile, agent library.Agent, runModel string) []FileDrift {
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
	return filesDrift(asFiles(frozen, servers), asFiles(fitted(workerProfile(catalog, agent, settings), frozen.SmallWindow), agent.Servers))
}

func skillDrift(catalog *library.Catalog, snapshot *manifest.Snapshot, e manifest.Entry, chosen []string) (SkillDrift, error) {
	s := SkillDrift{Name: e.Name, Change: Unchanged, Frozen: e.Revision}
	current, gone := catalog.Skill(e.Name, chosen...)
	if s.Current = current.Revision; gone != nil {
		s.Change, s.Reason = Removed, gone.Error()
	}
	if s.Change == Removed || s.Current == s.Frozen {
		return s, nil
	}
	was, err := snapshot.Bundle(e)
	if err != nil {
		return s, err
	}
	is, err := current.Read()
	s.Change, s.Files = Changed, filesDrift(was, is)
	return s, err
}

func filesDrift(was, is bundle.Bundle) []FileDrift {
	var drift []FileDrift
	for _, old := range was {
		if now, kept := is.Find(old.Path); !kept {
			drift = append(drift, FileDrift{old.Path, Removed, fileDiff(old.Path, old, bundle.File{Executable: old.Executable})})
		} else if text := fileDiff(old.Path, old, now); text != "" {
			drift = append(drift, FileDrift{old.Path, Changed, text})
		}
	}
	for _, now := range is {
		if _, had := was.Find(now.Path); !had {
			drift = append(drift, FileDrift{now.Path, Added, fileDiff(now.Path, bundle.File{Executable: now.Executable}, now)})
		}
	}
	slices.SortFunc(drift, func(a, b FileDrift) int { return strings.Compare(a.Path, b.Path) })
	return drift
}

func fileDiff(path string, was, is bundle.File) (text string) {
	if was.Executable != is.Executable {
		text = "the run bit has changed\n"
	}
	isText := func(b []byte) bool { return utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }
	switch {
	case bytes.Equal(was.Content, is.Content):
		return text
	case !isText(was.Content) || !isText(is.Content):
		return text + "the binary content differs\n"
	}
	_, unified, _ := strings.Cut(string(diff.Diff("frozen/"+path, was.Content, "today/"+path, is.Content)), "\n") // without its "diff" line
	return text + unified
}
