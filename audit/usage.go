package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/manifest"
)

// SkillUsage is what the home's runs did with skills.
type SkillUsage struct {
	// Grants has a row for each skill and agent, by name. One with Granted set
	// and nothing Loaded is a grant that may not be needed.
	Grants []GrantUsage `json:"grants"`
	// Delegations lists those that froze the skill, newest first, if one skill was asked about.
	Delegations []SkillUse `json:"delegations,omitzero"`
	// Uncounted says why a run or a delegation is not in the counts.
	Uncounted []*fault.Error `json:"uncounted,omitempty"`
}

// GrantUsage counts one agent's delegations that had one skill.
type GrantUsage struct {
	Skill      string    `json:"skill"`
	AgentID    string    `json:"agentId"`
	Granted    bool      `json:"granted"` // today
	Frozen     int       `json:"frozen"`
	Loaded     int       `json:"loaded"`
	LastLoaded time.Time `json:"lastLoadedAt,omitzero"`
}

// SkillUse is one delegation that froze a skill.
type SkillUse struct {
	Run        string    `json:"run"`
	Delegation string    `json:"delegation"`
	AgentID    string    `json:"agentId"`
	Started    time.Time `json:"startedAt,omitzero"`
	Revision   string    `json:"revision"`
	Loaded     bool      `json:"loaded"`
}

// CountUsage reports what the runs did with one skill or, with no name, with all. holders names the agents that are granted each skill today.
func CountUsage(ctx context.Context, runs []*Run, fetch event.Fetch, name string, holders map[string][]string) (*SkillUsage, error) {
	t := tally{name: name, rows: map[[2]string]*GrantUsage{}}
	if t.Grants = []GrantUsage{}; name != "" {
		t.Delegations = []SkillUse{}
	}
	for skill, agents := range holders {
		for _, agent := range agents {
			if t.covers(skill) {
				t.row(skill, agent).Granted = true
			}
		}
	}
	for _, r := range runs {
		if r.Error != nil && r.Error.Code == fault.Code(eventlog.ErrCorrupt) {
			t.Uncounted = append(t.Uncounted, fault.New(r.Error.Code, "run %.8s is not counted: %s", r.ID, r.Error.Message))
			continue
		}
		for _, d := range slices.Backward(r.Delegations) {
			if d.Snapshot.Manifest == "" {
				continue
			}
			if snapshot, err := manifest.Read(d.Snapshot, fetch); ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if err != nil {
				t.Uncounted = append(t.Uncounted, fault.From(fmt.Errorf("%s of run %.8s is not counted: %w", d.ID, r.ID, err)))
			} else {
				t.add(r.ID, d, snapshot.Manifest.Skills)
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.rows), func(a, b [2]string) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }) {
		t.Grants = append(t.Grants, *t.rows[key])
	}
	return &t.SkillUsage, nil
}

type tally struct {
	SkillUsage
	name string
	rows map[[2]string]*GrantUsage // by skill and agent
}

func (t *tally) covers(skill string) bool { return t.name == "" || t.name == skill }

func (t *tally) row(skill, agent string) *GrantUsage {
	key := [2]string{skill, agent}
	if t.rows[key] == nil {
		t.rows[key] = &GrantUsage{Skill: skill, AgentID: agent}
	}
	return t.rows[key]
}

func (t *tally) add(run string, d Delegation, frozen []manifest.Entry) {
	for _, e := range frozen {
		if !t.covers(e.Name) {
			continue
		}
		row, loaded := t.row(e.Name, d.AgentID), slices.Contains(d.LoadedSkills, e.Name)
		if row.Frozen++; loaded {
			row.Loaded++
		}
		for _, call := range d.SkillCalls {
			if call.Name == e.Name && call.Outcome == Loaded && call.Time.After(row.LastLoaded) {
				row.LastLoaded = call.Time
			}
		}
		if t.name != "" {
			t.Delegations = append(t.Delegations, SkillUse{run, d.ID, d.AgentID, d.Started, e.Revision, loaded})
		}
	}
}
