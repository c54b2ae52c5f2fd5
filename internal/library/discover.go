package library

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill"
)

// maxFolders ends a search that a link has led into a whole disk.
const maxFolders = maxListings - 1

// candidate is a skill's folder, or a place that may hold one and cannot be read.
type candidate struct {
	location string
	file     string
	stamp    store.Stamp
	err      error
}

// folder is a place to search.
type folder struct {
	location string // from the root, as the user reaches it
	real     string // absolute, with no symlink in it
}

// findings are what one folder holds.
type findings struct {
	folders, links []folder
	candidates     []candidate
}

type walk struct {
	folderRules
	root string
	top  folder
}

// discover finds the skills below root, by location. It follows links to
// folders, enters no folder twice, and does not look inside a skill.
func discover(ctx context.Context, root string, rules folderRules) ([]candidate, error) {
	top, err := filepath.EvalSymlinks(root)
	switch absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR); {
	case absent && !disk.IsLink(root) && !rules.required:
		return nil, nil
	case absent:
		return nil, errors.New("there is no such folder")
	case err != nil:
		return nil, err
	case !rules.admits(top):
		return []candidate{{location: ".", err: errLinkEscapes()}}, nil
	}
	w := walk{rules, root, folder{".", top}}
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	file := skillFile(entries)
	if file != "" && rules.topMayBeSkill {
		return []candidate{{location: ".", file: file, stamp: store.StampOf(root, entries)}}, nil
	}
	all := w.below(w.top, entries)
	if file != "" {
		// Taken as a skill, the root would swallow every other.
		all.refuse(".", fault.New("skill_misplaced", "a SKILL.md lies directly in the skills folder").WithHint("move it into a folder of its own"))
	}
	if err := w.descend(ctx, &all); err != nil {
		return nil, err
	}
	slices.SortStableFunc(all.candidates, func(a, b candidate) int { return strings.Compare(a.location, b.location) })
	return all.candidates[:min(len(all.candidates), maxListings)], nil
}

func (w walk) descend(ctx context.Context, all *findings) error {
	seen := map[string]bool{w.top.real: true}
	for len(all.folders)+len(all.links) > 0 {
		// A folder goes before any link to it, since a skill may take its folder's name.
		level := all.folders
		if all.folders = nil; len(level) == 0 {
			level, all.links = all.links, nil
		}
		level = slices.DeleteFunc(level, func(f folder) bool {
			was := seen[f.real]
			seen[f.real] = true
			return was
		})
		if len(seen) > maxFolders {
			all.refuse(".", fault.New("skill_root_too_large", "the search stopped after %d folders", maxFolders).
				WithHint("link the skills themselves, not a large tree that holds them"))
			return nil
		}
		each := make([]findings, len(level))
		if err := inParallel(ctx, len(level), func(i int) { each[i] = w.search(level[i]) }); err != nil {
			return err
		}
		for _, f := range each {
			all.folders, all.links = append(all.folders, f.folders...), append(all.links, f.links...)
			all.candidates = append(all.candidates, f.candidates...)
		}
	}
	return nil
}

func (w walk) search(f folder) (found findings) {
	dir := w.root + "/" + f.location
	entries, err := os.ReadDir(dir)
	switch file := skillFile(entries); {
	case err != nil:
		found.refuse(f.location, err)
	case file != "":
		found.candidates = []candidate{{location: f.location, file: file, stamp: store.StampOf(dir, entries)}}
	case !w.shallow:
		return w.below(f, entries)
	}
	return found
}

func skillFile(entries []fs.DirEntry) string {
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return skill.IsSkillFile(e.Name()) && !e.IsDir() }); i >= 0 {
		return entries[i].Name()
	}
	return ""
}

// below returns the folders in parent that are worth a search, and the links that cannot be followed.
func (w walk) below(parent folder, entries []fs.DirEntry) (found findings) {
	for _, entry := range entries {
		name := entry.Name()
		location := path.Join(parent.location, name)
		switch {
		case skill.Ignored(name) || strings.HasPrefix(name, store.StagingPrefix):
		case holdsDependencies(name) && !w.shallow && !isFile(filepath.Join(parent.real, name, "SKILL.md")):
		case entry.IsDir():
			found.folders = append(found.folders, folder{location, filepath.Join(parent.real, name)})
		case entry.Type()&fs.ModeSymlink != 0:
			switch target, err := filepath.EvalSymlinks(filepath.Join(parent.real, name)); {
			case err != nil:
				found.refuse(location, fault.New("skill_link_broken", "the link leads nowhere").WithHint("mend it or remove it"))
			case !isDir(target):
			case !w.admits(target):
				found.refuse(location, errLinkEscapes())
			case !disk.Within(parent.real, target) && !disk.Within(w.top.real, target):
				// A link upwards is a loop, and could reach the snapshots in the home.
				found.links = append(found.links, folder{location, target})
			}
		}
	}
	return found
}

func (f *findings) refuse(location string, err error) {
	f.candidates = append(f.candidates, candidate{location: location, err: err})
}

func errLinkEscapes() error {
	return fault.New("skill_link_escapes", "the link leads out of the project, pack, plugin or user's folder").WithHint("put a copy in its place")
}

// holdsDependencies knows the folders of other people's code, whose skills the user did not choose.
func holdsDependencies(name string) bool {
	switch name {
	case "vendor", "venv", "site-packages", "bower_components", "Pods", ".tox", ".yarn", ".pnpm-store", ".terraform":
		return true
	}
	return false
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
