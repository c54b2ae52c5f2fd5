package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/skill/bundle"
)

const lockWait = 2 * time.Minute

// Disk is a Store in the folder Root. Its writers take turns at the file Lock.
type Disk struct{ Root, Lock string }

// Update implements Store.
func (d Disk) Update(ctx context.Context, change func(Files) error) error {
	if err := os.MkdirAll(filepath.Dir(d.Lock), 0o700); err != nil {
		return fault.New("home_unusable", "the library cannot be written: %w", err).WithHint("set REMIT_HOME to a folder that you can write")
	}
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(d.Lock)
	if _, err := lock.TryLockContext(waiting, 5*time.Millisecond); ctx.Err() != nil {
		return errors.Join(context.Cause(ctx), lock.Close())
	} else if errors.Is(err, context.DeadlineExceeded) {
		return fault.New("library_busy", "another process has been changing the library for %v", lockWait).WithHint("let it finish, then repeat the command")
	} else if err != nil {
		return err
	}
	defer lock.Close()
	return change(folder(d.Root))
}

// folder is the Files of a Disk.
type folder string

func (f folder) path(name string) (string, error) {
	if !fs.ValidPath(name) || name == "." {
		return "", &fs.PathError{Op: "store", Path: name, Err: fs.ErrInvalid}
	}
	return filepath.Join(string(f), name), nil
}

func (f folder) ReadFile(name string) ([]byte, error) {
	path, err := f.path(name)
	if err != nil {
		return nil, err
	}
	content, err := yamlfile.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// WriteFile keeps the file's permissions, and writes through a link, such as
// one into a repository of the user's settings.
func (f folder) WriteFile(name string, content []byte) error {
	path, err := f.path(name)
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	perm := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	err = disk.Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
	if err != nil {
		return err
	}
	return os.Chmod(path, perm)
}

func (f folder) WriteTree(name string, files iter.Seq2[bundle.File, error]) error {
	return f.stage(name, func(path, staged string) error {
		if err := fill(staged, files); err != nil {
			return err
		}
		if _, err := os.Lstat(path); err == nil {
			return exchange(staged, path)
		}
		return os.Rename(staged, path)
	})
}

func (f folder) Remove(name string) error { return f.stage(name, os.Rename) }

// stage calls move with the path of name and a free one on the same file
// system, and then deletes whatever is at the second.
func (f folder) stage(name string, move func(path, staged string) error) error {
	path, err := f.path(name)
	if err != nil {
		return err
	}
	parent := filepath.Dir(path)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	sweep(parent)
	staging, err := os.MkdirTemp(parent, StagingPrefix)
	if err != nil {
		return err
	}
	defer sweep(parent)
	if err := move(path, filepath.Join(staging, "tree")); err != nil {
		return err
	}
	return disk.Sync(parent)
}

// sweep deletes what this writer, or one that was killed, has staged in dir.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir) // what is left is passed over, and swept by the next writer
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), StagingPrefix) {
			_ = disk.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

func fill(dir string, files iter.Seq2[bundle.File, error]) error {
	for file, err := range files {
		if err == nil {
			err = bundle.Bundle{file}.Write(dir, 0o644)
		}
		if err != nil {
			return err
		}
	}
	// Flushes that wait together share one commit of the file system's journal.
	var flushes errgroup.Group
	flushes.SetLimit(32)
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		flushes.Go(func() error { return disk.Sync(path) })
		return err
	})
	return errors.Join(err, flushes.Wait())
}

// exchangeInSteps is for a file system that cannot swap two names at once. For a
// moment there is nothing at path, but there is never half of a tree.
func exchangeInSteps(staged, path string) error {
	old := staged + "-old"
	if err := os.Rename(path, old); err != nil {
		return err
	}
	if err := os.Rename(staged, path); err != nil {
		return errors.Join(err, os.Rename(old, path))
	}
	return nil
}
