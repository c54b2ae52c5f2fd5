package library

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/pack"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/presets"
)

const codePackRequired = "builtin_skill_pack_required"

// Pack is an installed pack, or the built-in one.
type Pack struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Description string   `json:"description,omitempty"`
	Digest      string   `json:"digest"`
	Status      Status   `json:"status"`
	Problem     string   `json:"problem,omitempty"`
	Skills      []string `json:"skills"`

	manifest pack.Manifest
	off      *fault.Error // its message goes on from "the skill …"
}

// Packs returns the packs, in the order of discovery.
func (c *Catalog) Packs() []*Pack { return slices.Clone(c.packs) }

func (l *Library) packSources(c *Catalog) (sources []*source) {
	for _, name := range l.entries(c, store.Packs) {
		dir := l.inHome(store.Packs, name)
		if name == presets.PackName || !isDir(dir) {
			continue
		}
		m, err := readManifest(dir)
		if err == nil && (m.Name != name || m.Digest == "") {
			err = fmt.Errorf("its %s is not that of an installed pack named %q", pack.File, name)
		}
		m.Name = name
		s := &source{origin: fromPack, name: name, label: path.Join(store.Packs, name, pack.SkillsFolder), dir: filepath.Join(dir, pack.SkillsFolder)}
		switch p := c.addPack(m); {
		case err != nil:
			p.Problem = strings.ReplaceAll(err.Error(), l.opts.Home+"/", "")
			p.turnOff(Invalid, "is damaged", "replace it with: remit packs install FILE")
			c.gaps = append(c.gaps, gap{s, fault.New("pack_invalid", "pack %q cannot be used: %s", name, p.Problem).WithHint("see: remit packs ls")})
		case !isDir(s.dir):
			p.turnOff(Missing, "is missing", "install it again with: remit packs install FILE")
		default:
			s.key, s.off = s.label, p.off
			s.provider = packProvider{l.folder(c, s, folderRules{shallow: true, boundary: disk.Resolved(dir)}), m}
			sources = append(sources, s)
		}
	}
	return sources
}

// entries names what a folder of the home holds, but for what is hidden.
func (l *Library) entries(c *Catalog, folder string) (names []string) {
	entries, err := os.ReadDir(l.inHome(folder))
	if err != nil && !os.IsNotExist(err) {
		c.gaps = append(c.gaps, gap{&source{}, fault.New(ErrUnavailable.Code, "%s", strings.ReplaceAll(err.Error(), l.opts.Home+"/", ""))})
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

func readManifest(dir string) (pack.Manifest, error) {
	data, err := textfile.Load(os.OpenFile, filepath.Join(dir, pack.File), pack.MaxFileBytes)
	if errors.Is(err, textfile.ErrIrregular) || len(data) > pack.MaxFileBytes {
		return pack.Manifest{}, fmt.Errorf("%s is too large, or not a regular file", pack.File)
	} else if err != nil {
		return pack.Manifest{}, err
	}
	return pack.Parse(data)
}

func newPack(m pack.Manifest) *Pack {
	p := &Pack{Name: m.Name, Version: m.Version, Description: m.Description, Digest: m.Digest, Status: Active, manifest: m}
	p.Skills = slices.AppendSeq([]string{}, maps.Keys(m.Skills))
	slices.Sort(p.Skills)
	return p
}

func (c *Catalog) describePack(m pack.Manifest) *Pack {
	p := newPack(m)
	if slices.Contains(c.settings.DisabledPacks, m.Name) {
		p.turnOff(Disabled, "is turned off", "turn it on with: remit packs enable "+m.Name)
	}
	return p
}

func (c *Catalog) addPack(m pack.Manifest) *Pack {
	c.packs = append(c.packs, c.describePack(m))
	return c.packs[len(c.packs)-1]
}

func (p *Pack) turnOff(status Status, state, hint string) {
	p.Status, p.off = status, fault.New(codePackRequired, "is in the pack %q, and that pack %s", p.Name, state).WithHint("%s", hint)
}

func (c *Catalog) pack(name string) (*Pack, *fault.Error) {
	var names []string
	for _, p := range c.packs {
		if names = append(names, p.Name); p.Name == name {
			return p, nil
		}
	}
	return nil, fault.New("pack_not_found", "there is no pack %q", name).WithHint("%s", didYouMean(name, names, "remit packs ls"))
}

func didYouMean(word string, known []string, command string) string {
	if nearest := fault.Nearest(word, known); nearest != "" {
		return fmt.Sprintf("did you mean %q? See: %s", nearest, command)
	}
	return "see: " + command
}

// requirePack fails unless a pack is in use. The message goes on from "is granted …".
func (c *Catalog) requirePack(name string) *fault.Error {
	p, err := c.pack(name)
	if err != nil {
		return fault.New(codePackRequired, "the pack %q, which is not installed", name).WithHint(`install it with "remit packs install FILE"; %s`, err.Hint)
	}
	if p.off != nil {
		return fault.New(codePackRequired, "the pack %q, which is %s", name, p.Status).WithHint("%s", p.off.Hint)
	}
	return nil
}

// packWithout returns a pack that would have the skill if it were in use.
func (c *Catalog) packWithout(name string) *Pack {
	if i := slices.IndexFunc(c.packs, func(p *Pack) bool { return p.off != nil && p.manifest.Skills[name] != "" }); i >= 0 {
		return c.packs[i]
	}
	return nil
}

// members are the skills that a grant of a whole pack gives: all but those that are disabled.
func (c *Catalog) members(name string) []string {
	p, err := c.pack(name)
	if err != nil || p.off != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Skills), func(member string) bool {
		return slices.ContainsFunc(c.byName[member], func(s *Skill) bool {
			return s.source.origin == fromPack && s.source.name == name && s.unusable != nil && s.unusable.Code == "skill_disabled"
		})
	})
}

// packProvider serves only the revisions that were scanned when the pack was installed.
type packProvider struct {
	*folderProvider
	manifest pack.Manifest
}

func (p packProvider) List(ctx context.Context) ([]Listing, error) {
	listings, err := p.folderProvider.List(ctx)
	if err != nil {
		return nil, err
	}
	modified := func(how string) *fault.Error {
		return fault.New("pack_modified", "%s since the pack was installed", how).WithHint("replace the pack with: remit packs install FILE")
	}
	absent := maps.Clone(p.manifest.Skills)
	for i, l := range listings {
		if l.File == "" {
			continue
		}
		if delete(absent, l.Location); l.Revision == "" || l.Revision != p.manifest.Skills[l.Location] {
			listings[i] = l.refused(modified("the skill has been changed or added"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		listings = append(listings, Listing{Location: name, File: "SKILL.md", Name: name}.refused(modified("the skill has been deleted")))
	}
	return listings, nil
}

// SetPack turns a pack on or off.
func (l *Library) SetPack(ctx context.Context, name string, on bool) (change Change, err error) {
	err = l.update(ctx, func(c *Catalog, files store.Files) (err error) {
		if _, missing := c.pack(name); missing != nil && (!on || !slices.Contains(c.settings.DisabledPacks, name)) {
			return missing
		}
		change = Change{Name: name, before: c}
		change.Changed, err = setListed(files, config.KeyDisabledPacks, name, !on)
		return err
	})
	return l.assess(ctx, change, err)
}

// RemovePack deletes a pack's skills. While an agent is granted one of them by
// name, the list of them stays, so that the grant can say which pack it lacks.
// To remove the pack again deletes that too.
func (l *Library) RemovePack(ctx context.Context, name string) (change Change, err error) {
	err = l.update(ctx, func(c *Catalog, files store.Files) error {
		p, missing := c.pack(name)
		switch {
		case missing != nil:
			return missing
		case name == presets.PackName:
			return fault.New("pack_built_in", "the pack %q is part of the program", name).WithHint("turn it off with: remit packs disable %s", name)
		}
		change = Change{Name: name, Changed: true, before: c}
		folder, remove := path.Join(store.Packs, name), files.Remove
		if p.Status != Missing && p.Status != Invalid && c.grantedByName(p) {
			remove = func(folder string) error { return files.WriteTree(folder, store.Tree(p.manifest.Alone())) }
		}
		if err := remove(folder); err != nil {
			return err
		}
		_, err := setListed(files, config.KeyDisabledPacks, name, false)
		return cmp.Or(err, c.dropWaivers(files, comingFrom(fromPack, name)))
	})
	return l.assess(ctx, change, err)
}

func (c *Catalog) grantedByName(p *Pack) bool {
	for _, agent := range c.agents {
		if slices.ContainsFunc(agent.grants, func(g grantLine) bool { return g.pack == "" && p.manifest.Skills[g.name] != "" }) {
			return true
		}
	}
	return false
}
