package manifest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/skill/bundle"
)

// Output is a delegation's /output on disk. What Remit writes or records there is synced,
// so a file that differs from the log is someone's edit or a cut-off call's, and is never overwritten.
type Output struct {
	Dir   string
	Fetch event.Fetch
	// Reveal puts the run's private values back into a file.
	Reveal func(string) string
}

// Load returns the files that the log has under a digest.
func (o Output) Load(digest string) (bundle.Bundle, error) {
	b, err := bundle.Load(digest, o.Fetch)
	for i, f := range b {
		b[i].Content = []byte(o.Reveal(string(f.Content)))
	}
	return b, err
}

// note is the file that says which digest the folder last matched.
func (o Output) note() string { return filepath.Join(filepath.Dir(o.Dir), ".output") }

// Matches notes that the folder has what the digest stands for.
func (o Output) Matches(digest string) error {
	if has, _ := os.ReadFile(o.note()); string(has) == digest {
		return nil
	}
	return disk.Replace(o.note(), []byte(digest), 0o644)
}

// Current reports whether the folder is there, and last matched the digest.
func (o Output) Current(digest string) bool {
	has, _ := os.ReadFile(o.note()) // absent while there is no file
	_, absent := os.Lstat(o.Dir)
	return absent == nil && string(has) == digest
}

// Update brings the folder up to the digest. It returns the files that the log has, and those of them that were edited.
func (o Output) Update(digest string) (stored bundle.Bundle, edited []string, err error) {
	if stored, err = o.Load(digest); err != nil {
		return nil, nil, err
	}
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return nil, nil, err
	}
	var before bundle.Bundle
	if has, _ := os.ReadFile(o.note()); string(has) != digest && event.IsDigest(string(has)) {
		before, _ = o.Load(string(has)) // without it, whatever differs counts as edited
	}
	if len(stored)+len(before) == 0 {
		return nil, nil, nil
	}
	root, err := os.OpenRoot(o.Dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	for _, old := range before {
		if now, kept := stored.Find(old.Path); (!kept || !bytes.Equal(now.Content, old.Content)) && holds(root, old) {
			err = errors.Join(err, root.Remove(old.Path))
		}
	}
	var writes errgroup.Group
	writes.SetLimit(32) // syncs that wait together share one commit of the file system's journal
	for _, f := range stored {
		if _, absent := root.Lstat(f.Path); errors.Is(absent, fs.ErrNotExist) {
			writes.Go(func() error { return writeWhole(root, f) })
		} else if !holds(root, f) {
			edited = append(edited, f.Path)
		}
	}
	if err = errors.Join(err, writes.Wait()); err != nil {
		return nil, nil, err
	}
	return stored, slices.Clip(edited), o.Matches(digest)
}

func holds(root *os.Root, f bundle.File) bool {
	if info, err := root.Lstat(f.Path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(f.Content)) {
		return false
	}
	content, err := root.ReadFile(f.Path)
	return err == nil && bytes.Equal(content, f.Content)
}

func writeWhole(root *os.Root, f bundle.File) error {
	if err := root.MkdirAll(path.Dir(f.Path), 0o755); err != nil {
		return err
	}
	draft, perm := path.Join(path.Dir(f.Path), ".remit-"+rand.Text()), fs.FileMode(0o644)
	if f.Executable {
		perm = 0o755
	}
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(f.Content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, root.Remove(draft))
	}
	return root.Rename(draft, f.Path)
}
