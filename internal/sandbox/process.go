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
	return execute(ctx, p, streams{process.Stdin, process.Stdout, process.Stderr}, limit{})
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
	if err := p.show(append(slices.Sorted(slices.Values(e.Readable)), process.Argv[0])); err != nil {
		return Exit{}, err
	}
	p.Env = overlay(s.environment(p.Mounts, ""), process.Env)
	return process.run(ctx, p, e.Timeout)
}

// RunConfined runs a process as a command is run, with that command's Mounts and Network. It also sees its own program,
// its folder and the workspace, all under the host's names, since its settings have those. It may write only data.
func (s *Sandbox) RunConfined(ctx context.Context, process Process, like Command, dir, data string) (Exit, error) {
	p, err := s.plan(like)
	if err != nil {
		return Exit{}, err
	}
	p.Argv, p.OwnStreams = process.Argv, true
	for _, own := range []Mount{{Path: like.Mounts.Workspace, Writable: like.Mounts.WorkspaceWritable}, {Path: data, Writable: true}} {
		if own.Host, err = realFolder(own.Path); err == nil {
			own.Hidden = inside(own.Host, p.Hidden)
			p.Mounts = append(p.Mounts, own)
		}
	}
	if p.Dir, err = realFolder(dir); err != nil || slices.Contains(p.Hidden, p.Dir) {
		return Exit{}, fault.New("sandbox_failed", "its folder is missing, or is one that the sandbox hides")
	}
	if err := p.show([]string{dir, process.Argv[0]}); err != nil {
		return Exit{}, err
	}
	var way passage
	if like.Network != nil {
		if way, err = s.openPassage(ctx, like.Mounts.Scratch, nil, like.Network); err != nil {
			return Exit{}, unusable("calls to the host", err)
		}
		defer way.close()
	}
	s.equip(&p, way, nil)
	p.Env = overlay(p.Env, process.Env)
	return process.run(ctx, p, 0)
}

// show makes paths readable under their own names.
func (p *plan) show(paths []string) error {
	shown := slices.Clone(programFolders)
	for _, m := range p.Mounts {
		if m.Variable == "" && len(m.Hidden) == 0 {
			shown = append(shown, m.Path)
		}
	}
	for _, path := range paths {
		host, err := filepath.EvalSymlinks(path)
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		if err != nil {
			return fault.New("sandbox_failed", "%s cannot be used: %w", filepath.Base(path), err)
		}
		if path = filepath.Clean(path); withinAny(shown, path) {
			path = host // a link that is shown may lead to what is not
		}
		if !withinAny(shown, path) {
			p.Mounts, shown = append(p.Mounts, Mount{Path: path, Host: host, Hidden: inside(host, p.Hidden)}), append(shown, path)
		}
	}
	return nil
}

func (process Process) run(ctx context.Context, p plan, timeout time.Duration) (Exit, error) {
	said := &capture{limit: 8 << 10}
	exit, err := execute(ctx, p, streams{process.Stdin, process.Stdout, io.MultiWriter(said, process.Stderr)}, limit{Duration: timeout})
	if errors.Is(err, errNotStarted) {
		return Exit{}, notStarted(err, said.output.Head, p.Mounts)
	}
	return exit, err
}
