package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/gitdir"
	"github.com/remit/remit/internal/skill/bundle"
)

// A copy is what Tree covers, as objects: bundles of neighbouring files, and a listing of them.
// A bundle ends at a file whose path says so, which keeps most of them the same when a few files change.

const (
	packBytes    = 4 << 20
	maxFileBytes = 256 << 20
)

type listing struct {
	Objects []string          `json:"objects"`
	Links   map[string]string `json:"links,omitempty"`
}

// Store keeps objects by their SHA-256.
type Store interface {
	PutObject(ctx context.Context, content []byte) (digest string, err error)
}

// Copy is Describe that also stores the folder, for machines that do not have it. It takes all of it, or fails.
func Copy(ctx context.Context, path string, store Store) (Described, error) {
	w := Described{Workspace: event.Workspace{Path: path, Commit: gitdir.Commit(path)}, memo: &memo{}}
	uncopied := func(format string, args ...any) error {
		return fault.New("workspace_invalid", "the workspace %s cannot be copied to the workers: %s", path, fmt.Sprintf(format, args...)).
			WithHint("name a narrower folder, or move that out of it")
	}
	files, missed := list(ctx, path, maxFiles)
	if err := context.Cause(ctx); err != nil {
		return w, err
	} else if missed != "" {
		return w, uncopied("%s", missed)
	}
	w.files = files
	out, packs, size := listing{Links: map[string]string{}}, [][]*file{nil}, int64(0)
	for i := range files {
		f := &files[i]
		target, _ := os.Readlink(filepath.Join(path, f.path)) // "" for what is no link
		switch {
		case !utf8.ValidString(f.path + target):
			return w, uncopied("%q has a name that is not UTF-8", f.path)
		case f.size > maxFileBytes:
			return w, uncopied("%s has more than %d MiB", f.path, maxFileBytes>>20)
		case f.kind == "link":
			out.Links[f.path], f.digest = target, event.Digest([]byte(target))
			continue
		}
		packs[len(packs)-1] = append(packs[len(packs)-1], f)
		if size += f.size; size >= packBytes || crc32.ChecksumIEEE([]byte(f.path))%256 == 0 {
			packs, size = append(packs, nil), 0
		}
	}
	out.Objects = make([]string, len(packs))
	group, storing := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, pack := range packs {
		group.Go(func() (err error) {
			b := make(bundle.Bundle, len(pack))
			for j, f := range pack {
				var content bytes.Buffer
				if err := f.copyTo(&content, path, nil); err != nil {
					return uncopied("%v", err)
				}
				b[j], f.digest = bundle.File{Path: f.path, Executable: f.kind == "755", Content: content.Bytes()}, event.Digest(content.Bytes())
			}
			out.Objects[i], err = store.PutObject(storing, b.Encode())
			return err
		})
	}
	err := group.Wait()
	if err == nil {
		w.Tree, _ = treeOf(files)
		w.Copy, err = store.PutObject(ctx, event.Marshal(out))
	}
	return w, err
}

// Unpack makes a copy into the folder dir, which must not exist, and checks it against the tree's digest.
func Unpack(ctx context.Context, w event.Workspace, fetch event.Fetch, dir string) error {
	content, err := fetch(w.Copy)
	if err != nil {
		return err
	}
	var in listing
	if err := errors.Join(json.Unmarshal(content, &in), os.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	for _, digest := range in.Objects {
		if content, err = fetch(digest); err != nil {
			return err
		}
		b, err := bundle.Decode(content)
		if err == nil {
			err = b.Write(dir, 0o644)
		}
		if err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, target := range in.Links { // last, so that no file is written through one
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.Symlink(target, name)); err != nil {
			return err
		}
	}
	return Check(ctx, w, dir)
}

// Check fails unless dir has the tree of w.
func Check(ctx context.Context, w event.Workspace, dir string) error {
	has, err := Describe(ctx, dir, "")
	if err == nil && has.Tree != w.Tree {
		return fault.New("workspace_mismatch", "the copy of the workspace has the tree %.12s, not %.12s", has.Tree, w.Tree)
	}
	return err
}
