// Package disk writes files so that a reader, or a crash, never sees half of one.
package disk

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Replace makes path hold content, and leaves it untouched if it already does.
// It does not sync, so it suits files that can be derived again.
func Replace(path string, content []byte, perm fs.FileMode) error {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() == int64(len(content)) {
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
			return nil
		}
	} else if err == nil && info.IsDir() {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return stage(path, os.Rename, func(f *os.File) error {
		_, err := f.Write(content)
		return errors.Join(err, f.Chmod(perm))
	})
}

// Write makes path hold what write produces, durably, or leaves it as it was.
func Write(path string, write func(io.Writer) error) error {
	return durably(path, os.Rename, write)
}

// WriteAs is Write for a file whose name, in the folder of path, is chosen once it is written.
func WriteAs(path string, write func(io.Writer) error, name func() string) error {
	return durably(path, func(from, _ string) error { return os.Rename(from, name()) }, write)
}

// WriteFile is Write for content that is at hand.
func WriteFile(path string, content []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// MkdirAll makes a private folder and those above it, durably.
func MkdirAll(dir string) error {
	if _, absent := os.Stat(dir); absent == nil {
		return nil
	}
	if err := MkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(filepath.Dir(dir))
}

// Remove deletes a file durably, if it is there.
func Remove(path string) error {
	if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// ReadOrCreate returns the content of path, which it first creates, durably,
// if it is absent. Processes that race to create it all get the same content.
func ReadOrCreate(path string, create func() []byte) ([]byte, error) {
	content, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	err = durably(path, os.Link, func(w io.Writer) error {
		_, err := w.Write(create())
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

// Sync flushes a file or a folder.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func durably(path string, place func(from, to string) error, write func(io.Writer) error) error {
	err := stage(path, place, func(f *os.File) error {
		if err := write(f); err != nil {
			return err
		}
		return f.Sync()
	})
	if err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

func stage(path string, place func(from, to string) error, fill func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		if inner, ok := errors.AsType[*fs.PathError](err); ok {
			inner.Path = path // the staging name means nothing to a user
		}
		return err
	}
	defer func() { _ = syscall.Unlink(f.Name()) }() // already gone after a rename
	err = fill(f)
	if closed := f.Close(); err == nil {
		err = closed
	}
	if err != nil {
		return err
	}
	return place(f.Name(), path)
}

// RemoveAll is os.RemoveAll for a tree in which a command may have taken away
// the permission to write or list a folder.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal below reports what this could not mend
		}
		return nil
	})
	return os.RemoveAll(dir)
}
