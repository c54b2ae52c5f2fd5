package terminal

import (
	"strings"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/orchestrator"
)

// Drift prints how today's library differs from a snapshot.
func (c *Screen) Drift(drift *orchestrator.Drift) {
	p := c.Out
	if !drift.Drifted {
		p.Line("No drift: today's library would freeze the same snapshot for %s, with %s.", drift.Delegation, format.Count(len(drift.Skills), "skill"))
		return
	}
	if drift.AgentGone != "" {
		p.Line("%s %s", p.paint(bold, "agent %s:", drift.Agent), drift.AgentGone)
	}
	for _, f := range drift.Profile {
		p.Line("%s its %s has changed", p.paint(bold, "agent %s:", drift.Agent), f.Path)
		c.printDiff(f.Diff)
	}
	unchanged := 0
	for _, s := range drift.Skills {
		var facts []string
		switch s.Change {
		case "changed":
			facts = append(facts, "changed, from revision "+s.Frozen[:12]+" to "+s.Current[:12])
		case "removed":
			facts = append(facts, "removed from the library, or no longer usable")
		case "added":
			facts = append(facts, "added to the grant")
		}
		if s.Ungranted {
			facts = append(facts, "no longer granted")
		}
		if len(facts) == 0 {
			unchanged++
			continue
		}
		p.Line("%s %s", p.paint(bold, "skill %s:", s.Name), strings.Join(facts, "; "))
		if s.Reason != "" {
			p.Line("  %s", p.paint(dim, "%s", s.Reason))
		}
		for _, f := range s.Files {
			p.Line("  %s %s", string(f.Change), f.Path)
			c.printDiff(f.Diff)
		}
	}
	p.Line("%s unchanged. %s keeps its snapshot.", format.Count(unchanged, "skill"), drift.Delegation)
}

func (c *Screen) printDiff(text string) {
	for line := range strings.Lines(text) {
		s := map[byte]style{'+': green, '-': red, '@': cyan}[line[0]]
		c.Out.Line("    %s", c.Out.paint(s, "%s", strings.TrimRight(line, "\r\n")))
	}
}
