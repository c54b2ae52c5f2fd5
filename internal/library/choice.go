package library

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

// Choose parts an operator's list of skills into the names that it stands for, and the ids that are in it.
func (c *Catalog) Choose(refs []string) (names, ids []string, err error) {
	for _, ref := range refs {
		if strings.HasPrefix(ref, "sk_") {
			s, err := c.chosen(ref)
			if err != nil {
				return nil, nil, err
			}
			ids, ref = append(ids, ref), s.Name
		}
		names = append(names, ref)
	}
	return names, ids, nil
}

// choose returns the skills with those ids, by name.
func (c *Catalog) choose(ids []string) (map[string]*Skill, error) {
	byName := map[string]*Skill{}
	for _, id := range ids {
		s, err := c.chosen(id)
		if err != nil {
			return nil, err
		}
		if other := byName[s.Name]; other != nil && other != s {
			return nil, fault.New("skill_ambiguous", "%s and %s both have the name %q", other.ID, id, s.Name).WithHint("choose one of them")
		}
		byName[s.Name] = s
	}
	return byName, nil
}

func (c *Catalog) chosen(id string) (*Skill, error) {
	switch i := slices.IndexFunc(c.skills, func(s *Skill) bool { return s.ID == id }); {
	case i < 0:
		return nil, fault.New("skill_not_found", "no skill has the id %.80q", id).WithHint(`"remit skills show NAME" has the ids of those with one name`)
	case !c.skills[i].choosable():
		return nil, about(id, c.skills[i].unusable)
	default:
		return c.skills[i], nil
	}
}

func (s *Skill) choosable() bool { return s.Status == Active || s.Status == Shadowed }
