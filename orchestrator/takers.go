package orchestrator

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/external/mcpclient"
	"github.com/remit/remit/internal/secret"
	"github.com/remit/remit/internal/skill"
)

// secretTakers says, by a secret's name, who would get it.
type secretTakers map[string][]string

func (t secretTakers) add(g grant) {
	take := func(names []string, who string) {
		for _, name := range names {
			if !slices.Contains(t[name], who) {
				t[name] = append(t[name], who)
			}
		}
	}
	for _, s := range g.Skills {
		take(declaredBy(s), fmt.Sprintf("commands of %s with the skill %s", g.Agent.ID, s.Name))
	}
	for _, s := range g.Servers {
		take(mcpclient.Needs(s), "the MCP server "+s.Name)
	}
	for _, i := range g.Integrations {
		take(secret.Templates(i.Env).Needs(), "the integration "+i.Name)
	}
}

func (t secretTakers) facts(rules event.Rules, supplied []string) (all []format.Fact) {
	maps.DeleteFunc(t, func(name string, _ []string) bool { return !slices.Contains(supplied, name) })
	for _, l := range rules.Logins {
		outside := slices.DeleteFunc(t[l.Name], func(who string) bool { return strings.HasPrefix(who, "commands") })
		t[l.Name] = append([]string{format.Takers(l)}, outside...)
	}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		all = append(all, format.Fact{Name: name, Values: t[name]})
	}
	return all
}

// declaredBy passes over a skill that cannot be read, which a start refuses.
func declaredBy(s skill.Granted) (names []string) {
	files, err := s.Read()
	if err != nil {
		return nil
	}
	doc, _ := skill.Load(files, s.Name)
	for _, declared := range doc.RequiredSecrets {
		names = append(names, declared.Name)
	}
	return names
}
