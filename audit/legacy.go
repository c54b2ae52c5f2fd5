package audit

import (
	"cmp"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/skill"
)

// An older program's events are chained as they were imported, so they are read into today's terms here.

const legacyLoadTool, legacySearchTool = "pentester_skill_load", "pentester_skill_search"

var legacyOutcomes = map[string]Outcome{legacyLoadTool: Loaded, legacySearchTool: Searched}

// legacyCall returns the skill that a call of one of its tools asked for, or the words of its search.
func legacyCall(d event.ToolCall) (name string, is bool) {
	if legacyOutcomes[d.Name] == "" {
		return "", false
	}
	var args struct {
		Name, ID, SkillID, Skill, Query string
		SnakeID                         string `json:"skill_id"`
	}
	if _, _ = tool.Decode(d.Arguments, &args); d.Name == legacySearchTool { // what cannot be read has no name
		return args.Query, true
	}
	name, _ = skill.Canonical(cmp.Or(args.Name, args.SkillID, args.SnakeID, args.ID, args.Skill))
	return name, true
}

// withLegacy falls back on an older program's record of loads. Native events
// win: once the session has one, they alone are counted.
func (a *Activity) withLegacy(state *event.LegacyState) {
	if slices.ContainsFunc(a.SkillCalls, func(c SkillCall) bool { return c.Legacy == "" && c.Invocation != "" }) {
		return
	}
	var names []string
	if state != nil {
		names = slices.Clone(state.Loaded)
	}
	for _, c := range a.SkillCalls {
		if c.Outcome == Loaded {
			names = append(names, c.Name)
		}
	}
	for _, name := range names {
		if name != "" && !slices.Contains(a.LoadedSkills, name) {
			a.LoadedSkills = append(a.LoadedSkills, name)
		}
	}
}
