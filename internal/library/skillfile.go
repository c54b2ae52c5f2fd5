package library

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/scan"
)

// FileEdit writes, adds or removes one text file of a skill.
type FileEdit struct {
	Path     string   `json:"path" jsonschema_description:"From the skill's folder."`
	Text     string   `json:"text,omitempty"`
	Revision string   `json:"revision" jsonschema_description:"The skill's, as it was read."`
	Remove   bool     `json:"remove,omitempty"`
	Waive    []string `json:"waive,omitempty" jsonschema_description:"Revisions whose critical findings an admin accepts."`
}

// File returns one file of a skill's bundle.
func (c *Catalog) File(ref, name string) (bundle.File, error) {
	s, err := c.Lookup(ref)
	if err != nil {
		return bundle.File{}, err
	}
	b, err := s.Read()
	if err != nil {
		return bundle.File{}, err
	}
	f, found := b.Find(name)
	if !found {
		return f, fault.New("file_not_found", "skill %q has no file %.200q", s.Name, name).WithHint("see: remit skills show %s", ref)
	}
	return f, nil
}

// EditFile changes one file of a skill of the home, if an install would take the result.
// It writes that file alone, so what the bundle leaves out of the folder stays.
func (l *Library) EditFile(ctx context.Context, ref string, e FileEdit) (installed Installed, err error) {
	if err := e.check(); err != nil {
		return installed, err
	}
	err = l.update(ctx, func(c *Catalog, files store.Files) error {
		s, err := c.Lookup(ref)
		if err == nil {
			err = c.owns([]*Skill{s})
		}
		if err != nil {
			return err
		}
		b, err := s.Read()
		if err != nil {
			return err
		}
		b = e.appliedTo(b)
		listing := Describe(s.listing.Location, s.folder(), b)
		v := vetted{Skill: newSkill(s.source, &listing), scan: scan.Bundle(b)}
		installed = Installed{Name: v.Name, Revision: v.Revision, Path: v.Path, Replaced: true, Waived: len(v.scan.Critical()) > 0, Result: v.scan}
		switch {
		case v.Revision == s.Revision:
			return nil
		case e.Revision != s.Revision:
			return fault.New("skill_changed", "skill %q has changed since it was read", s.Name).WithHint("read it again, and make your change to that")
		}
		if err := c.admitEdit(s, v, b, e.Waive); err != nil {
			return err
		}
		if err := c.recordWaivers(files, v); err != nil {
			return err
		}
		if name := path.Join(s.place(), e.Path); e.Remove {
			err = files.Remove(name)
		} else {
			err = files.WriteFile(name, []byte(e.Text))
		}
		if err != nil {
			return err
		}
		return c.dropWaivers(files, func(other *Skill) bool { return other == s })
	})
	return installed, err
}

func (e FileEdit) check() error {
	unfit := func(part string) bool {
		return skill.Ignored(part) || strings.HasPrefix(part, store.StagingPrefix) || len(part) > 200
	}
	switch {
	case !fs.ValidPath(e.Path) || e.Path == "." || strings.ContainsFunc(e.Path, unicode.IsControl) || slices.ContainsFunc(strings.Split(e.Path, "/"), unfit):
		return fault.New("bundle_invalid", "%.200q cannot be a file of a skill", e.Path).WithHint("give a path within its folder, such as references/notes.md")
	case e.Remove && e.Text != "":
		return fault.New("usage", "a file that is removed takes no text").WithHint("give one of the two")
	case !utf8.ValidString(e.Text) || strings.ContainsRune(e.Text, 0):
		return fault.New("bundle_invalid", "what %s is to hold is not UTF-8 text", e.Path).WithHint("save it as UTF-8, or install the skill anew with that file")
	}
	return checkWaivers(e.Waive)
}

func (e FileEdit) appliedTo(b bundle.Bundle) bundle.Bundle {
	old, _ := b.Find(e.Path)
	b = slices.DeleteFunc(slices.Clone(b), func(f bundle.File) bool { return f.Path == e.Path })
	if !e.Remove {
		b = append(b, bundle.File{Path: e.Path, Executable: old.Executable, Content: []byte(e.Text)})
	}
	slices.SortFunc(b, func(a, b bundle.File) int { return strings.Compare(a.Path, b.Path) })
	return b
}

// admitEdit fails unless the skill old may become v, whose files are b.
func (c *Catalog) admitEdit(old *Skill, v vetted, b bundle.Bundle, waive []string) error {
	if err := b.Check(); err != nil {
		return fault.From(err).WithHint("choose another path")
	}
	switch cause, invalid := v.listing.refusal(); {
	case !v.source.holds(b):
		return fault.New("bundle_too_large", "the skill would have more than %d MiB or %d files", skill.MaxBundleBytes>>20, skill.MaxBundleFiles).WithHint("remove a file first")
	case invalid:
		return fault.New("skill_invalid", "the skill would be invalid: %s", v.cite(cause))
	case v.Name != old.Name && (old.Name != "" || len(c.byName[v.Name]) > 0):
		return fault.New("skill_name_invalid", "an edit cannot give the skill the name %q, since grants go by names", v.Name).WithHint("keep its name, or make a new skill")
	}
	if err := (waivers{c.settings.Waivers, waive}).refusal(v); err != nil {
		return err
	}
	return nil
}
