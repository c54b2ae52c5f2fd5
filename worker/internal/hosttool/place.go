package hosttool

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/sandbox"
)

const maxPathBytes = 4096

// place is a path inside a mount. All access goes through root, which follows
// no link out of it.
type place struct {
	mount sandbox.Mount
	root  *os.Root
	name  string // relative to root
}

// locate takes a relative name to be in /output. The caller closes the place.
func (f files) locate(name string) (place, error) {
	switch {
	case name == "":
		return place{}, missing("path")
	case len(name) > maxPathBytes || strings.ContainsRune(name, 0):
		return place{}, tool.Invalid("a path has at most %d bytes, and no NUL", maxPathBytes)
	}
	mounts, err := f.mounts()
	if err != nil {
		return place{}, err
	}
	if name = expand(name); !path.IsAbs(name) {
		name = "/output/" + name
	}
	readings := readingsOf(path.Clean(name), mounts)
	if len(readings) == 0 {
		var paths []string
		for _, mount := range mounts {
			paths = append(paths, mount.Path)
		}
		return place{}, fault.New("path_outside_mounts", "the file tools cannot reach that path").
			WithHint("use one in %s", strings.Join(paths, ", "))
	}

	// A project kept in /workspace/shop gives its real paths two readings.
	p := readings[len(readings)-1]
	if len(readings) > 1 && readings[0].exists() {
		p = readings[0]
	}
	if err := p.checkShown(); err != nil {
		return place{}, err
	}
	if p.root, err = os.OpenRoot(p.mount.Host); err != nil {
		return place{}, p.explain(err)
	}
	return p, nil
}

// places are all that a name can mean.
type places []place

// find is locate for what is there already, so a relative name may be in /output, /workspace or both.
func (f files) find(name string) (found places, err error) {
	first, err := f.locate(name)
	if err != nil {
		return nil, err
	} else if path.IsAbs(expand(name)) {
		return places{first}, nil
	}
	found = places{first}
	if second, err := f.locate("/workspace/" + name); err == nil {
		found = append(found, second)
	}
	tried := found.String()
	found = slices.DeleteFunc(found, func(p place) bool {
		_, err := p.root.Lstat(p.name)
		drop := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || (p.root != first.root && p.String() == first.String())
		if drop {
			_ = p.Close() // it was only looked at
		}
		return drop
	})
	if len(found) == 0 {
		return nil, fault.New("file_not_found", "there is no %s", tried)
	}
	return found, nil
}

func (all places) close() {
	for _, p := range all {
		_ = p.Close() // a folder has nothing to flush
	}
}

func (all places) String() string {
	names := make([]string, len(all))
	for i, p := range all {
		names[i] = p.String()
	}
	return strings.Join(slices.Compact(names), " or ")
}

// expand reads a leading $WORKSPACE or ${WORKSPACE} as /workspace, and so on.
// A command's home and temporary files get paths that are in no mount.
func expand(name string) string {
	first, rest, _ := strings.Cut(name, "/")
	variable, ok := strings.CutPrefix(first, "$")
	switch variable = strings.Trim(variable, "{}"); {
	case ok && slices.Contains([]string{"WORKSPACE", "OUTPUT", "SKILLS", "DELEGATIONS", "HOME", "TMPDIR"}, variable):
		return "/" + strings.ToLower(variable) + "/" + rest
	case first == "~":
		return "/home/" + rest
	}
	return name
}

// readingsOf takes name as a virtual path, and then as a real one that a
// command printed. Among real ones the innermost mount comes last.
func readingsOf(name string, mounts []sandbox.Mount) []place {
	var virtual, onHost []place
	for _, mount := range mounts {
		if rel, ok := under(mount.Path, name); ok {
			virtual = append(virtual, place{mount: mount, name: rel})
		}
		if rel, ok := under(mount.Host, name); ok {
			onHost = append(onHost, place{mount: mount, name: rel})
		}
	}
	slices.SortStableFunc(onHost, func(a, b place) int { return len(a.mount.Host) - len(b.mount.Host) })
	return append(virtual, onHost...)
}

// under returns name relative to dir. Both are clean and absolute.
func under(dir, name string) (rel string, ok bool) {
	if name == dir {
		return ".", true
	}
	return strings.CutPrefix(name, strings.TrimSuffix(dir, "/")+"/")
}

func (p place) Close() error { return p.root.Close() }

// String is the virtual path, fit to show.
func (p place) String() string { return printableName(path.Join(p.mount.Path, p.name)) }

func (p place) host() string { return filepath.Join(p.mount.Host, p.name) }

func (p place) join(name string) place {
	p.name = path.Join(p.name, name)
	return p
}

func (p place) exists() bool {
	_, err := os.Lstat(p.host())
	return err == nil
}

// checkShown refuses a place whose nearest existing part is in a hidden folder.
func (p place) checkShown() error {
	if len(p.mount.Hidden) == 0 {
		return nil
	}
	for host := p.host(); host != p.mount.Host; host = filepath.Dir(host) {
		if resolved, err := filepath.EvalSymlinks(host); err == nil {
			if p.mount.Shows(resolved) {
				return nil
			}
			return fault.New("path_outside_mounts", "%s is not a visible part of %s", p, p.mount.Path)
		}
	}
	return nil
}

// open opens a regular file or a folder. It looks first, because opening a
// device can have effects, and does not wait, in case a pipe is swapped in.
func (p place) open() (*os.File, fs.FileInfo, error) {
	info, err := p.root.Stat(p.name)
	if err != nil {
		return nil, nil, p.explain(err)
	}
	if !info.Mode().IsRegular() && !info.IsDir() {
		return nil, nil, p.notRegular(info)
	}
	file, err := p.root.OpenFile(p.name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, p.explain(err)
	}
	opened, err := file.Stat()
	if err != nil || opened.Mode().Type() != info.Mode().Type() {
		_ = file.Close()
		return nil, nil, fault.New("file_failed", "%s changed while it was being opened", p)
	}
	return file, opened, nil
}

func (p place) notRegular(info fs.FileInfo) error {
	kind := "a pipe, a socket or a device"
	switch {
	case info.IsDir():
		kind = "a folder"
	case info.Mode()&fs.ModeSymlink != 0:
		kind = "a link"
	}
	return fault.New("file_not_regular", "%s is %s, not a regular file", p, kind)
}

// explain words the system's error afresh, since its text names the host's path.
func (p place) explain(err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case !fromSystem: // os.Root does not export its error for an escape
		return fault.New("path_outside_mounts", "%s goes through a link that is absolute or leaves %s", p, p.mount.Path).
			WithHint("name the link's target instead")
	case errno == syscall.ENOENT:
		return fault.New("file_not_found", "%s does not exist", p)
	case errno == syscall.ENOTDIR, errno == syscall.EEXIST:
		return fault.New("file_not_found", "%s does not exist, because a part of its path is not a folder", p)
	case errno == syscall.EACCES, errno == syscall.EPERM, errno == syscall.EROFS:
		return fault.New("permission_denied", "%s: %w", p, errno)
	default:
		return fault.New("file_failed", "%s: %w", p, errno)
	}
}
