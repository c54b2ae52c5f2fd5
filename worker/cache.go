package worker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/layout"
)

const bundlesFolder, workspacesFolder = "bundles", "workspaces"

// cache is the folder of one worker of a cluster. It keeps skills and workspaces by their digests,
// and drops the least recently used when they outgrow the limit. What a turn is using stays, whatever its size.
type cache struct {
	dir   string
	limit int64
	lock  *flock.Flock

	mu      sync.Mutex
	entries map[string]*entry
	erased  int // how many runs had been removed when it was last emptied
}

type entry struct {
	path string
	// These are the cache's to guard.
	pins  int
	used  time.Time
	size  int64 // 0 until it is measured
	stale bool

	filling sync.Mutex
	checked bool
}

// openCache takes the first folder that no other worker of the home has, so that a restart finds it again.
func openCache(home string, limit int64) (*cache, error) {
	c := &cache{limit: limit, entries: map[string]*entry{}}
	for n, locked := 1, false; !locked; n++ {
		c.dir = layout.Home(home).Cache("worker-" + strconv.Itoa(n))
		err := os.MkdirAll(c.dir, 0o700)
		if c.lock = flock.New(filepath.Join(c.dir, "lock")); err == nil {
			locked, err = c.lock.TryLock()
		}
		if err != nil {
			return nil, fault.New("home_unusable", "the worker cannot use %s: %w", c.dir, err).WithHint("set REMIT_HOME to a folder that you can write")
		}
	}
	errs := []error{disk.RemoveAll(filepath.Join(c.dir, "tmp"))}
	for _, kind := range []string{bundlesFolder, workspacesFolder} {
		folder := layout.Home(c.dir).Cache(kind)
		errs = append(errs, os.MkdirAll(folder, 0o700))
		found, _ := os.ReadDir(folder) // its making has reported
		for _, one := range found {
			path := filepath.Join(folder, one.Name())
			if info, err := one.Info(); err == nil && event.IsDigest(one.Name()) {
				c.entries[path] = &entry{path: path, used: info.ModTime()}
			} else {
				errs = append(errs, disk.RemoveAll(path))
			}
		}
	}
	count, _ := os.ReadFile(filepath.Join(c.dir, "erasures")) // without it, there were none
	c.erased, _ = strconv.Atoi(string(count))
	if err := errors.Join(errs...); err != nil {
		c.close()
		return nil, err
	}
	c.trim()
	return c, nil
}

func (c *cache) close() { _ = c.lock.Close() } // it goes with the process at the latest

func (c *cache) pin(kind, digest string) (e *entry, unpin func()) {
	path := filepath.Join(layout.Home(c.dir).Cache(kind), digest)
	c.mu.Lock()
	defer c.mu.Unlock()
	if e = c.entries[path]; e == nil {
		e = &entry{path: path}
		c.entries[path] = e
	}
	e.pins++
	return e, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		e.pins, e.used = e.pins-1, time.Now()
	}
}

// fill makes the entry's folder, unless there is one that passes the check. One that an earlier process left is checked once.
func (e *entry) fill(check, unpack func(dir string) error) error {
	e.filling.Lock()
	defer e.filling.Unlock()
	if _, absent := os.Lstat(e.path); absent == nil && (e.checked || check(e.path) == nil) {
		e.checked = true
		return nil
	}
	staged := e.path + ".partial"
	err := errors.Join(disk.RemoveAll(e.path), disk.RemoveAll(staged))
	if err == nil {
		err = unpack(staged)
	}
	if err == nil {
		err = os.Rename(staged, e.path)
	}
	e.checked = err == nil
	return errors.Join(err, disk.RemoveAll(staged))
}

// erasures empties the cache when a run has been removed, since any entry may have been that run's.
func (c *cache) erasures(count int) {
	c.mu.Lock()
	changed := count != c.erased
	if c.erased = count; changed {
		for _, e := range c.entries {
			e.stale = true
		}
	}
	c.mu.Unlock()
	if changed {
		c.trim()
		_ = disk.Replace(filepath.Join(c.dir, "erasures"), []byte(strconv.Itoa(count)), 0o600) // else the next start empties it again
	}
}

func (c *cache) trim() {
	c.mu.Lock()
	defer c.mu.Unlock()
	var total int64
	var idle []*entry
	for _, e := range c.entries {
		if e.pins == 0 {
			if idle = append(idle, e); e.size == 0 {
				e.size = sizeOf(e.path)
			}
		}
		total += e.size
	}
	slices.SortFunc(idle, func(a, b *entry) int { return a.used.Compare(b.used) })
	for _, e := range idle {
		if (total > c.limit || e.stale) && disk.RemoveAll(e.path) == nil {
			total -= e.size
			delete(c.entries, e.path)
		}
	}
}

// sizeOf counts whole blocks, as the disk does.
func sizeOf(dir string) (size int64) {
	const block = 4096
	_ = filepath.WalkDir(dir, func(_ string, one fs.DirEntry, _ error) error { // what cannot be read is not counted
		if one == nil {
			return nil
		}
		if info, _ := one.Info(); info != nil {
			size += (info.Size() + block - 1) / block * block
		}
		return nil
	})
	return size
}
