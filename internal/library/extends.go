package library

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/presets"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
)

// profile is an agent with all that it inherits, or why it cannot be used.
type profile struct {
	Agent
	file   *agentFile
	grants []grantLine       // the ancestors' first
	named  map[string]string // the file:line of each server and integration
	err    *fault.Error
	notes  []string // what is not used of its files
	// unlisted is set for the built-in agent that is run only by name.
	unlisted bool
}

// grantLine is a skill that an item of a "skills" list grants. An item that names
// a pack gives a line with no name, and then one for each of the pack's skills.
type grantLine struct {
	name, written string
	pack          string
	where         string // file:line
}

func (g grantLine) comesFrom(r Ref) bool {
	return r.Pack && g.pack == r.Name || !r.Pack && g.name == r.Name
}

// link applies overrides and "extends". A user's file takes a built-in
// agent's id even when it is broken, so nobody gets an agent they had replaced.
func (a agentFiles) link(members func(pack string) []string, outside config.Outside) map[string]profile {
	l := linker{agentFiles: a, files: map[string]*agentFile{}}
	for _, set := range a.sets() {
		maps.Copy(l.files, set)
	}
	profiles := make(map[string]profile, len(l.files))
	for id, own := range l.files {
		chain, err := l.ancestry(id)
		p := profile{Agent: Agent{ID: id}, file: own, named: map[string]string{}, err: err}
		p.unlisted = id == presets.SkillAuthor && slices.Contains(chain, a.builtIn[id])
		for _, f := range slices.Backward(chain) {
			p.apply(f, members, outside)
		}
		for _, line := range p.grants {
			if line.name != "" {
				p.Skills = append(p.Skills, line.name)
			}
		}
		slices.Sort(p.Skills)
		p.Skills = slices.Compact(p.Skills)
		profiles[id] = p
	}
	return profiles
}

type linker struct {
	agentFiles
	files map[string]*agentFile // the one that each id stands for
}

// parent is the file that f extends. One that extends its own id extends what it overrides.
func (l linker) parent(f *agentFile) *agentFile {
	var overridden *agentFile
	for _, set := range l.sets() {
		if set[f.Extends.Value] == f {
			return cmp.Or(overridden, f)
		}
		overridden = cmp.Or(set[f.Extends.Value], overridden)
	}
	return overridden
}

// ancestry returns the agent's file, then the one that it extends, and so on.
func (l linker) ancestry(id string) ([]*agentFile, *fault.Error) {
	first := l.files[id]
	if first.err != nil {
		return nil, first.err
	}
	chain, ids := []*agentFile{first}, []string{id}
	for f := first; f.Extends.Value != ""; f = chain[len(chain)-1] {
		name, parent := f.Extends.Value, l.parent(f)
		ids = append(ids, name)
		var err *fault.Error
		switch {
		case slices.Contains(chain, parent):
			return nil, first.invalid(first.Extends.Line, `"extends" goes round in a circle: %s`, strings.Join(ids, " → ")).
				WithHint(`remove one "extends" from the circle`)
		case parent == nil:
			others := slices.DeleteFunc(slices.Sorted(maps.Keys(l.files)), func(other string) bool { return l.files[other] == f || other == presets.SkillAuthor })
			err = fault.New("agent_not_found", "%s:%d: there is no agent %q to extend", f.path, f.Extends.Line, name).WithHint("%s", suggestAgent(name, others))
			if f == first {
				return nil, err
			}
		default:
			err = parent.err
		}
		if err != nil {
			return nil, first.invalid(first.Extends.Line, "it extends %q, which cannot be used: %s", first.Extends.Value, err.Message).WithHint("%s", err.Hint)
		}
		chain = append(chain, parent)
	}
	return chain, nil
}

// apply lays a file over what it extends: labels and skills add up, less those that it revokes, and all else is replaced.
func (p *profile) apply(f *agentFile, members func(pack string) []string, outside config.Outside) {
	p.Description = cmp.Or(f.Description, p.Description)
	p.Prompt = cmp.Or(f.Prompt, p.Prompt)
	p.Model = cmp.Or(f.Model.Value, p.Model)
	if isMarkdown(f.path) { // which extends nothing
		p.Tools = f.tools
		for _, note := range f.notes {
			p.notes = append(p.notes, f.path+": "+note)
		}
	}
	options := f.Shared.Options()
	p.MaxOutputTokens = cmp.Or(options.MaxOutputTokens, p.MaxOutputTokens)
	p.ReasoningEffort = cmp.Or(options.ReasoningEffort, p.ReasoningEffort)
	p.ContextWindow = cmp.Or(options.ContextWindow, p.ContextWindow)
	p.SkillUse = f.Shared.Rules().Over(p.SkillUse)
	for _, label := range f.Labels {
		p.Labels = slices.Compact(slices.Sorted(slices.Values(append(p.Labels, label.Value))))
	}
	if f.Reviews.Line > 0 {
		p.ReviewsFindings = f.Reviews.Value
	}
	if f.Temperature.Line > 0 {
		p.Temperature = &f.Temperature.Value
	}
	for _, item := range append(p.applyOutside(f, outside), f.Skills...) {
		ref, where := item.Value, fmt.Sprintf("%s:%d", f.path, item.Line)
		if !ref.Pack {
			p.grants = append(p.grants, grantLine{name: ref.canonical().Name, written: ref.Name, where: where})
			continue
		}
		for _, name := range append([]string{""}, members(ref.Name)...) {
			p.grants = append(p.grants, grantLine{name, name, ref.Name, where})
		}
	}
	for _, item := range f.Revoked {
		p.grants = slices.DeleteFunc(p.grants, func(g grantLine) bool { return g.comesFrom(item.Value.canonical()) })
	}
}

func (p profile) has(r Ref) bool {
	return slices.ContainsFunc(p.grants, func(g grantLine) bool { return g.comesFrom(r) })
}

func suggestAgent(id string, ids []string) string {
	choices := strings.Join(ids[:min(len(ids), 20)], ", ")
	if len(ids) > 20 {
		choices += fmt.Sprintf(" and %d more", len(ids)-20)
	}
	if nearest := fault.Nearest(id, ids); nearest != "" {
		return fmt.Sprintf("did you mean %q? The agents are %s", nearest, choices)
	}
	return "the agents are " + choices
}
