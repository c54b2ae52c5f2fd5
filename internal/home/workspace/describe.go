package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/gitdir"
	"github.com/remit/remit/internal/base/openapi"
)

// Past these a run would wait too long to start, and the digest is marked partial.
const (
	maxFiles = 200_000
	maxBytes = 2 << 30
)

// Described is a folder as it was at one moment.
type Described struct {
	event.Workspace
	files []file
	memo  *memo
}

// Describe identifies the folder at path as it is now. cache, unless it is "", is a folder in which
// it remembers digests, so that it reads only the files that have changed since.
//
// Tree is the SHA-256 of "KIND SP DIGEST SP PATH NUL" for each file and symlink
// outside .git, in the byte order of the paths. KIND is 644, 755 or link, and
// DIGEST is the SHA-256 of the content or of the link's target.
func Describe(ctx context.Context, path, cache string) (Described, error) {
	d, began := Described{Workspace: event.Workspace{Path: path, Commit: gitdir.Commit(path)}, memo: recall(cache, path)}, time.Now()
	files, missed := list(ctx, path, maxFiles)
	if err := context.Cause(ctx); err != nil {
		return d, err
	}
	d.files = files
	if state := stateOf(files); d.memo.State != state {
		known := d.memo.digests()
		var group sync.WaitGroup
		var next atomic.Int64
		for range runtime.GOMAXPROCS(0) {
			group.Go(func() {
				buf := make([]byte, 64<<10)
				for i := next.Add(1) - 1; i < int64(len(files)) && ctx.Err() == nil; i = next.Add(1) - 1 {
					if digest, has := known[files[i].stamp]; has {
						files[i].digest = hex.EncodeToString(digest)
					} else {
						files[i].read(path, buf)
					}
				}
			})
		}
		if group.Wait(); ctx.Err() != nil {
			return d, context.Cause(ctx)
		}
		d.memo.learn(files, state, began)
	}
	d.Tree, d.Partial = d.memo.Tree, missed != "" || !d.memo.Whole
	return d, nil
}

// Record stores the list of the folder's files, and returns what a run records of it.
// uncommitted asks git, unless it has answered for the same commit and files before.
func (d Described) Record(ctx context.Context, store Store, uncommitted func() (int, error)) (w event.Workspace, err error) {
	w, listing := d.Workspace, event.Listing{Files: make([]string, 0, len(d.files))}
	for _, f := range d.files {
		if f.kind == "link" || f.path == ".git" {
			continue
		}
		if listing.Files = append(listing.Files, f.path); f.size < maxDescription && openapi.Named(f.path) {
			var content bytes.Buffer
			_ = f.copyTo(&content, d.Path, nil) // what cannot be read describes nothing
			listing.Operations = append(listing.Operations, openapi.Operations(content.Bytes())...)
		}
	}
	if asked := d.Commit + d.Tree; d.Commit != "" && d.memo.Asked == asked {
		w.Uncommitted = d.memo.Uncommitted
	} else if d.Commit != "" {
		if w.Uncommitted, err = uncommitted(); err != nil {
			w.Uncommitted = -1
		} else {
			d.memo.Asked, d.memo.Uncommitted = asked, w.Uncommitted
			d.memo.save()
		}
	}
	w.Files, err = store.PutObject(ctx, event.Marshal(listing))
	return w, err
}

const maxDescription = 16 << 20

func treeOf(files []file) (digest string, whole bool) {
	tree, whole := sha256.New(), true
	for _, f := range files {
		if f.digest == "" {
			whole = false
			continue
		}
		fmt.Fprintf(tree, "%s %s %s\x00", f.kind, f.digest, f.path)
	}
	return hex.EncodeToString(tree.Sum(nil)), whole
}

// read leaves the digest empty if the file cannot be read.
func (f *file) read(root string, buf []byte) {
	path := filepath.Join(root, f.path)
	if f.kind == "link" {
		if target, err := os.Readlink(path); err == nil {
			f.digest = event.Digest([]byte(target))
		}
		return
	}
	if sum := sha256.New(); f.copyTo(sum, root, buf) == nil {
		f.digest = hex.EncodeToString(sum.Sum(nil))
	}
}

func (f *file) copyTo(w io.Writer, root string, buf []byte) error {
	in, err := os.OpenFile(filepath.Join(root, f.path), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.CopyBuffer(w, io.LimitReader(in, f.size), buf)
	return err
}
