package importer

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/fault"
)

// plainFS is a folder of which only plain files and folders can be opened.
// The root keeps a link that appears meanwhile from leading out of it.
type plainFS struct{ root *os.Root }

var errLink = fault.New("import_link", "it is a link or a special file").WithHint("put a copy of the file or folder in its place")

func (p plainFS) Open(name string) (fs.File, error) {
	for end := 1; end <= len(name); end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		info, err := p.root.Lstat(name[:end])
		switch {
		case err != nil:
			return nil, err
		case !info.IsDir() && !info.Mode().IsRegular():
			return nil, &fs.PathError{Op: "open", Path: name[:end], Err: errLink}
		case !info.IsDir() && end < len(name):
			return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
		}
	}
	return p.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// sub is fs.Sub, for names that need not be UTF-8.
func sub(tree fs.FS, dir string) fs.FS { return subFS{tree, dir} }

type subFS struct {
	tree fs.FS
	dir  string
}

// Open names no folder above the sub-folder, since its errors become notes.
func (s subFS) Open(name string) (fs.File, error) {
	file, err := s.tree.Open(path.Join(s.dir, name))
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &fs.PathError{Op: "open", Path: strings.TrimPrefix(failed.Path, s.dir+"/"), Err: failed.Err}
	}
	return file, err
}
