package library

import (
	"maps"
	"slices"

	"github.com/remit/remit/internal/base/fault"
)

// AgentView is an agent as an operator sees it: usable or not, and why.
type AgentView struct {
	Agent
	File    string       `json:"file"`
	Extends string       `json:"extends,omitempty"`
	Status  Status       `json:"status"`          // Invalid if a delegation to it would be refused
	Error   *fault.Error `json:"error,omitempty"` // why it would be
	Packs   []string     `json:"packs"`
	Grants  []GrantView  `json:"skills"`
	Notes   []string     `json:"notes,omitempty"`
}

// GrantView is one skill of an agent's grant.
type GrantView struct {
	Name        string       `json:"name"`
	GrantedAt   string       `json:"grantedAt"` // file:line
	Description string       `json:"description,omitempty"`
	Revision    string       `json:"revision,omitempty"`
	Source      string       `json:"source,omitempty"`
	Error       *fault.Error `json:"error,omitempty"`
}

// AgentViews returns every agent, the broken ones too, by id.
func (c *Catalog) AgentViews() []AgentView {
	var views []AgentView
	for _, id := range slices.Sorted(maps.Keys(c.agents)) {
		views = append(views, c.view(c.agents[id]))
	}
	return views
}

// AgentView returns one agent, broken or not.
func (c *Catalog) AgentView(id string) (AgentView, error) {
	p, ok := c.agents[id]
	if !ok {
		return AgentView{}, c.noAgent(id)
	}
	return c.view(p), nil
}

func (c *Catalog) view(p profile) AgentView {
	v := AgentView{Agent: p.clone(), File: p.file.path, Extends: p.file.Extends.Value, Status: Active, Packs: []string{}, Grants: []GrantView{}}
	grant, err := c.Resolve(p.ID)
	if v.Notes = grant.Notes; err != nil {
		v.Status, v.Error = Invalid, fault.From(err)
	}
	where := map[string]string{}
	for _, line := range p.grants {
		if where[line.name] = line.where; line.name == "" && !slices.Contains(v.Packs, line.pack) {
			v.Packs = append(v.Packs, line.pack)
		}
	}
	for _, name := range p.Skills {
		g := GrantView{Name: name, GrantedAt: where[name]}
		if s, err := c.find(name); err != nil {
			g.Error = about(name, err)
		} else {
			g.Description, g.Revision, g.Source = s.Description, s.Revision, s.Source
		}
		v.Grants = append(v.Grants, g)
	}
	return v
}

// Holders returns the agents that are granted each skill, by the skill's name.
func (c *Catalog) Holders() map[string][]string {
	holders := map[string][]string{}
	for _, agent := range c.Agents() {
		for _, name := range agent.Skills {
			holders[name] = append(holders[name], agent.ID)
		}
	}
	return holders
}
