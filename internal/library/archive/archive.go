// Package archive unpacks ZIP and gzipped tar files that came from strangers.
//
// It writes only regular files, only below the folder that it is given, and
// never more than its limits. Memory does not grow with what an archive
// expands to, and a ZIP is judged by its index before anything is written.
package archive

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
)

// Limits bound what an archive may hold. Folders count as entries.
type Limits struct {
	Bytes   int64
	Entries int
}

const (
	maxPathBytes = 1024
	maxDepth     = 32
	// Past freeBytes, an archive may expand to maxRatio times its size. Text shrinks about tenfold.
	freeBytes = 64 << 20
	maxRatio  = 100
)

// Unpack writes the files of the archive at name into the empty folder dir. It
// fails with archive_invalid, archive_unsafe or archive_too_large, and may
// then leave some files in dir.
func Unpack(ctx context.Context, name, dir string, limits Limits) error {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	limits.Bytes = min(limits.Bytes, max(freeBytes, maxRatio*info.Size()))
	u := &unpacker{root: root, limits: limits, folders: map[string]bool{}}
	magic := make([]byte, 2)
	_, _ = file.ReadAt(magic, 0) // what cannot be read has no magic
	switch {
	case !info.Mode().IsRegular():
		err = invalid(errors.New("it is not a regular file"))
	case info.Size() > 2*limits.Bytes:
		err = u.tooLarge()
	case bytes.Equal(magic, []byte{0x1f, 0x8b}):
		err = u.tar(ctx, file)
	default:
		err = u.zip(ctx, file, info.Size())
	}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		return fault.New(f.Code, "%s: %s", name, f.Message).WithHint("%s", f.Hint)
	}
	return err
}

type unpacker struct {
	root    *os.Root
	limits  Limits
	bytes   int64
	entries int
	folders map[string]bool // those that the files so far need
}

// admit checks an entry and counts it. It returns the path to write it to, or "" if there is nothing to write.
func (u *unpacker) admit(name string, mode fs.FileMode, size int64) (string, error) {
	// Some Windows tools write their own separator.
	slashed := strings.ReplaceAll(name, `\`, "/")
	parts, clean := strings.Split(slashed, "/"), path.Clean(slashed)
	switch {
	case len(name) > maxPathBytes || len(parts) > maxDepth || slices.ContainsFunc(parts, func(p string) bool { return len(p) > 255 }):
		return "", unsafe(name, "has too long a path")
	case path.IsAbs(slashed) || slices.Contains(parts, "..") || len(slashed) > 1 && slashed[1] == ':':
		return "", unsafe(name, "leads out of the archive")
	case !fs.ValidPath(clean) || strings.ContainsFunc(name, unicode.IsControl):
		return "", unsafe(name, "has a name that is not plain UTF-8 text")
	case size < 0 || size > u.limits.Bytes-u.bytes:
		return "", u.tooLarge()
	}
	u.bytes, u.entries = u.bytes+size, u.entries+1
	ignored := slices.ContainsFunc(parts, skill.Ignored)
	for dir := path.Dir(clean); dir != "." && !u.folders[dir] && !ignored; dir = path.Dir(dir) {
		u.folders[dir] = true
	}
	switch {
	case max(u.entries, len(u.folders)) > u.limits.Entries:
		return "", u.tooMany()
	case ignored || mode.IsDir() || strings.HasSuffix(slashed, "/"):
		return "", nil
	case !mode.IsRegular():
		return "", unsafe(name, "is a link or a special file")
	}
	return clean, nil
}

// write copies an entry, whose reader ends at the size that was admitted.
func (u *unpacker) write(name string, mode fs.FileMode, content io.Reader) error {
	perm := fs.FileMode(0o600) | mode&0o100
	err := u.root.MkdirAll(path.Dir(name), 0o700)
	var file *os.File
	if err == nil {
		file, err = u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	}
	if errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) {
		return unsafe(name, "is in the archive twice, or as both a file and a folder")
	} else if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if _, ours := errors.AsType[*fs.PathError](err); err != nil && !ours {
		err = invalid(err)
	}
	return errors.Join(err, file.Close())
}

func invalid(cause error) error {
	return fault.New("archive_invalid", "this is not a whole ZIP or .tar.gz file: %v", cause).WithHint("get it again, or name the folder that it was made from")
}

func unsafe(name, cause string) error {
	return fault.New("archive_unsafe", "the entry %.100q %s", name, cause).WithHint("ask its author for an archive of plain files")
}

func (u *unpacker) tooLarge() error {
	return fault.New("archive_too_large", "it expands to more than %d MiB", u.limits.Bytes>>20).WithHint("check that it is the right file, or ask its author for a smaller one")
}

func (u *unpacker) tooMany() error {
	return fault.New("archive_too_large", "it has more than %d entries", u.limits.Entries).WithHint("check that it is the right file, or ask its author for a smaller one")
}
