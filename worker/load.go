package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
)

const (
	codeBudget = "skill_budget_exceeded"
	codeCycle  = "skill_dependency_cycle"
)

// loading gathers skills that are loaded together or not at all, each after
// those that it depends on. Every way of loading goes through it.
type loading struct {
	*provider
	activation event.Activation

	loads  []event.SkillLoaded
	skills []frozenSkill // one for each of loads
	text   strings.Builder
	path   []string // the skills whose dependencies are being added
}

// plan adds one skill that is loaded by itself.
func (l *loading) plan(ctx context.Context, s frozenSkill, invocation string) error {
	if err := l.add(ctx, s, invocation); err != nil {
		return err
	}
	_, err := l.checkPolicy()
	return err
}

func (l *loading) add(ctx context.Context, s frozenSkill, invocation string) error {
	if i := slices.IndexFunc(l.loads, func(d event.SkillLoaded) bool { return d.Name == s.Name }); i >= 0 {
		if invocation != event.InvokedAsDependency {
			l.loads[i].Invocation = invocation
		}
		return nil
	}
	d := event.SkillLoaded{Name: s.Name, Revision: s.Revision, Invocation: invocation, Activation: l.activation, Again: l.state.Attached(s.Name)}
	if d.Again && l.activation.Cause == 0 {
		return nil
	}
	if i := slices.Index(l.path, s.Name); i >= 0 {
		return refuse(fault.New(codeCycle, "skills depend on each other in a circle: %s → %s", strings.Join(l.path[i:], " → "), s.Name).
			WithHint("their author must take one out of agents/openai.yaml"))
	}
	if n := len(l.path); n > 0 {
		d.RequiredBy = l.path[n-1]
	}
	var err error
	l.path = append(l.path, s.Name)
	d.Dependencies, err = l.resolve(ctx, s)
	if l.path = l.path[:len(l.path)-1]; err != nil {
		return err
	}
	d.AllowedTools, d.Warnings = l.allowedTools(s.doc)
	for _, secret := range s.doc.RequiredSecrets {
		d.Secrets, d.Autonomous = append(d.Secrets, event.Secret(secret)), s.doc.SecretsAutonomous
	}
	if !d.Again {
		text := l.instructions(s, &d)
		if err := l.afford(d); err != nil {
			return err
		}
		l.text.WriteString(text)
	}
	l.loads, l.skills = append(l.loads, d), append(l.skills, s)
	return nil
}

// instructions returns the text that loads a skill, and puts its measures in d.
func (l *loading) instructions(s frozenSkill, d *event.SkillLoaded) string {
	pages := l.bodyPages(s)
	text := fmt.Sprintf("<skill_content name=%q>\n%s\n</skill_content>", s.Name, pages[0])
	if len(pages) > 1 {
		d.Pages = len(pages)
		text += fmt.Sprintf("\nThis is page 1 of %d. Read on with the skill tool, giving this name and \"page\": 2.", len(pages))
	}
	if len(s.files) > 1 {
		text += fmt.Sprintf("\nThe skill's files are in /skills/%[1]s, which commands reach as \"$SKILLS/%[1]s\".", s.Name)
	}
	if l.text.Len() > 0 {
		text = "\n\n" + text
	}
	text = l.mask(strings.ToValidUTF8(text, "\uFFFD")) // or the log would, and change its length
	d.Bytes, d.Chars = len(text), utf8.RuneCountInString(pages[0])
	return text
}

func (l *loading) afford(d event.SkillLoaded) error {
	loads, chars := l.state.Spent()
	for _, other := range l.loads {
		if !other.Again {
			loads, chars = loads+1, chars+other.Chars
		}
	}
	switch {
	case loads >= l.rules.LoadsPerTurn:
		return refuse(fault.New(codeBudget, "skill %q would be past the limit of %d loads in one turn", d.Name, l.rules.LoadsPerTurn).
			WithHint("work with fewer skills, or have an operator raise loads_per_turn"))
	case chars+d.Chars > l.rules.InstructionChars:
		return refuse(fault.New(codeBudget, "skill %q has %d characters of instructions, and this turn has room for %d more", d.Name, d.Chars, l.rules.InstructionChars-chars).
			WithHint("work with fewer skills, or have an operator raise instruction_chars"))
	}
	return nil
}

// allowedTools maps a skill's list to the frozen tools. It is nil if the skill narrows nothing.
func (p *provider) allowedTools(doc skill.Document) (allowed, warnings []string) {
	if doc.AllowedTools == nil || !*p.rules.NarrowTools {
		return nil, nil
	}
	allowed = []string{}
	var unknown []string
	for _, entry := range doc.AllowedTools {
		meant := p.rules.ToolsFor(entry, p.tools)
		switch allowed = append(allowed, meant...); {
		case meant != nil:
		case entry == skill.WebSearch:
			warnings = append(warnings, `WebSearch allows nothing, since "web_search" in "skill_use" names no tool that this agent has`)
		default:
			unknown = append(unknown, entry)
		}
	}
	if unknown != nil {
		warnings = append(warnings, "allowed-tools names tools that this agent does not have: "+shorten(strings.Join(unknown, ", "), 200))
	}
	if doc.InactiveTools != nil {
		warnings = append(warnings, "entries of allowed-tools with arguments allow nothing: "+shorten(strings.Join(doc.InactiveTools, ", "), 200))
	}
	slices.Sort(allowed)
	return slices.Compact(allowed), warnings
}

// finish puts the skills' files in the sandbox, and returns the events of their loads.
func (l *loading) finish() (events []event.Data, err error) {
	for i, d := range l.loads {
		if err := l.show(l.skills[i].Entry, l.skills[i].files); err != nil {
			return nil, err
		}
		events = append(events, d)
	}
	return events, nil
}

// failed returns the event for a load that err refused, or nil if err is no refusal.
func (l *loading) failed(name, invocation string, err error) []event.Data {
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		return nil
	}
	return []event.Data{event.SkillLoadFailed{
		Name: name, Code: fault.Code(err), Invocation: invocation, Activation: l.activation, Dependencies: refused.dependencies,
	}}
}
