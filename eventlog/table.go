package eventlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/remit/remit/internal/base/disk"
)

// Table holds small, durable facts that belong to no session, by key. In a home
// they are files under log/, and in a cluster every node sees the same ones.
//
// Reads are local, and cheap enough for every step. In a cluster they may be a
// moment behind another node's write, unless Log.Refresh came after it.
type Table interface {
	// Get returns nil for a key that has no value.
	Get(key string) ([]byte, error)
	// Keys lists the keys that have one, sorted.
	Keys() ([]string, error)
	// Update stores what change makes of the present value; nil deletes it. No
	// other write comes in between, so change may be called more than once. A value that is
	// a JSON object keeps, in a cluster, the objects that its member "objects" lists from erasure.
	Update(ctx context.Context, key string, change func(old []byte) ([]byte, error)) error
}

// Table returns the table with that name, which is one word in lower case.
func (l *Log) Table(name string) Table { return l.backend.table(name) }

// Refresh brings the tables up to date with every write that came before it.
func (l *Log) Refresh(ctx context.Context) error { return l.backend.refresh(ctx) }

// folderTable has a file for each key.
type folderTable struct {
	home home
	name string
}

func (t folderTable) dir() string { return t.home.path("log", t.name) }

func (t folderTable) file(key string) string {
	name := url.PathEscape(key)
	if rest, hidden := strings.CutPrefix(name, "."); hidden {
		name = "%2E" + rest
	}
	return filepath.Join(t.dir(), name)
}

// Get takes a file's presence as a value, even if it cannot be read.
func (t folderTable) Get(key string) ([]byte, error) {
	if _, err := os.Lstat(t.file(key)); errors.Is(err, fs.ErrNotExist) || key == "" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	value, err := os.ReadFile(t.file(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, value...), err
}

func (t folderTable) Keys() (keys []string, err error) {
	entries, err := os.ReadDir(t.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if key, foreign := url.PathUnescape(entry.Name()); foreign == nil && !strings.HasPrefix(entry.Name(), ".") {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, err
}

func (t folderTable) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	turn := flock.New(t.home.path("tmp", t.name+".lock"))
	if _, err := turn.TryLockContext(ctx, retryPause); err != nil {
		return err
	}
	defer turn.Close()
	old, err := t.Get(key)
	if err != nil && old == nil {
		return err
	}
	value, err := change(old)
	switch {
	case err != nil || unchanged(old, value):
		return err
	case value == nil:
		return errors.Join(os.Remove(t.file(key)), disk.Sync(t.dir()))
	}
	if err := os.MkdirAll(t.dir(), 0o700); err != nil {
		return err
	}
	err = disk.Write(t.file(key), func(w io.Writer) error {
		_, err := w.Write(value)
		return err
	})
	return errors.Join(err, disk.Sync(t.home.store()))
}

func unchanged(old, value []byte) bool {
	return (old == nil) == (value == nil) && bytes.Equal(old, value)
}

// SetFlag gives a key an empty value, or none.
func SetFlag(ctx context.Context, t Table, key string, set bool) error {
	return t.Update(ctx, key, func([]byte) ([]byte, error) {
		if set {
			return []byte{}, nil
		}
		return nil, nil
	})
}

// SetOnce gives a key a value unless it has one, and reports whether it did.
func SetOnce(ctx context.Context, t Table, key string, value []byte) (set bool, err error) {
	err = t.Update(ctx, key, func(old []byte) ([]byte, error) {
		if set = old == nil; set {
			return value, nil
		}
		return old, nil
	})
	return set, err
}
