package library

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/skill/review"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/scan"
)

// InstallOptions say what an install may override.
type InstallOptions struct {
	Force bool     // replace what is installed under the name, or take the place of a granted skill
	Waive []string // revisions whose critical findings are accepted
	// Consult, if set, adds a model's opinion to the report of one skill, before it is installed.
	Consult func(context.Context, bundle.Bundle, *review.Report) error
}

// Installed is a skill that has been put in the home.
type Installed struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	Path     string `json:"path"` // of its SKILL.md
	Replaced bool   `json:"replaced"`
	Waived   bool   `json:"waived"`
	scan.Result
	Opinion *review.Opinion `json:"opinion,omitempty"`
	// Warnings say why a grant of the name would not get this skill.
	Warnings []*fault.Error `json:"warnings,omitempty"`
}

// Install scans the one skill in a folder or an archive, and copies it into the
// home. The bytes that are stored are those that were scanned.
func (l *Library) Install(ctx context.Context, from string, opts InstallOptions) (installed Installed, err error) {
	if err := checkWaivers(opts.Waive); err != nil {
		return installed, err
	}
	err = withFolder(ctx, from, skillArchive, func(dir string) error {
		found, err := survey(ctx, &source{dir: dir, label: labelOf(from)}, folderRules{boundary: disk.Resolved(dir)})
		if err != nil {
			return err
		}
		if err := found.holdsOne(from); err != nil {
			return err
		}
		all, err := vet(ctx, found)
		if err != nil {
			return err
		}
		opinion, err := l.consult(ctx, &all[0], opts)
		if err != nil {
			return err
		}
		installed, err = l.put(ctx, all[0], opts)
		installed.Opinion = opinion
		return err
	})
	return installed, err
}

// InstallFrom is Install for a path among files that are not on disk, such as a delegation's output.
func (l *Library) InstallFrom(ctx context.Context, files bundle.Bundle, path string, opts InstallOptions) (installed Installed, err error) {
	err = withFiles(files, path, func(path string) (err error) {
		installed, err = l.Install(ctx, path, opts)
		return err
	})
	return installed, err
}

func (c *Catalog) holdsOne(from string) error {
	var places []string
	for _, s := range c.skills {
		if s.Status != Shadowed {
			places = append(places, s.listing.Location)
		}
	}
	if len(places) > 1 {
		return fault.New("skill_ambiguous", "%s holds %d skills:%s", from, len(places), bullets(places)).
			WithHint("name the folder of one, or install them all with: remit packs install")
	}
	return c.RequireSkills(from)
}

// RequireSkills fails if the catalog of what is at path is empty.
func (c *Catalog) RequireSkills(path string) error {
	if len(c.skills) > 0 {
		return nil
	}
	hint := `a skill is a folder with a SKILL.md; "remit skills new" makes one`
	if len(c.gaps) > 0 {
		hint = c.gaps[0].err.Text()
	}
	return fault.New("skill_not_found", "there is no SKILL.md in %s", path).WithHint("%s", hint)
}

func (l *Library) put(ctx context.Context, v vetted, opts InstallOptions) (installed Installed, err error) {
	err = l.update(ctx, func(c *Catalog, files store.Files) error {
		folder, replaced, err := l.admit(c, v, opts)
		if err != nil {
			return err
		}
		b, err := v.Read()
		if err != nil {
			return err
		}
		if err := c.recordWaivers(files, v); err != nil {
			return err
		}
		installed = Installed{
			Name: v.Name, Revision: v.Revision, Path: l.inHome(folder, v.listing.File),
			Replaced: replaced, Waived: len(v.scan.Critical()) > 0, Result: v.scan,
		}
		if nearer := c.holder(v.Name); nearer != nil && nearer.Status == Active && nearer.source.origin == fromProject {
			installed.Warnings = append(installed.Warnings, fault.New("skill_shadowed", "in this project, %s shadows the skill", nearer.place()))
		} else if slices.Contains(c.settings.DisabledSkills, v.Name) || slices.Contains(c.userDisabled, v.Name) {
			installed.Warnings = append(installed.Warnings, fault.New("skill_disabled", "the name is disabled").WithHint("turn it on with: remit skills enable %s", v.Name))
		}
		if err := files.WriteTree(folder, store.Tree(b)); err != nil {
			return err
		}
		return c.dropWaivers(files, func(s *Skill) bool { return s.place() == folder }, v)
	})
	return installed, err
}

// admit is placeFor, for a skill that nothing else keeps out.
func (l *Library) admit(c *Catalog, v vetted, opts InstallOptions) (folder string, replaces bool, err error) {
	if err := (waivers{c.settings.Waivers, opts.Waive}).refusal(v); err != nil {
		return "", false, err
	}
	if folder, replaces, err = l.placeFor(c, v.Name, v.Revision, opts.Force); err == nil && !opts.Force {
		err = c.displaces(v.Name, v.Revision)
	}
	return folder, replaces, err
}

// displaces fails if a new skill of the home would shadow a different one that an agent is granted.
func (c *Catalog) displaces(name, revision string) error {
	old, agents := c.holder(name), c.Holders()[name]
	if old == nil || old.Status != Active || old.Revision == revision || old.source.origin == fromProject || len(agents) == 0 {
		return nil
	}
	return fault.New("skill_granted", "the new skill would take the place of %s%s", old.place(), c.grantedTo(name)).
		WithOption("choose another name, or use {} to give them the new one", "force")
}

func (c *Catalog) grantedTo(name string) string {
	if agents := c.Holders()[name]; len(agents) > 0 {
		return ", which is granted to " + strings.Join(agents, ", ")
	}
	return ""
}

// placeFor returns the folder of the home that a skill is to have, and whether it replaces one.
func (l *Library) placeFor(c *Catalog, name, revision string, force bool) (folder string, replaces bool, err error) {
	if err := c.rivalIn(fromPack, name, revision); err != nil && l.user == "" { // a user's skill shadows a pack's
		return "", false, err
	}
	old := c.inHome(name)
	if len(old) == 0 {
		// A skill too broken to have its name is known by its folder.
		old = slices.DeleteFunc(c.Skills(), func(s *Skill) bool {
			return s.source.origin != l.origin() || s.listing.Location != name || s.Name != ""
		})
	}
	switch folder = l.own(store.Skills, name); {
	case len(old) == 0:
		if entries, err := os.ReadDir(l.inHome(folder)); len(entries) > 0 || disk.IsLink(l.inHome(folder)) || err != nil && !os.IsNotExist(err) {
			return "", false, fault.New("skill_exists", "%s is taken by something that is not the skill %q", folder, name).WithHint("move it out of the way")
		}
		return folder, false, nil
	case !force && old[0].Revision == revision:
		return "", false, fault.New("skill_exists", "skill %q is already installed, at this very revision", name).WithHint("there is nothing to do")
	case !force:
		return "", false, fault.New("skill_exists", "skill %q is already installed, in %s%s", name, old[0].place(), c.grantedTo(name)).WithOption("install with {} to replace it, or choose another name", "force")
	}
	if err := c.owns(old); err != nil {
		return "", false, err
	}
	return old[0].place(), true, l.replaceable(old[0].place(), "remit skills rm "+old[0].ID)
}

// replaceable fails for a folder of the home that holds a history, which no install brings back.
func (l *Library) replaceable(folder, remove string) error {
	if _, err := os.Lstat(l.inHome(folder, ".git")); err == nil && !disk.IsLink(l.inHome(folder)) {
		return fault.New("skill_not_owned", "%s is a git checkout, and to replace it would delete its history", folder).
			WithHint("update it with git, or first delete it with: %s", remove)
	}
	return nil
}

func (c *Catalog) inHome(name string) []*Skill {
	return slices.DeleteFunc(slices.Clone(c.byName[name]), func(s *Skill) bool { return s.source.origin != c.origin() })
}

// rivalIn fails if a new skill and one from that origin would both be duplicates.
func (c *Catalog) rivalIn(from origin, name, revision string) *fault.Error {
	for _, s := range c.byName[name] {
		if _, invalid := s.listing.refusal(); s.source.origin == from && s.Status != Disabled && !invalid && s.Revision != revision {
			return fault.New("skill_duplicate_name", "%q is the name of a different skill, %s", name, s.place()).
				WithHint("give the new one another name, or turn that one off with: remit skills disable %s", s.ID)
		}
	}
	return nil
}

// owns fails unless there is one skill, which can be deleted with no effect outside the home's skills.
func (c *Catalog) owns(skills []*Skill) error {
	s := skills[0]
	switch {
	case len(skills) > 1:
		return fault.New("skill_ambiguous", "%s and %s both have the name %q", s.place(), skills[1].place(), s.Name).
			WithHint("remove one by its id, such as: remit skills rm %s", s.ID)
	case c.user != "" && s.source.origin != fromOwn:
		return fault.New("forbidden", "%s is shared, so only an admin may change it", s.place()).WithHint("you can turn it off for your own runs")
	case s.source.origin != c.origin() || !disk.Within(disk.Resolved(filepath.Dir(filepath.Join(c.home, s.place()))), disk.Resolved(filepath.Join(c.home, c.own(store.Skills)))):
		return fault.New("skill_not_owned", "%s does not lie in the home's own skills, so Remit does not change it", s.place()).
			WithHint("turn it off with: remit skills disable %s", s.ID)
	}
	return nil
}

// Remove deletes a skill of the home, by its name or its id. Of a linked folder, it deletes the link.
func (l *Library) Remove(ctx context.Context, ref string) (change Change, err error) {
	err = l.update(ctx, func(c *Catalog, files store.Files) error {
		s, err := c.Lookup(ref)
		if err != nil {
			return err
		}
		meant := c.inHome(s.Name)
		if ref == s.ID || s.Name == "" || len(meant) == 0 {
			meant = []*Skill{s}
		}
		if err := c.owns(meant); err != nil {
			return err
		}
		change = Change{Name: meant[0].place(), Changed: true, before: c}
		if err := files.Remove(change.Name); err != nil {
			return err
		}
		return c.dropWaivers(files, func(s *Skill) bool { return s == meant[0] })
	})
	return l.assess(ctx, change, err)
}
