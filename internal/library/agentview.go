package library

import (
	"cmp"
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

	Digest    string `json:"digest" jsonschema_description:"Of its file. An edit must name it."`
	Removable bool   `json:"removable" jsonschema_description:"Its file is the caller's to delete."`
	Effort    string `json:"effort,omitempty"`
	NamesOnly bool   `json:"namesOnly" jsonschema_description:"Its catalog has no descriptions, by its own file or by the settings."`
	// Withheld does not list the tools of MCP servers, which are known only once those run.
	Withheld []string `json:"withheldTools,omitempty" jsonschema_description:"The built-in tools that its file takes away."`
}

// GrantView is one skill of an agent's grant.
type GrantView struct {
	Name        string       `json:"name"`
	GrantedAt   string       `json:"grantedAt"` // file:line
	Description string       `json:"description,omitempty"`
	Revision    string       `json:"revision,omitempty"`
	Source      string       `json:"source,omitempty"`
	Error       *fault.Error `json:"error,omitempty"`

	ID        string     `json:"id,omitempty" jsonschema_description:"Absent only if no skill has the name."`
	Shadowed  []Namesake `json:"shadowed" jsonschema_description:"Those that a run may choose by id in its place."`
	Withdrawn bool       `json:"withdrawn"` // set by whoever has the log

	DisplayName      string `json:"displayName,omitempty"`
	ShortDescription string `json:"shortDescription,omitempty"`
	DefaultPrompt    string `json:"defaultPrompt,omitempty"`
	BrandColor       string `json:"brandColor,omitempty"`
	Icon             string `json:"icon,omitempty" jsonschema_description:"A path in the skill's bundle."`
}

// Namesake is a skill that another of its name shadows.
type Namesake struct {
	ID     string `json:"id"`
	Source string `json:"source"`
}

// AgentViews returns the agents, the broken ones too, by id. It leaves out the built-in one that no root is offered.
func (c *Catalog) AgentViews() []AgentView {
	var views []AgentView
	for _, id := range slices.Sorted(maps.Keys(c.agents)) {
		if p := c.agents[id]; !p.unlisted || p.file != c.files.builtIn[id] {
			views = append(views, c.view(p))
		}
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
	v.Digest, v.Removable, v.Effort, v.NamesOnly = p.file.digest, c.ownsAgent(p.file), p.ReasoningEffort, p.SkillUse.Over(c.skillUse).ListsNamesOnly()
	v.Withheld = p.Withheld(c.skillUse)
	grant, err := c.Resolve(p.ID)
	if v.Notes = slices.Concat(grant.Notes, p.notes, p.toolNotes(p.SkillUse.Over(c.skillUse))); err != nil {
		v.Status, v.Error = Invalid, fault.From(err)
	}
	where := map[string]string{}
	for _, line := range p.grants {
		if where[line.name] = line.where; line.name == "" && !slices.Contains(v.Packs, line.pack) {
			v.Packs = append(v.Packs, line.pack)
		}
	}
	for _, name := range p.Skills {
		v.Grants = append(v.Grants, c.grantView(name, where[name]))
	}
	return v
}

func (c *Catalog) grantView(name, where string) GrantView {
	g := GrantView{Name: name, GrantedAt: where, Shadowed: []Namesake{}}
	if s := c.holder(name); s != nil {
		g.ID = s.ID
	}
	for _, s := range c.byName[name] {
		if s.Status == Shadowed {
			g.Shadowed = append(g.Shadowed, Namesake{s.ID, s.Source})
		}
	}
	s, err := c.find(name)
	if err != nil {
		g.Error = about(name, err)
		return g
	}
	look := s.listing.Interface
	g.Description, g.Revision, g.Source = s.Description, s.Revision, s.Source
	g.DisplayName, g.ShortDescription, g.DefaultPrompt = look.DisplayName, look.ShortDescription, look.DefaultPrompt
	g.BrandColor, g.Icon = look.BrandColor, cmp.Or(look.IconSmall, look.IconLarge)
	return g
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
