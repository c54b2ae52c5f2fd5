package library

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
)

// gap is a source, or a place in one, that could not be searched.
type gap struct {
	source *source
	err    *fault.Error
}

// Lookup returns a skill, in use or not, by its id or its name. Of several with
// the name, it returns the one that a grant would get, or be refused for.
func (c *Catalog) Lookup(ref string) (*Skill, error) {
	if i := slices.IndexFunc(c.skills, func(s *Skill) bool { return s.ID == ref }); i >= 0 {
		return c.skills[i], nil
	}
	name, _ := skill.Canonical(ref)
	if s := c.holder(name); s != nil {
		return s, nil
	}
	return nil, about(name, c.absent(name))
}

// find returns the skill that a canonical name grants. An error's message goes on from "the skill …".
func (c *Catalog) find(name string) (*Skill, *fault.Error) {
	s := c.holder(name)
	switch {
	case s != nil && s.Status == Active:
		return s, nil
	case s != nil && (s.Trusted() || c.packWithout(name) == nil):
		return nil, s.unusable
	}
	return nil, c.absent(name)
}

// holder returns the skill that has the best claim to a name, or nil.
func (c *Catalog) holder(name string) *Skill {
	if name == "" {
		return nil
	}
	namesakes := c.byName[name]
	for _, tier := range []struct {
		among  []*Skill
		claims func(*Skill) bool
	}{
		{namesakes, func(s *Skill) bool { return s.Status == Active || s.unusable.Code == "skill_duplicate_name" }},
		{namesakes, (*Skill).Trusted},
		{c.skills, func(s *Skill) bool { return s.Status == Invalid && s.Trusted() && s.inFolder(name) }},
		{namesakes, func(*Skill) bool { return true }},
	} {
		if i := slices.IndexFunc(tier.among, tier.claims); i >= 0 {
			return tier.among[i]
		}
	}
	return nil
}

func (s *Skill) inFolder(name string) bool { return strings.TrimSuffix(s.folder(), ".skill") == name }

// absent explains a name that no skill has. Nothing that an untrusted project wrote gets into it.
func (c *Catalog) absent(name string) *fault.Error {
	if p := c.packWithout(name); p != nil {
		return p.off
	}
	missing := fault.New("skill_not_found", "is not installed")
	names := map[string]bool{}
	var unnamed *Skill
	for _, s := range c.skills {
		switch {
		case !s.Trusted():
		case s.Status == Active && s.inFolder(name):
			return missing.WithHint("did you mean %q? That is the name in the SKILL.md of %s", s.Name, s.place())
		case s.Name != "":
			names[s.Name] = true
		case unnamed == nil:
			unnamed = s
		}
	}
	hint := didYouMean(name, slices.Sorted(maps.Keys(names)), "remit skills ls")
	// What could not be searched or named may be the skill that is missing.
	if i := slices.IndexFunc(c.gaps, func(g gap) bool { return !g.source.untrusted() }); i >= 0 {
		hint += "; note that " + c.gaps[i].err.Text()
	} else if unnamed != nil {
		hint += "; note that a skill with no name " + unnamed.unusable.Text()
	}
	return missing.WithHint("%s", hint)
}

// notes tell what a user would not expect of the skill that a grant got.
func (c *Catalog) notes(s *Skill, granted []string) (notes []string) {
	for _, d := range s.listing.Diagnostics {
		if d.Code == skill.CodeNameAliased {
			notes = append(notes, s.cite(d))
		}
	}
	for _, other := range c.byName[s.Name] {
		switch {
		case other == s || !other.Trusted():
		case other.Status == Active:
			notes = append(notes, fmt.Sprintf("skill %q comes from %s, which was chosen in the place of %s", s.Name, s.place(), other.place()))
		case s.Status != Active:
		case other.unusable.Code == "skill_invalid":
			notes = append(notes, fmt.Sprintf("skill %q comes from %s, since another of that name %s", s.Name, s.place(), other.unusable.Text()))
		case other.Status == Shadowed && other.Revision != s.Revision && other.source.origin == fromPack:
			notes = append(notes, fmt.Sprintf("skill %q comes from %s, which shadows %s", s.Name, s.place(), other.place()))
		}
	}
	for _, need := range s.listing.Needs {
		if _, has := slices.BinarySearch(granted, need); !has {
			notes = append(notes, fmt.Sprintf("skill %q depends on %q, which is not granted", s.Name, need))
		}
	}
	return notes
}
