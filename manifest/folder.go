package manifest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill/bundle"
)

// Folder is a snapshot on disk.
type Folder struct {
	snapshot *Snapshot
	dir      string
	cache    cache
}

// In returns the snapshot's folder at dir. Its bundles are hard links into
// cacheDir, which all snapshots of a home share.
func (s *Snapshot) In(dir, cacheDir string) Folder {
	return Folder{snapshot: s, dir: dir, cache: cache{dir: cacheDir, snapshot: s}}
}

// Bundle fetches a skill's bundle from the log.
func (s *Snapshot) Bundle(e Entry) (bundle.Bundle, error) {
	content, err := s.fetch(e.Revision)
	if err != nil {
		return nil, err
	}
	return bundle.Decode(content)
}

// Unpack writes what the folder lacks, and replaces what has been changed.
func (f Folder) Unpack() error {
	if _, absent := os.Lstat(f.dir); absent != nil {
		return place(f.dir, f.fill)
	}
	for _, e := range f.snapshot.Manifest.Skills {
		var err error
		if _, absent := os.Lstat(f.path(e)); absent != nil {
			err = f.cache.link(e, f.path(e))
		} else if _, intact := f.read(e); !intact {
			err = f.restore(e)
		}
		if err != nil {
			return err
		}
	}
	// These come last, so that a folder with a manifest is a whole one.
	for _, name := range []string{profileFile, manifestFile} {
		if err := disk.Replace(filepath.Join(f.dir, name), f.snapshot.files[name], 0o444); err != nil {
			return err
		}
	}
	return nil
}

// fill makes the whole folder where nobody sees it yet. Its cost is the kernel's, for
// each folder and link, so the bundles are shared among the processors.
func (f Folder) fill(staged string) error {
	skills := f.snapshot.Manifest.Skills
	var next atomic.Int64
	var group errgroup.Group
	for range min(runtime.GOMAXPROCS(0), maxLinkers, len(skills)) {
		group.Go(func() (err error) {
			for i := next.Add(1) - 1; i < int64(len(skills)) && err == nil; i = next.Add(1) - 1 {
				err = f.linkInto(filepath.Join(staged, skills[i].RelativeBundle), skills[i])
			}
			return err
		})
	}
	var err error
	for name, content := range f.snapshot.files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(staged, name), content, 0o444))
	}
	return cmp.Or(group.Wait(), err)
}

const maxLinkers = 4

func (f Folder) linkInto(dir string, e Entry) error {
	if os.Mkdir(dir, 0o700) == nil && linkTree(f.cache.entry(e), dir) == nil {
		return nil
	}
	if err := disk.RemoveAll(dir); err != nil {
		return err
	}
	return f.cache.link(e, dir) // the cache lacks it, or has it changed
}

// Unpacked reports whether an Unpack into dir has finished, and has outlasted any power cut.
func Unpacked(dir string, snapshot event.Snapshot) bool {
	content, err := os.ReadFile(filepath.Join(dir, manifestFile))
	return err == nil && event.Digest(content) == snapshot.Manifest
}

// Load reads one bundle from the folder. If it is not the frozen revision, the
// load fails with ErrMismatch and the bundle is put back from the log.
func (f Folder) Load(e Entry) (bundle.Bundle, error) {
	if b, intact := f.read(e); intact {
		return b, nil
	}
	if err := f.restore(e); err != nil {
		return nil, err
	}
	return nil, fault.New(ErrMismatch.Code, "the frozen files of skill %q were changed, and are not revision %.12s", e.Name, e.Revision).
		WithHint("they have been put back from the log, so the next load gets the original")
}

func (f Folder) path(e Entry) string { return filepath.Join(f.dir, e.RelativeBundle) }

// frozenLimits are above those of any bundle that a library accepts.
var frozenLimits = bundle.Options{MaxBytes: 64 << 20, MaxFiles: 100_000}

func (f Folder) read(e Entry) (b bundle.Bundle, intact bool) {
	// A link in the bundle's place would lead out of the snapshot.
	if info, err := os.Lstat(f.path(e)); err != nil || !info.IsDir() {
		return nil, false
	}
	b, err := bundle.ReadDir(f.path(e), frozenLimits)
	return b, err == nil && b.Revision() == e.Revision
}

// restore evicts the cache's entry too, since it shares its files with the folder.
func (f Folder) restore(e Entry) error {
	if err := errors.Join(f.cache.evict(e), disk.RemoveAll(f.path(e))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return f.cache.link(e, f.path(e))
}
