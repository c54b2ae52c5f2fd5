package session

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
)

// skills is the fold of what became of a session's skills.
type skills struct {
	loaded       []tool.LoadedSkill // replaced, never changed, since calls hold it
	instructions map[string]string  // of those that are attached
	wanted       map[string]bool    // loaded or activated in this turn
	withdrawn    map[string]bool
	arriving     []arrival // in the next message
	loads, chars int       // in this turn

	// lists are the loads that came with allowed-tools. A withdrawal keeps its
	// skill's list, since it may only take away.
	lists     []event.SkillLoaded
	narrowed  []string // nil until tools/narrowed
	narrowDue bool
}

type arrival struct {
	part
	bytes int
}

func (k *skills) load(d event.SkillLoaded) {
	k.loaded = slices.Clone(k.loaded)
	i := slices.IndexFunc(k.loaded, func(s tool.LoadedSkill) bool { return s.Name == d.Name })
	if i < 0 {
		i = len(k.loaded)
		k.loaded = append(k.loaded, tool.LoadedSkill{Name: d.Name, Revision: d.Revision, Secrets: d.Secrets, SecretsAutonomous: d.Autonomous})
	}
	if d.Operator && d.Invocation != event.InvokedAsDependency {
		k.loaded[i].ByOperator = true
	}
	if k.wanted[d.Name] = true; !d.Again {
		k.arriving = append(k.arriving, arrival{part{skill: d.Name, instructions: true}, d.Bytes})
		k.loads, k.chars = k.loads+1, k.chars+d.Chars
	}
	if d.AllowedTools != nil {
		k.lists, k.narrowDue = append(k.lists, d), true
	}
}

// newTurn renews the budget. An operator's word was for the turn that it was given in.
func (k *skills) newTurn() {
	k.loads, k.chars, k.loaded, k.wanted = 0, 0, slices.Clone(k.loaded), map[string]bool{}
	for i := range k.loaded {
		k.loaded[i].ByOperator = false
	}
}

// divide shares a message's text among the skills that were announced for it.
func (k *skills) divide(text string) (parts []part) {
	for _, a := range k.arriving {
		n := len(text)
		if a.bytes > 0 {
			n = min(n, a.bytes)
		}
		if a.text, text = text[:n], text[n:]; a.instructions {
			k.instructions[a.skill] = a.text
		}
		parts = append(parts, a.part)
	}
	if k.arriving = nil; parts != nil && text != "" {
		parts = append(parts, part{text: text})
	}
	return parts
}

// withdraw takes out all of a skill's text that can be told from the rest.
func (s *State) withdraw(name string) {
	k := &s.skills
	if k.withdrawn[name] = true; slices.Contains(s.Loaded(), name) {
		for i := range s.open {
			if s.open[i].Seq == 0 {
				s.open[i].under = name
			}
		}
	}
	k.loaded = slices.DeleteFunc(slices.Clone(k.loaded), func(l tool.LoadedSkill) bool { return l.Name == name })
	delete(k.instructions, name)

	gone := fmt.Sprintf("[An operator has withdrawn the skill %q, and its text was removed. Do not follow it any further.]\n", name)
	listing, files := regexp.MustCompile(`(?m)^- `+regexp.QuoteMeta(name)+`(:.*)?(\n|$)`), filesOf(name)
	entries := make([]entry, len(s.entries))
	for i, e := range s.entries {
		entries[i] = e.edited(func(p part) part {
			switch {
			case p.skill == name, p.skill == "" && files.MatchString(e.call.Arguments):
				return part{text: gone}
			case e.kind == event.SourceCatalog || e.call.Name == tool.DescribeSkill:
				p.text = listing.ReplaceAllString(p.text, "")
			}
			return p
		})
	}
	s.revise("withdrawal", entries)
}

// filesOf matches the arguments of a call that names the folder of one of the skills.
func filesOf(names ...string) *regexp.Regexp {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return regexp.MustCompile(`(/skills|SKILLS[}"\\]*)/(` + strings.Join(quoted, "|") + `)([^a-z0-9-]|$)`)
}

// policy returns the tools that lists leave, or no Tools if there is no list.
// The latest activation by an operator decides; failing that, the latest by a
// model; failing that, all that the session's own model loaded.
func (s *State) policy(lists []event.SkillLoaded) (p event.ToolsNarrowed) {
	if len(lists) == 0 {
		return p
	}
	var ruling event.Activation
	for _, l := range lists {
		if l.Operator || (l.Cause > 0 && !ruling.Operator) {
			ruling = l.Activation
		}
	}
	var allowed []string
	for _, l := range lists {
		if l.Activation == ruling && !slices.Contains(p.Skills, l.Name) {
			allowed, p.Skills = append(allowed, l.AllowedTools...), append(p.Skills, l.Name)
		}
	}
	p.Tools = []string{}
	for _, t := range s.frozen.Tools {
		if tool.Kept(t.Name) || slices.Contains(allowed, t.Name) {
			p.Tools = append(p.Tools, t.Name)
		}
	}
	return p
}

func (s *State) narrow(tools []string) {
	s.skills.narrowed, s.skills.narrowDue = append([]string{}, tools...), false
	s.request.Tools = slices.DeleteFunc(slices.Clone(s.frozen.Tools), func(t model.Tool) bool { return !slices.Contains(tools, t.Name) })
	s.revise("narrowing", s.entries)
}

func (s *State) allows(name string) bool {
	return s.skills.narrowed == nil || slices.Contains(s.skills.narrowed, name)
}

// WouldAllow reports whether a frozen tool could be used once the session had made these loads too.
func (s *State) WouldAllow(name string, loads []event.SkillLoaded) bool {
	lists := slices.DeleteFunc(slices.Concat(s.skills.lists, loads), func(l event.SkillLoaded) bool { return l.AllowedTools == nil })
	return len(lists) == 0 || slices.Contains(s.policy(lists).Tools, name)
}

// Loaded lists the skills that have been loaded, and not withdrawn since.
func (s *State) Loaded() []string {
	names := make([]string, len(s.skills.loaded))
	for i, l := range s.skills.loaded {
		names[i] = l.Name
	}
	return names
}

// Attached reports whether a skill's instructions are in the conversation.
func (s *State) Attached(name string) bool { return s.skills.instructions[name] != "" }

// Withdrawn reports whether the session has recorded that a skill may not be used.
func (s *State) Withdrawn(name string) bool { return s.skills.withdrawn[name] }

// Spent is how many skills this turn has loaded, and the characters of their instructions.
func (s *State) Spent() (loads, chars int) { return s.skills.loads, s.skills.chars }
