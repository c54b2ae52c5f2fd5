package library

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/archive"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// The limits of an archive of one skill, and of one of many.
var (
	skillArchive = archive.Limits{Bytes: skill.MaxBundleBytes + 2<<20, Entries: 2 * skill.MaxBundleFiles}
	packArchive  = archive.Limits{Bytes: 1 << 30, Entries: 100_000}
)

// Examine calls use with a catalog of just what is at path: a tree of skills,
// one skill, its SKILL.md, or an archive. Each skill's Path is relative to that
// tree. It needs no home, and the catalog cannot be read once use has returned.
func Examine(ctx context.Context, path string, use func(*Catalog) error) error {
	limits := packArchive
	if strings.HasSuffix(path, ".skill") {
		limits = skillArchive
	}
	return withFolder(ctx, path, limits, func(dir string) error {
		c, err := survey(ctx, &source{dir: dir, label: labelOf(path)}, folderRules{})
		if err != nil {
			return err
		}
		return use(c)
	})
}

// survey lists one folder that is no part of the library.
func survey(ctx context.Context, s *source, rules folderRules) (*Catalog, error) {
	rules.topMayBeSkill = rules.topMayBeSkill || !rules.shallow
	s.provider = &folderProvider{folderRules: rules, root: s.dir, label: s.label, maxBytes: s.maxBytes(), now: time.Now}
	c := &Catalog{}
	if err := c.index(ctx, []*source{s}); err != nil {
		return nil, err
	}
	if len(c.gaps) > 0 && errors.Is(c.gaps[0].err, ErrUnavailable) {
		return nil, c.gaps[0].err
	}
	return c, nil
}

// labelOf is the folder or archive that a user means by path.
func labelOf(path string) string {
	if skill.IsSkillFile(filepath.Base(path)) && !isDir(path) {
		return filepath.Dir(path)
	}
	return filepath.Clean(path)
}

// withFolder calls use with the absolute path of a folder, which it unpacks first if path is an archive.
func withFolder(ctx context.Context, path string, limits archive.Limits, use func(dir string) error) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fault.New("file_not_found", "%s does not exist", path).WithHint("name a folder or an archive")
	} else if err != nil {
		return fault.New("path_unreadable", "%w", err).WithHint("name a folder or an archive that you can read")
	}
	dir, err := filepath.Abs(labelOf(path))
	if err != nil {
		return err
	}
	if isDir(dir) {
		return use(dir)
	}
	name := filepath.Base(dir)
	for _, extension := range []string{".zip", ".tar.gz", ".tgz", ".skill"} {
		name = strings.TrimSuffix(name, extension)
	}
	return withScratch(name, func(dir string) error {
		if err := archive.Unpack(ctx, path, dir, limits); err != nil {
			return err
		}
		return use(dir)
	})
}

// withScratch calls use with an empty folder of that name, which a skill at its top may take as its own.
func withScratch(name string, use func(dir string) error) error {
	scratch, err := os.MkdirTemp("", "remit-")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveAll(scratch) }() // the system clears what this leaves
	dir := filepath.Join(scratch, filepath.Clean("/"+name))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return use(dir)
}

// withFiles calls use with where path is, once files have been written out.
func withFiles(files bundle.Bundle, path string, use func(path string) error) error {
	path = filepath.Clean(strings.TrimPrefix(path+"/", "/output/"))
	return withScratch("_output", func(dir string) error {
		if err := files.Write(dir, 0o644); err != nil {
			return err
		}
		if _, err := os.Stat(filepath.Join(dir, path)); err != nil || !filepath.IsLocal(path) {
			return fault.New("file_not_found", "the delegation's output has no %s", path).WithHint(`name a folder of the output, or "." for all of it`)
		}
		err := use(filepath.Join(dir, path))
		if f, ok := errors.AsType[*fault.Error](err); ok {
			f = fault.From(f)
			f.Message, f.Hint = strings.ReplaceAll(f.Message, dir, "/output"), strings.ReplaceAll(f.Hint, dir, "/output")
			return f
		}
		return err
	})
}
