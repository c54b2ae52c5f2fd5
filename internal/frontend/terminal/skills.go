package terminal

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/internal/skill"
)

// Hits prints the skills that a search found.
func (c *Screen) Hits(list service.HitList, none string) {
	switch hits := list.Skills; {
	case c.JSON:
		c.Report(list)
	case len(hits) == 0:
		c.Err.Line("%s", none)
	default:
		rows := make([][]cell, len(hits))
		for i, hit := range hits {
			rows[i] = []cell{{bold, hit.Name}, {plain, hit.Source}, {dim, Brief(hit.Why, 40)}, {plain, Brief(hit.Description, 60)}}
		}
		c.Out.table([]string{"NAME", "SOURCE", "WHY", "DESCRIPTION"}, rows)
	}
}

// Matches prints lines of a skill.
func (c *Screen) Matches(matches []library.Match, skill string) {
	if len(matches) == 0 {
		c.Err.Line("No line of %s has every word.", skill)
	}
	for _, m := range matches {
		c.Out.Line("%s %s", c.Out.paint(dim, "%s:%d:", m.File, m.Line), m.Text)
	}
}

// Changed prints a change of the library, or why it could not be read.
func (c *Screen) Changed(n library.Notice) {
	if n.Type == library.NoticeChanged && !c.JSON {
		c.Out.Line("%s %s", c.Out.paint(bold, "%s", n.Type), strings.Join(noticeFacts(n), "; "))
	} else if n.Error != nil {
		c.Err.problem(yellow, "warning: the last good catalog is kept", n.Error)
	}
}

// Skills prints them as a table, with their sources or their paths.
func (c *Screen) Skills(skills []*library.Skill, byPath bool) {
	if c.JSON {
		c.Report(map[string]any{"skills": skills})
		return
	}
	if len(skills) == 0 {
		c.Err.Line("No SKILL.md is there.")
		return
	}
	header := []string{"NAME", "STATUS", "SOURCE", "DESCRIPTION"}
	if byPath {
		header[2] = "PATH"
	}
	rows := make([][]cell, len(skills))
	var problems []error
	for i, s := range skills {
		rows[i] = []cell{{bold, cmp.Or(s.Name, "?")}, standing(s.Status), {plain, cmp.Or(s.Source, s.Path)}, {plain, Brief(s.Description, 60)}}
		for _, d := range s.Diagnostics {
			if d.Severity == skill.SeverityError {
				problems = append(problems, fault.New(d.Code, "%s: %s", strings.TrimSpace(s.Where()+" "+s.ID), d.Message))
			}
		}
	}
	c.Out.table(header, rows)
	WarnOf(c, problems)
}

func noticeFacts(n library.Notice) (facts []string) {
	if n.Forced {
		facts = append(facts, "reloaded")
	}
	for _, part := range []struct {
		label string
		names []string
	}{{"added", n.Added}, {"changed", n.Changed}, {"removed", n.Removed}, {"agents", n.Agents}} {
		if len(part.names) > 0 {
			facts = append(facts, part.label+": "+Brief(strings.Join(part.names, ", "), 200))
		}
	}
	return append(facts, format.Count(n.Skills, "skill")+" active")
}

// SkillUsage prints the uses of skills. current is the revision that the library has.
func (c *Screen) SkillUsage(used *audit.SkillUsage, current string) {
	if c.JSON {
		c.Report(used)
		return
	}
	if len(used.Grants) == 0 {
		c.Err.Line("There is no such grant.")
		return
	}
	var rows [][]cell
	for _, g := range used.Grants {
		last := cell{plain, moment(g.LastLoaded)}
		if g.Loaded == 0 {
			last = cell{yellow, "never"}
		}
		if !g.Granted {
			last = cell{dim, last.text + " (no longer granted)"}
		}
		rows = append(rows, []cell{{bold, g.Skill}, {plain, g.AgentID}, {plain, strconv.Itoa(g.Frozen)}, {plain, strconv.Itoa(g.Loaded)}, last})
	}
	c.Out.table([]string{"SKILL", "AGENT", "FROZEN", "LOADED", "LAST LOADED"}, rows)
	if len(used.Delegations) == 0 {
		return
	}
	rows = nil
	for _, d := range used.Delegations {
		use, revision := cell{dim, "frozen"}, d.Revision[:12]
		if d.Loaded {
			use = cell{green, "loaded"}
		}
		if d.Revision == current {
			revision += " (current)"
		}
		rows = append(rows, []cell{{bold, d.Run[:8]}, {plain, d.Delegation}, {plain, d.AgentID}, {plain, moment(d.Started)}, use, {plain, revision}})
	}
	c.Out.Line("")
	c.Out.table([]string{"RUN", "DELEGATION", "AGENT", "STARTED", "USE", "REVISION"}, rows)
}

// Withdrawals prints them as a table.
func (c *Screen) Withdrawals(list service.WithdrawalList) {
	if len(list.Withdrawals) == 0 {
		c.Err.Line("No skill is withdrawn.")
		return
	}
	var rows [][]cell
	for _, w := range list.Withdrawals {
		rows = append(rows, []cell{
			{bold, w.Name}, {plain, w.Revision[:12]}, {dim, moment(w.Time)}, {plain, Brief(w.Reason, 100)},
		})
	}
	c.Out.table([]string{"SKILL", "REVISION", "SINCE", "REASON"}, rows)
}
