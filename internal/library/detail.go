package library

import (
	"path"
	"slices"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/review"
)

// Detail is all that there is to show of one skill.
type Detail struct {
	*Skill
	Editable  bool     `json:"editable" jsonschema_description:"The caller may change and remove it."`
	GrantedTo []string `json:"grantedTo"`
	Namesakes []*Skill `json:"namesakes,omitempty"`
	// Content is nil for a skill that cannot be read, or whose project is not trusted.
	*Content
}

// Content is what a skill's files say.
type Content struct {
	License           string             `json:"license,omitempty"`
	ArgumentHint      string             `json:"argumentHint,omitempty"`
	AllowedTools      []string           `json:"allowedTools"` // null when the skill sets no limit
	RequiredSecrets   []skill.Secret     `json:"requiredSecrets,omitempty"`
	SecretsAutonomous bool               `json:"secretsAutonomous"`
	ExplicitOnly      bool               `json:"explicitOnly"`
	Interface         skill.Interface    `json:"interface,omitzero"`
	Dependencies      skill.Dependencies `json:"dependencies,omitzero"`
	Extra             map[string]string  `json:"extra,omitempty"`
	Files             []string           `json:"files"`
	Body              string             `json:"body"`
}

// Detail reads a skill, by its id or its name.
func (c *Catalog) Detail(ref string) (Detail, error) {
	s, err := c.Lookup(ref)
	if err != nil {
		return Detail{}, err
	}
	d := Detail{Skill: s, Editable: c.owns([]*Skill{s}) == nil, GrantedTo: append([]string{}, c.Holders()[s.Name]...)}
	if s.Name != "" {
		d.Namesakes = slices.DeleteFunc(slices.Clone(c.byName[s.Name]), func(other *Skill) bool { return other == s })
	}
	if !s.Trusted() || s.Revision == "" {
		return d, nil
	}
	b, err := s.Read()
	if err != nil {
		return d, err
	}
	doc, _ := skill.Load(b, s.folder()) // the error is among the diagnostics
	d.Content = &Content{
		License: doc.License, ArgumentHint: doc.ArgumentHint, AllowedTools: doc.AllowedTools, RequiredSecrets: doc.RequiredSecrets,
		SecretsAutonomous: doc.SecretsAutonomous, ExplicitOnly: doc.ExplicitOnly, Interface: doc.Interface, Dependencies: doc.Dependencies,
		Extra: doc.Extra, Body: doc.Body,
	}
	for _, f := range b {
		d.Files = append(d.Files, f.Path)
	}
	return d, nil
}

// Where is the skill's folder, as its user would type it.
func (s *Skill) Where() string {
	if s.ID == "" {
		return path.Clean(s.place())
	}
	return path.Dir(s.Path)
}

// Review scans the skill. One that cannot be read has a report that says so.
func (s *Skill) Review() (report review.Report) {
	if b, err := s.Read(); err != nil {
		report = review.Unreadable(s.folder(), err)
	} else {
		report = review.Review(b, s.folder())
	}
	report.Path = s.Where()
	return report
}

// Lint holds the skill to the specification, and to having its name to itself.
func (s *Skill) Lint() []Diagnostic {
	b, err := s.Read()
	if err != nil {
		return diagnosticsOf(Listing{}.refused(fault.From(err)).Diagnostics)
	}
	found := diagnosticsOf(review.Lint(b, s.folder()))
	for _, d := range s.Diagnostics {
		if d.Code == "skill_duplicate_name" || d.Code == "pack_modified" {
			found = append(found, d)
		}
	}
	return found
}
