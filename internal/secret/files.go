package secret

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"
	"syscall"
)

// MaskFiles masks the contents, the names and the links' targets of all that is
// in dir. It reads only the files that changed reports, and returns those that are packed and hold a secret. It
// follows no link, and replaces a file rather than writing to it, so nothing
// outside dir changes. Nothing else may be writing in dir.
func (s Set) MaskFiles(dir string, changed func(name string) bool) (packed []string, _ error) {
	if !s.Masks() {
		return nil, nil
	}
	if info, err := os.Stat(dir); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(dir, info.Mode()|0o700) // if this fails, so does the next step
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := (sweep{s, root, changed, &packed}).folder("."); err != nil {
		return packed, fmt.Errorf("mask the saved files: %s", s.Mask(err.Error())) // it names a path
	}
	return packed, nil
}

type sweep struct {
	set     Set
	root    *os.Root
	changed func(name string) bool
	packed  *[]string
}

func (s sweep) folder(dir string) error {
	opened, err := s.root.Open(dir)
	if err != nil {
		return err
	}
	names, err := opened.Readdirnames(0)
	errs := []error{err, opened.Close()}
	for _, name := range names {
		errs = append(errs, s.entry(dir, name))
	}
	return errors.Join(errs...)
}

func (s sweep) entry(dir, base string) error {
	name, err := s.rename(dir, base)
	if err != nil {
		return err
	}
	info, err := s.root.Lstat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		if perm := info.Mode().Perm(); perm&0o700 != 0o700 {
			if err := s.root.Chmod(name, perm|0o700); err != nil {
				return err
			}
		}
		return s.folder(name)
	case info.Mode()&fs.ModeSymlink != 0:
		return s.link(name)
	case info.Mode().IsRegular() && (name != path.Join(dir, base) || s.changed(name)):
		return s.file(name, info.Mode().Perm())
	}
	return nil
}

// rename looks at the whole path, since a value may hold a slash.
func (s sweep) rename(dir, base string) (string, error) {
	name := path.Join(dir, base)
	masked := s.set.Mask(name)
	if masked == name {
		return name, nil
	}
	masked = strings.ReplaceAll(strings.TrimPrefix(masked, dir+"/"), "/", "_")
	target := path.Join(dir, masked)
	for n := 2; ; n++ {
		if _, err := s.root.Lstat(target); err != nil {
			return target, s.root.Rename(name, target)
		}
		target = path.Join(dir, fmt.Sprintf("%d-%s", n, masked))
	}
}

func (s sweep) link(name string) error {
	target, err := s.root.Readlink(name)
	if err != nil || s.set.Mask(target) == target {
		return err
	}
	return errors.Join(s.root.Remove(name), s.root.Symlink(s.set.Mask(target), name))
}

func (s sweep) file(name string, perm fs.FileMode) error {
	if perm&0o400 == 0 {
		if err := s.root.Chmod(name, perm|0o400); err != nil {
			return err
		}
	}
	in, err := s.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	if packedWith(in, func(part io.Reader) bool { found, _ := s.copy(io.Discard, part); return found }) { // as in PackedWith
		*s.packed = append(*s.packed, name)
		return nil
	}
	if found, err := s.copy(io.Discard, io.NewSectionReader(in, 0, math.MaxInt64)); err != nil || !found {
		return err
	}
	if _, err := in.Seek(0, io.SeekStart); err != nil {
		return err
	}
	draft := path.Join(path.Dir(name), ".remit-"+rand.Text())
	out, err := s.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm|0o400)
	if err == nil {
		_, err = s.copy(out, in)
		err = errors.Join(err, out.Close())
	}
	if err != nil { // better lost than kept with the value in it
		return errors.Join(err, s.root.RemoveAll(draft), s.root.Remove(name))
	}
	return s.root.Rename(draft, name)
}

func (s sweep) copy(out io.Writer, in io.Reader) (found bool, err error) {
	m := s.set.masker(out)
	if _, err = io.Copy(m, in); err == nil {
		err = m.Close()
	}
	return m.found, err
}
