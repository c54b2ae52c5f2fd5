package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func startBubblewrap(p plan) (child, error) {
	filter, filterIn, err := os.Pipe()
	if err != nil {
		return child{}, err
	}
	defer filter.Close()
	// The program is far smaller than a pipe's buffer.
	if err := errors.Join(binary.Write(filterIn, binary.NativeEndian, compile(bubblewrapRules(p.Routed))), filterIn.Close()); err != nil {
		return child{}, err
	}
	status, statusIn, err := os.Pipe()
	if err != nil {
		return child{}, err
	}
	defer statusIn.Close()

	argv := []string{
		p.Bwrap, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		"--seccomp", "3", "--json-status-fd", "4",
	}
	if p.Network {
		argv = append(argv, "--share-net")
	}
	if p.Routed { // or bwrap's own first process would be there to take over, with no filter on its connects
		argv = append(argv, "--as-pid-1")
	}
	if os.Geteuid() == 0 {
		protectDevices()
		// Programs that see user 0 try to keep files' owners, and fail.
		argv = append(argv, "--unshare-user", "--uid", "65534", "--gid", "65534")
	}
	argv = append(append(argv, fileSystemArguments(p)...), "--")
	first, err := spawn(p, append(argv, p.Argv...), filter.Fd(), statusIn.Fd())
	// bwrap fails with status 1, as a command may. It reports an exit code only for a command that began.
	first.neverRan = func() bool {
		_ = status.SetReadDeadline(time.Now().Add(time.Second))
		said, err := io.ReadAll(status)
		return err == nil && !bytes.Contains(said, []byte(`"exit-code"`))
	}
	return first, err
}

func fileSystemArguments(p plan) []string {
	var args []string
	cover := func(dir string) { args = append(args, "--tmpfs", dir, "--remount-ro", dir) }

	hidden := append(realFolders(privateSettings), p.Hidden...)
	for _, entry := range systemEntries() {
		if slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Path == entry.path && strings.HasPrefix(m.Path, "/etc/") }) {
			continue
		} else if entry.link != "" {
			args = append(args, "--symlink", entry.link, entry.path)
			continue
		}
		args = append(args, "--ro-bind", entry.path, entry.path)
		for _, dir := range inside(entry.path, hidden) {
			cover(dir)
		}
	}
	args = append(args, "--proc", "/proc", "--dev", "/dev")
	for _, mount := range p.Mounts {
		bind := "--ro-bind"
		if mount.Writable {
			bind = "--bind"
		}
		args = append(args, bind, mount.Host, mount.Path)
		if mount.Path == "/tmp" {
			// The C library drops TMPDIR when it starts a bwrap that is set-user-id.
			args = append(args, bind, mount.Host, "/dev/shm", "--setenv", mount.Variable, mount.Path)
		}
		for _, dir := range mount.Hidden {
			cover(path.Join(mount.Path, strings.TrimPrefix(dir, mount.Host)))
		}
	}
	// / and /dev are memory that no limit counts, and root owns /proc/sys.
	return append(args, "--remount-ro", "/", "--remount-ro", "/dev", "--remount-ro", "/proc", "--chdir", p.workdir())
}

// protectDevices makes /dev read-only for this thread and its children. bwrap
// binds the host's own /dev/null and the like, whose mode root could otherwise
// change. A root that may not mount goes without.
func protectDevices() {
	if unix.Unshare(unix.CLONE_NEWNS) != nil || unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") != nil {
		return
	}
	const readOnly = unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY | unix.MS_NOSUID
	// Where /dev is a plain folder, it must first be made a mount.
	if unix.Mount("", "/dev", "", readOnly, "") != nil && unix.Mount("/dev", "/dev", "", unix.MS_BIND|unix.MS_REC, "") == nil {
		_ = unix.Mount("", "/dev", "", readOnly, "")
	}
}
