package bundle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/fault"
)

// Options bound and filter a Read.
type Options struct {
	MaxBytes int64
	MaxFiles int
	// Ignore leaves out a file or a whole folder. It may be nil.
	Ignore func(path string, entry fs.DirEntry) bool
	// Skip, if set, is told of each entry that would otherwise fail the read.
	Skip func(path string, why error)
}

// ReadDir reads the folder dir, which may itself be a symlink.
func ReadDir(dir string, opts Options) (Bundle, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return Read(rootFS{root}, opts)
}

// rootFS opens without blocking, in case a file became a FIFO after it was listed.
type rootFS struct{ root *os.Root }

func (r rootFS) Open(name string) (fs.File, error) {
	return r.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Read reads every file of fsys. A link, a special file or a limit that is
// passed fails it, with bundle_symlink, bundle_special_file or bundle_too_large.
func Read(fsys fs.FS, opts Options) (Bundle, error) {
	var b Bundle
	room := opts.MaxBytes
	err := fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == ".":
			return err
		case err != nil:
		case opts.Ignore != nil && opts.Ignore(path, entry):
			return skipEntry(entry)
		case !fs.ValidPath(path):
			err = fault.New("bundle_invalid", "the name %q is not UTF-8", path)
		case entry.IsDir():
			return nil
		case entry.Type()&fs.ModeSymlink != 0:
			err = fault.New("bundle_symlink", "%s is a symlink", path).WithHint("put a copy of the file in its place")
		case !entry.Type().IsRegular():
			err = special(path)
		case len(b) >= opts.MaxFiles:
			err = fault.New("bundle_too_large", "%s is past the limit of %d files", path, opts.MaxFiles)
		default:
			var f File
			if f, err = readFile(fsys, path, room); err == nil {
				b, room = append(b, f), room-int64(len(f.Content))
				return nil
			} else if errors.Is(err, errNoRoom) {
				err = fault.New("bundle_too_large", "%s takes the folder past the limit of %s", path, Size(opts.MaxBytes))
			}
		}
		if opts.Skip == nil {
			return err
		}
		opts.Skip(path, err)
		return skipEntry(entry)
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(b, func(x, y File) int { return strings.Compare(x.Path, y.Path) })
	return b, nil
}

var errNoRoom = errors.New("no room")

func readFile(fsys fs.FS, path string, room int64) (File, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return File{}, err
	case !info.Mode().IsRegular():
		return File{}, special(path)
	case info.Size() > room:
		return File{}, errNoRoom
	}
	content := make([]byte, info.Size())
	if _, err := io.ReadFull(file, content); err != nil {
		return File{}, fmt.Errorf("read %s: %w", path, err)
	}
	return File{Path: path, Executable: info.Mode()&0o100 != 0, Content: content}, nil
}

func skipEntry(entry fs.DirEntry) error {
	if entry != nil && entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func special(path string) error {
	return fault.New("bundle_special_file", "%s is not a regular file", path).WithHint("remove it")
}

// Size words a limit in bytes.
func Size(n int64) string {
	if n >= 1<<20 && n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
