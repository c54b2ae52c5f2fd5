package sandbox

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/fault"
)

// Process is a program that the operator chose, as opposed to an agent's script.
// It has streams of its own, and its Exit has no Output.
type Process struct {
	Argv []string // the first is an absolute path
	Env  []string
	// Stdin may still be read once after the process has ended.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Supervise runs a process in dir with all of this program's rights, and with
// exactly its Env, until it ends or ctx does. Like a command, it leaves no
// process behind, even if this program is killed.
func Supervise(ctx context.Context, process Process, dir string) (Exit, error) {
	p := plan{Kind: None, Limits: Limits{}.withDefaults(), Argv: process.Argv, Env: process.Env, Dir: dir, OwnStreams: true}
	return execute(ctx, p, streams{process.Stdin, process.Stdout, process.Stderr}, 0)
}

// Enclosure is what a process that holds credentials may use besides the network.
type Enclosure struct {
	Home     string   // its $HOME, which it may write
	Scratch  string   // an empty folder: where it works, and its $TMPDIR
	Readable []string // absolute paths, which it sees under their own names
	Hidden   []string // as in Mounts
	Timeout  time.Duration
}

// RunEnclosed runs a process with the host's network, and none of the host's
// files but the system's programs, its own program and its Enclosure. Env is
// added to what a command gets.
func (s *Sandbox) RunEnclosed(ctx context.Context, process Process, e Enclosure) (Exit, error) {
	if s.kind == Container {
		host, err := s.engine.host()
		if err != nil {
			return Exit{}, err
		}
		return host.RunEnclosed(ctx, process, e)
	}
	p := s.newPlan(process.Argv, realFolders(e.Hidden))
	p.Network, p.OwnStreams = true, true
	scratch, err := realFolder(e.Scratch)
	if err != nil {
		return Exit{}, unusable("temporary files", err)
	}
	home, err := realFolder(e.Home)
	if err != nil {
		return Exit{}, unusable("the program's home", err)
	}
	p.Dir, p.Mounts = scratch, []Mount{
		{Path: "/tmp", Variable: "TMPDIR", Host: scratch, Writable: true},
		{Path: "/home/" + filepath.Base(home), Variable: "HOME", Host: home, Writable: true},
	}
	// The file is often a link into /run.
	if resolver, err := filepath.EvalSymlinks("/etc/resolv.conf"); err == nil {
		p.Mounts = append(p.Mounts, Mount{Path: "/etc/resolv.conf", Host: resolver})
	}
	shown := slices.Clone(programFolders)
	for _, path := range append(slices.Sorted(slices.Values(e.Readable)), process.Argv[0]) {
		host, err := filepath.EvalSymlinks(path)
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		if err != nil {
			return Exit{}, fault.New("sandbox_failed", "%s cannot be used: %w", filepath.Base(path), err)
		}
		if path = filepath.Clean(path); withinAny(shown, path) {
			path = host // a link that is shown may lead to what is not
		}
		if !withinAny(shown, path) {
			p.Mounts, shown = append(p.Mounts, Mount{Path: path, Host: host, Hidden: inside(host, p.Hidden)}), append(shown, path)
		}
	}
	p.Env = overlay(s.environment(p.Mounts, ""), process.Env)
	said := &capture{limit: 8 << 10}
	exit, err := execute(ctx, p, streams{process.Stdin, process.Stdout, io.MultiWriter(said, process.Stderr)}, e.Timeout)
	if errors.Is(err, errNotStarted) {
		return Exit{}, notStarted(err, said.output.Head, p.Mounts)
	}
	return exit, err
}
