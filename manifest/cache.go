package manifest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/remit/remit/internal/base/disk"
)

// cache holds each bundle revision unpacked once. Any number of processes share
// it with no lock: folders appear and go by rename, and a load checks the bytes.
type cache struct {
	dir      string
	snapshot *Snapshot
}

// untouched is the time of a file of that size in the cache. A write through any of a file's links changes
// its time, and a power cut its size, which keeps either out of later snapshots without reading a byte.
func untouched(size int64) time.Time {
	return time.Date(2000, time.January, 1, 0, 0, int(size), 0, time.UTC)
}

var errTouched = errors.New("the cached bundle was changed")

func (c cache) entry(e Entry) string { return filepath.Join(c.dir, e.Revision) }

// link makes dir a copy of the bundle that shares its files with the cache.
func (c cache) link(e Entry, dir string) error {
	link := func(staged string) error { return linkTree(c.entry(e), staged) }
	if _, absent := os.Lstat(c.entry(e)); absent == nil {
		if place(dir, link) == nil {
			return nil
		}
		if err := c.evict(e); err != nil {
			return err
		}
	}
	b, err := c.snapshot.Bundle(e)
	if err != nil {
		return err
	}
	unpack := func(staged string) error {
		err := b.Write(staged, 0o444)
		for _, f := range b {
			if err == nil {
				err = os.Chtimes(filepath.Join(staged, f.Path), time.Time{}, untouched(int64(len(f.Content))))
			}
		}
		return err
	}
	if place(c.entry(e), unpack) == nil && place(dir, link) == nil {
		return nil
	}
	return place(dir, unpack) // a file system with no hard links
}

func (c cache) evict(e Entry) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	trash, err := os.MkdirTemp(c.dir, ".evicted-")
	if err != nil {
		return err
	}
	if err = os.Rename(c.entry(e), filepath.Join(trash, "entry")); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, disk.RemoveAll(trash))
}

const stagingPrefix = ".partial-"

// place makes dir appear whole. If another process got there first, its copy stays.
func place(dir string, fill func(staged string) error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	staged, err := os.MkdirTemp(filepath.Dir(dir), stagingPrefix+filepath.Base(dir)+"-")
	if err != nil {
		return err
	}
	if err = fill(staged); err == nil {
		if err = os.Rename(staged, dir); err == nil {
			return nil
		} else if errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return errors.Join(err, os.RemoveAll(staged))
}

func linkTree(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		if entry.IsDir() {
			if err = os.Mkdir(target, 0o755); err == nil {
				err = linkTree(source, target)
			}
		} else if info, _ := entry.Info(); info == nil || !info.Mode().IsRegular() || !info.ModTime().Equal(untouched(info.Size())) {
			err = errTouched
		} else {
			err = os.Link(source, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
