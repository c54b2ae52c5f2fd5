package library

import (
	"context"
	"maps"
	"slices"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill"
)

// Change is what came of turning something on or off, or of removing it.
type Change struct {
	Name    string `json:"name"`
	Changed bool   `json:"changed"` // false if it was so already
	// Warnings name each agent that could be given work before, and now cannot.
	Warnings []*fault.Error `json:"warnings,omitempty"`

	before *Catalog
}

// assess completes a change that has been stored, or passes on why it was not.
func (l *Library) assess(ctx context.Context, change Change, err error) (Change, error) {
	if err != nil || !change.Changed {
		return change, err
	}
	after, err := l.Load(ctx)
	if err != nil {
		change.Warnings = append(change.Warnings, fault.From(err))
		return change, nil
	}
	for _, id := range slices.Sorted(maps.Keys(after.agents)) {
		_, was := change.before.Resolve(id)
		if _, is := after.Resolve(id); was == nil && is != nil {
			change.Warnings = append(change.Warnings, fault.From(is))
		}
	}
	return change, nil
}

// SetSkill turns a skill on or off, in the library's settings or in the project's.
// A name stands for every skill that has it, and an id for one.
func (l *Library) SetSkill(ctx context.Context, ref string, on, inProject bool) (change Change, err error) {
	ref, _ = skill.Canonical(ref)
	target, file := l.opts.Store, l.own(config.File)
	if inProject {
		c, err := l.Load(ctx)
		if err != nil {
			return change, err
		}
		if !c.project.trusted {
			return change, fault.New("project_untrusted", "this folder is not in a trusted project, and only a trusted project's settings are read").
				WithHint("leave out --project, or first run: remit trust DIR")
		}
		target, file = store.At(c.project.root, l.opts.Home), projectSettings
	}
	err = target.Update(ctx, func(files store.Files) error {
		c, err := l.load(ctx)
		if err != nil {
			return err
		}
		entries, stayOff, err := c.entriesFor(ref, on, inProject)
		if err != nil {
			return err
		}
		for _, id := range stayOff {
			if _, err := store.EditList(files, file, config.KeyDisabledSkills, id, true, func(entry string) bool { return entry == id }); err != nil {
				return err
			}
		}
		change = Change{Name: entries[0], before: c}
		change.Changed, err = store.EditList(files, file, config.KeyDisabledSkills, entries[0], !on, func(entry string) bool {
			entry, _ = skill.Canonical(entry)
			return slices.Contains(entries, entry)
		})
		return err
	})
	if err == nil && on {
		err = l.stillOff(ctx, ref)
	}
	return l.assess(ctx, change, err)
}

// entriesFor returns the entry that turns a skill off, or all that must go to turn it on.
// If its name must go for the sake of one id, the others of that name stay off by theirs.
func (c *Catalog) entriesFor(ref string, on, inProject bool) (entries, stayOff []string, _ error) {
	here := c.settings.DisabledSkills
	if inProject {
		here = c.project.disabled
	} else if c.user != "" {
		here = c.userDisabled
	}
	s, err := c.Lookup(ref)
	switch {
	case err != nil && on && slices.Contains(here, ref):
		return []string{ref}, nil, nil // the skill has gone since
	case err != nil:
		return nil, nil, err
	case ref != s.Name && on && slices.Contains(here, s.Name):
		for _, namesake := range c.byName[s.Name] {
			if namesake != s {
				stayOff = append(stayOff, namesake.ID)
			}
		}
		return []string{s.ID, s.Name}, stayOff, nil
	case ref != s.Name:
		return []string{s.ID}, nil, nil
	}
	entries = []string{ref}
	for _, namesake := range c.byName[ref] {
		if on {
			entries = append(entries, namesake.ID)
		}
	}
	return entries, nil, nil
}

// stillOff fails if a skill that one list has let go is off for another reason.
func (l *Library) stillOff(ctx context.Context, ref string) error {
	c, err := l.Load(ctx)
	if err != nil {
		return err
	}
	if s, _ := c.Lookup(ref); s != nil && s.Status == Disabled { // one that has gone is not off
		if l.user != "" {
			return about(s.Name, s.unusable).WithHint("only an admin can turn it on")
		}
		return about(s.Name, s.unusable)
	}
	return nil
}

// setListed puts an entry in a list of the home's settings, or takes it out.
func setListed(files store.Files, key, entry string, listed bool) (changed bool, err error) {
	return store.EditList(files, config.File, key, entry, listed, func(other string) bool { return other == entry })
}
