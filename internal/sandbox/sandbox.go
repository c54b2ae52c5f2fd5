// Package sandbox runs an agent's shell commands.
//
// Under any kind but None a command reads only the system's programs and
// its Mounts, changes only the writable ones, and cannot reach another process
// or the network. Every kind bounds a command's time and output, builds its
// environment from an allow-list, and ends its processes when it ends or when
// this program dies. docs/sandbox.md lists what each kind does not defend.
//
// A command reaches the host only through a host pipe, to the Proxies and the Network that it was
// given. A Process is the operator's own program, with more rights than a command.
//
// The supervisor under which each runs, and the shim that calls a Proxy, are this
// program executed again. The package's init takes them over, so main needs no hook.
package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/fault"
)

// Kind names a way to confine commands.
type Kind string

// The kinds. A Container runs commands in an image.
const (
	Bubblewrap Kind = "bubblewrap"
	Landlock   Kind = "landlock"
	Container  Kind = "container"
	None       Kind = "none"
)

// Limits bound one command. A zero field takes its default.
type Limits struct {
	Timeout     time.Duration // when the command names none
	MaxTimeout  time.Duration // the most that it may name
	MemoryBytes int64         // in use by all its processes together
	OutputBytes int64         // kept from the start of its output
	FileBytes   int64         // of any one file that it writes
	DiskBytes   int64         // of all the files that it writes
}

func (l Limits) withDefaults() Limits {
	l.Timeout = positive(l.Timeout, 2*time.Minute)
	l.MaxTimeout = positive(l.MaxTimeout, max(30*time.Minute, l.Timeout))
	l.Timeout = min(l.Timeout, l.MaxTimeout)
	l.MemoryBytes = positive(l.MemoryBytes, 4<<30)
	l.OutputBytes = positive(l.OutputBytes, 8<<20)
	l.FileBytes = positive(l.FileBytes, 1<<30)
	l.DiskBytes = positive(l.DiskBytes, max(4<<30, l.FileBytes))
	return l
}

func positive[T ~int64](value, otherwise T) T { return cmp.Or(max(value, 0), otherwise) }

// Sandbox is a kind that was found to work. It is safe for concurrent use.
type Sandbox struct {
	kind   Kind
	limits Limits
	shell  string
	bwrap  string // the program's path
	abi    int    // the version of Landlock to use

	engine  *engine
	image   string
	cgroups bool // the engine can enforce the limits
}

// New returns the sandbox that want names, once a command has run in it.
// "auto", or "", takes the strongest that works, and never None. A Container needs In too.
func New(ctx context.Context, want string, limits Limits) (*Sandbox, error) {
	var kinds []Kind
	switch want {
	case "", "auto":
		kinds = []Kind{Bubblewrap, Landlock}
	case string(Container):
		return newContainer(ctx, limits)
	case "bwrap":
		kinds = []Kind{Bubblewrap}
	case string(Bubblewrap), string(Landlock), string(None):
		kinds = []Kind{Kind(want)}
	default:
		return nil, fault.New("sandbox_invalid", "there is no sandbox called %q", want).
			WithHint("choose auto, bubblewrap, landlock, container or none")
	}
	shell, err := findShell()
	if err != nil {
		return nil, err
	}

	var causes, fixes []string
	for _, kind := range kinds {
		s := &Sandbox{kind: kind, limits: limits.withDefaults(), shell: shell}
		err := s.probe(ctx)
		if err == nil {
			return s, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		causes = append(causes, fmt.Sprintf("%s: %v", kind, err))
		fixes = append(fixes, remedy(kind, err))
	}
	return nil, fault.New("sandbox_unavailable", "commands cannot be confined here (%s)", strings.Join(causes, "; ")).
		WithHint("%s, or use --sandbox container with an image, or pass --sandbox none to run them unconfined", strings.Join(fixes, ", or "))
}

// Kind reports how commands are confined.
func (s *Sandbox) Kind() Kind { return s.kind }

// Limits reports the limits in force, with the defaults filled in.
func (s *Sandbox) Limits() Limits { return s.limits }

// probe runs an empty command the whole way, since a kernel or a container may
// offer a mechanism and then refuse a part of it.
func (s *Sandbox) probe(ctx context.Context) error {
	if s.kind == None {
		return nil
	}
	if err := s.locate(); err != nil {
		return err
	}
	return s.try(ctx, ":") // with no folder, so that nothing is left if this program ends meanwhile
}

func (s *Sandbox) try(ctx context.Context, script string, mounts ...Mount) error {
	trial := *s
	trial.limits = Limits{Timeout: 20 * time.Second}.withDefaults()
	p := trial.newPlan(s.shellArgv(script), nil)
	p.Dir, p.Env, p.Mounts = "/", s.environment(nil, ""), mounts
	exit, err := trial.runPlan(ctx, p, Command{})
	switch {
	case err != nil:
		return err
	case exit.Ending != Exited:
		return errors.New("an empty command did not finish")
	case exit.Status != 0:
		return fmt.Errorf("an empty command ended with status %d: %s", exit.Status, bytes.TrimSpace(exit.Output.Head))
	}
	return nil
}

// findShell looks only in the system's folders, which every kind shows.
func findShell() (string, error) {
	for _, name := range []string{"bash", "sh"} {
		for _, dir := range systemPath() {
			path := filepath.Join(dir, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				return path, nil
			}
		}
	}
	return "", fault.New("sandbox_unavailable", "this system has neither bash nor sh").WithHint("install bash")
}
