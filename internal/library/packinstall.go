package library

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/pack"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/presets"
)

// PackOptions say how to build or install a pack.
type PackOptions struct {
	InstallOptions
	// Name and Version take the place of those in pack.json. With neither, the name is the folder's.
	Name, Version string
	Digest        string // if set, the skills must have exactly this digest
	Skip          bool   // leave out the skills that cannot be accepted, rather than refuse the pack
	Repack        bool   // BuildPack checks the skills against their pack.json, as an install does
}

// PackResult is a pack that has been built or installed.
type PackResult struct {
	*Pack
	Replaced string         `json:"replaced,omitempty"` // the version that it took the place of
	Skipped  []*fault.Error `json:"skipped,omitempty"`
	// Warnings name each agent that could be given work before, and now cannot.
	Warnings []*fault.Error `json:"warnings,omitempty"`
}

// packDraft is a folder of skills on its way to being a pack.
type packDraft struct {
	pack.Manifest
	opts     PackOptions
	skills   []vetted
	accepted []vetted
	skipped  []*fault.Error
}

// BuildPack scans the skills in a folder or an archive and writes them as a pack
// to the file out, or to NAME-VERSION.zip. It needs no home.
func BuildPack(ctx context.Context, from, out string, opts PackOptions) (result PackResult, file string, err error) {
	err = withPack(ctx, from, opts, !opts.Repack, func(d *packDraft) error {
		file = cmp.Or(out, d.Name+"-"+d.Version+".zip")
		if _, err := os.Lstat(file); err == nil && !opts.Force {
			return fault.New("pack_exists", "%s already exists", file).WithOption("use {} to replace it", "force")
		}
		if err := d.admit(waivers{given: opts.Waive}.refusal); err != nil {
			return err
		}
		result = PackResult{Pack: newPack(d.Manifest), Skipped: d.skipped}
		if err := disk.Write(file, func(w io.Writer) error { return pack.WriteZip(w, d.files()) }); err != nil {
			return err
		}
		return os.Chmod(file, 0o644)
	})
	return result, file, err
}

// InstallPack scans the skills in a folder or an archive, and installs all of them or none.
func (l *Library) InstallPack(ctx context.Context, from string, opts PackOptions) (result PackResult, err error) {
	change := Change{Changed: true}
	err = withPack(ctx, from, opts, false, func(d *packDraft) error {
		return l.update(ctx, func(c *Catalog, files store.Files) error {
			if old, _ := c.pack(d.Name); old != nil && old.Status != Missing {
				if result.Replaced = cmp.Or(old.Version, "unknown"); !opts.Force {
					return fault.New("pack_exists", "pack %q is already installed, at version %s", d.Name, result.Replaced).WithOption("use {} to replace it", "force")
				}
			}
			folder := path.Join(store.Packs, d.Name)
			if err := l.replaceable(folder, "remit packs rm "+d.Name); err != nil {
				return err
			}
			w := waivers{c.settings.Waivers, opts.Waive}
			err := d.admit(func(v vetted) *fault.Error { return cmp.Or(w.refusal(v), c.rivalIn(fromHome, v.Name, v.Revision)) })
			if err == nil {
				err = c.recordWaivers(files, d.accepted...)
			}
			if err != nil {
				return err
			}
			result.Pack, result.Skipped, change.before = c.describePack(d.Manifest), d.skipped, c
			if err := files.WriteTree(folder, d.files()); err != nil {
				return err
			}
			return c.dropWaivers(files, comingFrom(fromPack, d.Name), d.accepted...)
		})
	})
	change, err = l.assess(ctx, change, err)
	result.Warnings = change.Warnings
	return result, err
}

// withPack calls use with the scanned skills at from. Unless they are being
// built anew, they must be those that their pack.json lists.
func withPack(ctx context.Context, from string, opts PackOptions, anew bool, use func(*packDraft) error) error {
	if err := checkWaivers(opts.Waive); err != nil {
		return err
	}
	return withFolder(ctx, from, packArchive, func(dir string) error {
		d := &packDraft{opts: opts}
		if err := d.name(dir); err != nil {
			return err
		}
		found, err := survey(ctx, &source{origin: fromPack, dir: dir, label: labelOf(from)}, folderRules{boundary: disk.Resolved(dir)})
		if err != nil {
			return err
		}
		if err := found.RequireSkills(from); err != nil {
			return err
		}
		if d.skills, err = vet(ctx, found); err != nil {
			return err
		}
		switch digest := d.Seal(revisionsOf(d.skills)).Digest; {
		case !anew && d.Digest != "" && d.Digest != digest:
			return fault.New("pack_modified", "the skills in %s are not those that its %s lists", from, pack.File).WithHint("get the pack again, or build it anew with: remit packs build")
		case opts.Digest != "" && opts.Digest != digest:
			return fault.New("pack_modified", "%s has the digest %s, not %.64s", from, digest, opts.Digest).WithHint(`give the digest that "remit packs build" printed, not one of the file; if you did, ask its sender for the pack again`)
		}
		for _, g := range found.gaps {
			d.skipped = append(d.skipped, g.err)
		}
		return use(d)
	})
}

// name reads pack.json, from the top or from within the one folder that an archive is often wrapped in.
func (d *packDraft) name(dir string) (err error) {
	d.Manifest, err = readManifest(dir)
	if entries, _ := os.ReadDir(dir); errors.Is(err, fs.ErrNotExist) && len(entries) == 1 && entries[0].IsDir() {
		d.Manifest, err = readManifest(filepath.Join(dir, entries[0].Name()))
	}
	if _, coded := errors.AsType[*fault.Error](err); coded {
		return err
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.New("pack_invalid", "%w", err).WithHint("mend it or remove it")
	}
	d.Name, d.Version = cmp.Or(d.opts.Name, d.Name, strings.ToLower(filepath.Base(dir))), cmp.Or(d.opts.Version, d.Version, "0.0.0")
	if d.Name == presets.PackName {
		return fault.New("pack_built_in", "%q is the name of the built-in pack", d.Name).WithOption("give another with {}", "name")
	}
	return d.Check()
}

func revisionsOf(skills []vetted) map[string]string {
	revisions := make(map[string]string, len(skills))
	for _, v := range skills {
		revisions[v.Name] = v.Revision
	}
	return revisions
}

// admit settles which skills the pack holds.
func (d *packDraft) admit(refusal func(vetted) *fault.Error) error {
	var refusals []*fault.Error
	for _, v := range d.skills {
		if err := refusal(v); err != nil {
			refusals = append(refusals, err)
		} else {
			d.accepted = append(d.accepted, v)
		}
	}
	switch {
	case len(d.accepted) == 0:
		return refuseAll(refusals, "a pack needs at least one skill", false)
	case len(refusals) > 0 && !d.opts.Skip:
		return refuseAll(refusals, "the pack is refused whole", true)
	}
	d.Manifest, d.skipped = d.Seal(revisionsOf(d.accepted)), append(d.skipped, refusals...)
	return nil
}

func (d *packDraft) files() iter.Seq2[bundle.File, error] {
	byName := make(map[string]*Skill, len(d.accepted))
	for _, v := range d.accepted {
		byName[v.Name] = v.Skill
	}
	return d.Files(func(name string) (bundle.Bundle, error) { return byName[name].Read() })
}
