package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

const (
	legacyInput = "input/skills" // where a V2 folder has its bundles

	maxLegacyBundleBytes = 32 << 20
	maxLegacyBytes       = 512 << 20
)

// legacyPlaces are where bundles are looked for. The first that has a name wins.
var legacyPlaces = []string{"snapshot", "snapshot/skills", "snapshot/bundles", legacyInput, "skills", "."}

// Legacy is what a delegation's folder from before manifests says of its agent.
type Legacy struct {
	// Version is 2 if the bundles are in input/skills alone, and otherwise 3.
	Version int
	// These are from the profile. All but AgentID may be empty.
	DelegationID, AgentID, Description, Prompt, Model, Task string
	// Grant holds the granted skills that can be used, and is what Freeze takes.
	Grant []skill.Granted
	// Notes name each alias, and each skill that is not in Grant.
	Notes []string
	// Partial is set if a granted skill is not in Grant.
	Partial bool
	// Digest covers the profile, Grant and the ids left out of it, and no path.
	Digest string
}

// IsLegacy reports whether folder has a profile, or the bundles of a V2 delegation.
func IsLegacy(folder fs.FS) bool {
	return slices.ContainsFunc(append([]string{legacyInput}, legacyProfiles...), func(name string) bool {
		dir, base := path.Split(name)
		entries, _ := fs.ReadDir(folder, path.Clean(dir)) // listed, not opened, so that a link counts and is refused later
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == base })
	})
}

// DeriveLegacy works out a manifest's entries from a profile's grant and the
// bundles beside it. With no profile, the grant is what input/skills holds. The
// same files always give the same result, and no text in them is used as a path.
func DeriveLegacy(folder fs.FS) (*Legacy, error) {
	d := &deriver{folder: folder, room: maxLegacyBytes, taken: map[string]bool{}}
	profile, err := readLegacyProfile(folder)
	if err != nil {
		return nil, err
	}
	if err := d.listBundles(); err != nil {
		return nil, err
	}
	d.Legacy = profile.describe()
	grant, stated := profile.grant()
	if _, err := fs.Stat(folder, path.Join("snapshot", manifestFile)); err == nil && !stated {
		return nil, fault.New("import_unrecognised", "it has a manifest and no grant, so it is no V2 or V3 delegation").
			WithHint(`to move a run of Remit's, use "remit export"`)
	}
	switch {
	case profile.content == nil:
		d.note("there is no %s, so the grant is what %s holds", profileFile, legacyInput)
		d.grantInput()
	case !stated:
		d.note("%s has no grant, so the manifest is empty", profileFile)
	}
	for _, g := range grant {
		d.grant(g)
	}
	if d.err != nil {
		return nil, d.err
	}
	d.conclude(profile.content)
	return &d.Legacy, nil
}

type deriver struct {
	Legacy
	folder  fs.FS
	bundles []*legacyBundle
	taken   map[string]bool
	lost    []string
	room    int
	err     error
}

// legacyBundle is a folder that may be a skill. It is read only if a grant needs it.
type legacyBundle struct {
	path string
	name string // by its folder
	link bool

	read, used bool
	files      bundle.Bundle
	doc        skill.Document
	invalid    error
}

func (d *deriver) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func (d *deriver) lose(id, format string, args ...any) {
	d.Partial, d.lost = true, append(d.lost, id)
	d.note("granted skill %.130q is left out: %s", id, fmt.Sprintf(format, args...))
}

func (d *deriver) listBundles() error {
	for _, place := range legacyPlaces {
		if info, err := fs.Stat(d.folder, place); errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir()) {
			continue
		}
		entries, err := fs.ReadDir(d.folder, place)
		if err != nil {
			return err
		}
		for _, e := range entries {
			stem, suffixed := strings.CutSuffix(e.Name(), bundleSuffix)
			b := &legacyBundle{path: path.Join(place, e.Name()), link: e.Type()&fs.ModeSymlink != 0}
			b.name, _ = skill.Canonical(stem)
			onlySkills := place != "." && place != "snapshot"
			if (e.IsDir() || b.link) && !skill.Ignored(e.Name()) && (suffixed || onlySkills || d.hasSkillFile(b.path)) {
				d.bundles = append(d.bundles, b)
			}
		}
	}
	return nil
}

func (d *deriver) hasSkillFile(dir string) bool {
	entries, _ := fs.ReadDir(d.folder, dir) // a folder that cannot be listed is not known to be a skill
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return skill.IsSkillFile(e.Name()) })
}

// load reads a bundle, once. Trouble of the host's fails the whole derivation,
// since it would give another manifest on another day.
func (d *deriver) load(b *legacyBundle) *legacyBundle {
	if b.read || d.err != nil {
		return b
	}
	if b.read = true; b.link {
		b.invalid = fault.New("bundle_symlink", "it is a symlink")
		return b
	}
	files, err := fs.Sub(d.folder, b.path)
	if err != nil {
		b.invalid = fault.New("bundle_invalid", "its name is not UTF-8")
		return b
	}
	b.files, b.invalid = bundle.Read(files, bundle.Options{
		MaxBytes: maxLegacyBundleBytes, MaxFiles: skill.MaxBundleFiles,
		Ignore: func(_ string, e fs.DirEntry) bool { return skill.Ignored(e.Name()) },
	})
	if _, coded := errors.AsType[*fault.Error](b.invalid); b.invalid != nil && !coded {
		d.err = fmt.Errorf("%s: %w", b.path, b.invalid)
	} else if b.invalid == nil {
		b.doc, b.invalid = skill.Load(b.files, path.Base(b.path))
	}
	for _, f := range b.files {
		if d.room -= len(f.Content); d.room < 0 {
			d.err = fault.New("import_too_large", "its skills take more than %d MiB", maxLegacyBytes>>20)
		}
	}
	return b
}

// grantInput takes each bundle of a V2 folder under its own name.
func (d *deriver) grantInput() {
	for _, b := range d.bundles {
		if path.Dir(b.path) != legacyInput {
			continue
		}
		if name := d.load(b).doc.Name; b.invalid != nil {
			d.take(b.name, b)
		} else if !d.taken[name] {
			d.take(name, b)
		}
	}
}

func (d *deriver) grant(g legacyGrant) {
	name, aliased := skill.Canonical(g.id)
	if aliased {
		d.note("the grant has %q, the old name of %q (%s)", g.id, name, skill.CodeNameAliased)
	}
	switch {
	case g.kind != "" && g.kind != "skill":
		d.lose(g.id, "its type is %.40q, and only single skills can be derived", g.kind)
		return
	case d.taken[name]:
		return
	case !skill.ValidName(name):
		d.lose(g.id, "it is not a kebab-case name, and has no alias (skill_name_invalid)")
		return
	}
	i := slices.IndexFunc(d.bundles, func(b *legacyBundle) bool { return b.name == name })
	if i < 0 {
		i = slices.IndexFunc(d.bundles, func(b *legacyBundle) bool { return d.load(b).doc.Name == name })
	}
	if i < 0 {
		d.taken[name] = true
		d.lose(g.id, "the folder has no bundle for it (skill_not_found)")
		return
	}
	d.take(name, d.load(d.bundles[i]))
}

func (d *deriver) take(name string, b *legacyBundle) {
	d.taken[name], b.used = true, true
	switch {
	case b.invalid != nil:
		d.lose(name, "%s: %v (%s)", b.path, b.invalid, fault.Code(b.invalid))
		return
	case b.doc.Name != name:
		d.lose(name, "%s calls itself %q (skill_invalid)", b.path, b.doc.Name)
		return
	}
	for _, diagnostic := range b.doc.Diagnostics {
		if diagnostic.Code == skill.CodeNameAliased {
			d.note("%s: %s (%s)", b.path, diagnostic.Message, diagnostic.Code)
		}
	}
	d.Grant = append(d.Grant, skill.Granted{
		Name: name, Description: b.doc.Description, Revision: b.files.Revision(), ExplicitOnly: b.doc.ExplicitOnly,
		Read: func() (bundle.Bundle, error) { return b.files, nil },
	})
}

func (d *deriver) conclude(profile []byte) {
	const mostListed = 20
	var unused []string
	d.Version = 3
	if len(d.bundles) > 0 && !slices.ContainsFunc(d.bundles, func(b *legacyBundle) bool { return path.Dir(b.path) != legacyInput }) {
		d.Version = 2
	} else if _, err := fs.Stat(d.folder, legacyInput); err == nil && len(d.bundles) == 0 {
		d.Version = 2
	}
	for _, b := range d.bundles {
		if !b.used {
			unused = append(unused, b.path)
		}
	}
	if more := len(unused) - mostListed; more > 0 {
		unused = append(unused[:mostListed], fmt.Sprintf("and %d more", more))
	}
	if len(unused) > 0 {
		d.note("left out, as not granted or as a second copy: %s", strings.Join(unused, ", "))
	}
	slices.SortFunc(d.Grant, func(a, b skill.Granted) int { return strings.Compare(a.Name, b.Name) })
	covered := fmt.Appendf(nil, "%s %q\n", event.Digest(profile), d.lost)
	for _, g := range d.Grant {
		covered = fmt.Appendf(covered, "%s %s\n", g.Name, g.Revision)
	}
	d.Digest = event.Digest(covered)
}
