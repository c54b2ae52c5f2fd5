package library

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/search"
)

// Agent is a profile, with all that it inherits. A zero setting is unset.
type Agent struct {
	ID              string      `json:"id"`
	Description     string      `json:"description"`
	Prompt          string      `json:"prompt,omitempty"`
	Model           string      `json:"model,omitempty"` // PROVIDER/NAME
	MaxOutputTokens int         `json:"maxOutputTokens,omitempty"`
	Temperature     *float64    `json:"temperature,omitempty"`
	ReasoningEffort string      `json:"reasoningEffort,omitempty"`
	ContextWindow   int         `json:"contextWindow,omitempty"`
	SkillUse        skill.Rules `json:"skillUse,omitzero"`
	Servers         []string    `json:"mcpServers,omitempty"`
	Integrations    []string    `json:"integrations,omitempty"`
	Labels          []string    `json:"labels,omitempty"` // that its worker must have
	ReviewsFindings bool        `json:"reviewsFindings,omitempty"`
	Tools           ToolLimit   `json:"-"`
	Skills          []string    `json:"-"` // canonical names, sorted and unique; those of its packs too
}

// Grant is an agent with the revisions of its skills, ready to be frozen.
type Grant struct {
	Agent  Agent
	Skills []skill.Granted // in the order of Agent.Skills
	Notes  []string        // what the user should hear of, such as an alias that was applied
	// Servers and Integrations are in the order of the Agent's. They hold host paths, and are never frozen.
	Servers      []config.Server
	Integrations []config.Integration
}

// Catalog is the library at one moment. It never changes, and is safe for concurrent use.
type Catalog struct {
	layer
	home         string
	userDisabled []string

	settings   config.Library
	models     config.Models
	skillUse   skill.Rules
	outside    config.Outside
	generation string
	project    project
	packs      []*Pack
	plugins    []*Plugin

	sources []*source
	skills  []*Skill // in the order of discovery
	byName  map[string][]*Skill
	gaps    []gap

	files  agentFiles
	agents map[string]profile

	searching sync.Once
	search    *search.Index
}

// Window returns the context window that the settings give PROVIDER/NAME, or 0.
func (c *Catalog) Window(model string) int { return c.models.Of(model).ContextWindow }

// SkillUse returns the rules for what an agent does not set itself.
func (c *Catalog) SkillUse() skill.Rules { return c.skillUse }

// Skills returns every skill that was found, nearest first.
func (c *Catalog) Skills() []*Skill { return append([]*Skill{}, c.skills...) }

// Warnings returns a *fault.Error for each place that could not be searched.
func (c *Catalog) Warnings() (warnings []error) {
	for _, g := range c.gaps[:min(len(c.gaps), maxDiagnostics)] {
		warnings = append(warnings, new(*g.err))
	}
	return warnings
}

// Agents returns the agents that a root may choose, by id. Their grants are not
// checked until Resolve, so that a missing skill is an error and not a missing agent.
func (c *Catalog) Agents() []Agent {
	var agents []Agent
	for _, id := range slices.Sorted(maps.Keys(c.agents)) {
		if p := c.agents[id]; p.err == nil && !p.unlisted {
			agents = append(agents, p.clone())
		}
	}
	return agents
}

// Agent returns one whose file can be used, even if a root may not choose it.
func (c *Catalog) Agent(id string) (Agent, error) {
	p, err := c.usableAgent(id)
	return p.clone(), err
}

// BrokenAgents returns a *fault.Error for each agent whose file cannot be used, by id.
func (c *Catalog) BrokenAgents() []error {
	var broken []error
	for _, id := range slices.Sorted(maps.Keys(c.agents)) {
		if err := c.agents[id].err; err != nil {
			broken = append(broken, new(*err))
		}
	}
	return broken
}

// Resolve returns an agent's whole grant, or the first reason why it has none.
// The skills with the chosen ids take the places of the granted ones of their names.
func (c *Catalog) Resolve(agentID string, chosen ...string) (Grant, error) {
	p, err := c.usableAgent(agentID)
	if err != nil {
		return Grant{}, err
	}
	instead, err := c.choose(chosen)
	if err != nil {
		return Grant{}, err
	}
	grant := Grant{Agent: p.clone()}
	if err := c.equip(p, &grant); err != nil {
		return Grant{}, err
	}
	taken := map[string]bool{}
	for _, line := range p.grants {
		if line.written != line.name {
			grant.Notes = append(grant.Notes, fmt.Sprintf("%s: %q is the old name of %q, which is granted in its place", line.where, line.written, line.name))
		}
		s := instead[line.name]
		if s == nil {
			if s, err = c.resolveLine(agentID, line); err != nil {
				return Grant{}, err
			}
		}
		if s != nil && !taken[s.Name] {
			taken[s.Name] = true
			grant.Skills = append(grant.Skills, s.granted())
			grant.Notes = append(grant.Notes, c.notes(s, p.Skills)...)
		}
	}
	for _, g := range c.gaps {
		if g.err.Code == ErrUnavailable.Code && g.source.off == nil && len(grant.Skills) > 0 {
			grant.Notes = append(grant.Notes, g.err.Message) // it may hold a nearer skill of a granted name
		}
	}
	slices.SortFunc(grant.Skills, func(a, b skill.Granted) int { return strings.Compare(a.Name, b.Name) })
	return grant, nil
}

// resolveLine returns no skill for the line that stands for a pack itself.
func (c *Catalog) resolveLine(agentID string, line grantLine) (*Skill, error) {
	if line.name == "" {
		if err := c.requirePack(line.pack); err != nil {
			return nil, fault.New(err.Code, "%s: agent %q is granted %s", line.where, agentID, err.Message).WithHint("%s", err.Hint)
		}
		return nil, nil
	}
	s, err := c.find(line.name)
	if err != nil {
		return nil, fault.New(err.Code, "%s: agent %q is granted skill %q, which %s", line.where, agentID, line.name, err.Message).WithHint("%s", err.Hint)
	}
	return s, nil
}

// Skill returns a skill that can be granted, by its name or its legacy id. One of the chosen ids with that name comes first.
func (c *Catalog) Skill(name string, chosen ...string) (skill.Granted, error) {
	name, _ = skill.Canonical(name)
	for _, s := range c.byName[name] {
		if slices.Contains(chosen, s.ID) && s.choosable() {
			return s.granted(), nil
		}
	}
	s, err := c.find(name)
	if err != nil {
		return skill.Granted{}, about(name, err)
	}
	return s.granted(), nil
}

func (c *Catalog) usableAgent(id string) (profile, error) {
	p, ok := c.agents[id]
	if !ok {
		return p, c.noAgent(id)
	}
	if p.err != nil {
		return p, new(*p.err)
	}
	return p, nil
}

// noAgent names no folder and no command, since a model that misspells an id is told this too.
func (c *Catalog) noAgent(id string) error {
	var ids []string
	for _, agent := range c.Agents() {
		ids = append(ids, agent.ID)
	}
	return fault.New("agent_not_found", "there is no agent %q", id).WithHint("%s", suggestAgent(id, ids))
}

func (a Agent) clone() Agent {
	a.Skills, a.Servers, a.Integrations = slices.Clone(a.Skills), slices.Clone(a.Servers), slices.Clone(a.Integrations)
	a.Labels = slices.Clone(a.Labels)
	if a.Temperature != nil {
		a.Temperature = new(*a.Temperature)
	}
	return a
}
