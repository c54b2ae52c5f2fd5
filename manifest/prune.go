package manifest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/disk"
)

// abandoned is the age at which a half-made folder of the cache has no process left to finish it.
const abandoned = time.Minute

// PruneCache deletes from the cache at dir the bundles that are not in use, and
// what killed processes have left there. No new use may begin meanwhile.
func PruneCache(dir string, inUse func(revision string) bool) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if revision, staged := stagedRevision(name); staged {
			if info, gone := entry.Info(); gone != nil || (inUse(revision) && time.Since(info.ModTime()) < abandoned) {
				continue
			}
		}
		if strings.HasPrefix(name, ".") {
			err = errors.Join(err, disk.RemoveAll(filepath.Join(dir, name)))
		} else if !inUse(name) {
			err = errors.Join(err, cache{dir: dir}.evict(Entry{Revision: name}))
		}
	}
	return err
}

// stagedRevision reads the name that place gives a folder until it is whole.
func stagedRevision(name string) (revision string, staged bool) {
	rest, staged := strings.CutPrefix(name, stagingPrefix)
	revision, _, _ = strings.Cut(rest, "-")
	return revision, staged
}
