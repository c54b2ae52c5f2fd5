package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog/event"
)

// Past these a run would wait too long to start, and the digest is marked partial.
const (
	maxFiles = 200_000
	maxBytes = 2 << 30
)

// Describe identifies the folder at path as it is now.
//
// Tree is the SHA-256 of "KIND SP DIGEST SP PATH NUL" for each file and symlink
// outside .git, in the byte order of the paths. KIND is 644, 755 or link, and
// DIGEST is the SHA-256 of the content or of the link's target.
func Describe(ctx context.Context, path string) (event.Workspace, error) {
	w := event.Workspace{Path: path, Commit: gitCommit(path)}
	files, missed := list(ctx, path, maxFiles)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for part := range slices.Chunk(files, 16) {
		group.Go(func() error {
			buf := make([]byte, 64<<10)
			for i := 0; i < len(part) && ctx.Err() == nil; i++ {
				part[i].read(path, buf)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil || ctx.Err() != nil {
		return w, context.Cause(ctx)
	}
	sortByPath(files)
	tree, whole := treeOf(files)
	w.Tree, w.Partial = tree, missed != "" || !whole
	return w, nil
}

func sortByPath(files []file) {
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.path, b.path) })
}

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

type file struct {
	path, kind, digest string
	size               int64
}

// list returns up to most files, and why the first that it left out was.
func list(ctx context.Context, root string, most int) (files []file, missed string) {
	room := int64(maxBytes)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // its callback returns no error
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		rel, _ := filepath.Rel(root, path)
		switch {
		case ctx.Err() != nil:
			return fs.SkipAll
		case err != nil:
			missed = cmp.Or(missed, err.Error())
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case info.Mode()&fs.ModeSymlink == 0 && !info.Mode().IsRegular():
		case len(files) == most:
			missed = cmp.Or(missed, fmt.Sprintf("it has more than %d files", most))
			return fs.SkipAll
		case info.Mode()&fs.ModeSymlink != 0:
			files = append(files, file{path: rel, kind: "link"})
		case info.Size() > room:
			missed = cmp.Or(missed, fmt.Sprintf("%s takes it past %d GiB", rel, maxBytes>>30))
		default:
			f := file{path: rel, kind: "644", size: info.Size()}
			if info.Mode()&0o100 != 0 {
				f.kind = "755"
			}
			files, room = append(files, f), room-f.size
		}
		return nil
	})
	return files, missed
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
