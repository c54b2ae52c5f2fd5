package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fault"
)

// A container needs nothing of its image but a shell. It gets its variables and its script
// through its input, since an engine keeps arguments and environments on its disk.

// engine is Podman or Docker.
type engine struct {
	path   string
	podman bool
	// rootless Docker maps its root to our user, and our own id to a stranger.
	rootless bool
	// host confines integrations, whose programs are this machine's.
	host func() (*Sandbox, error)

	mu     sync.Mutex
	images map[string]*Sandbox
}

// started is what the shell prints among the engine's own errors, whose statuses a command can have too.
const started = "remit-started"

func newContainer(ctx context.Context, limits Limits) (*Sandbox, error) {
	e := &engine{images: map[string]*Sandbox{}}
	e.host = sync.OnceValues(func() (*Sandbox, error) { return New(context.WithoutCancel(ctx), "auto", limits) })
	names := []string{"podman", "docker"}
	if chosen := os.Getenv("REMIT_CONTAINER_ENGINE"); slices.Contains(names, strings.ToLower(chosen)) {
		names = []string{strings.ToLower(chosen)}
	} else if chosen != "" {
		names = []string{chosen}
	}
	var causes []string
	for _, name := range names {
		var version string
		var err error
		if e.path, err = exec.LookPath(name); err == nil {
			version, err = e.ask(ctx, "version") // which fails if the engine's service does not answer
		}
		if err == nil {
			e.podman = strings.Contains(strings.ToLower(version), "podman")
			if !e.podman {
				options, _ := e.ask(ctx, "info", "--format", "{{.SecurityOptions}}") // if it is wrong, the probe says so
				e.rootless = strings.Contains(options, "name=rootless")
			}
			return &Sandbox{kind: Container, limits: limits.withDefaults(), shell: "/bin/sh", engine: e}, nil
		}
		causes = append(causes, err.Error())
	}
	return nil, fault.New("sandbox_unavailable", "no container engine works here (%s)", strings.Join(causes, "; ")).
		WithHint("install and start Podman or Docker, or name one in REMIT_CONTAINER_ENGINE")
}

func (e *engine) ask(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, e.path, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %.300s", filepath.Base(e.path), bytes.Join(bytes.Fields(exit.Stderr), []byte(" ")))
	}
	return strings.TrimSpace(string(out)), err
}

var imageName = regexp.MustCompile(`^\w[\w.:/@-]*$`)

// Pin returns a name for the image that can never come to mean another: its id or,
// for a name that has a digest already, that name. It pulls nothing. s may be nil for such a name.
func (s *Sandbox) Pin(ctx context.Context, image string) (string, error) {
	switch {
	case !imageName.MatchString(image):
		return "", fault.New("image_invalid", "%.200q is not the name of an image", image).WithHint("write it like example.org/tools:1.2")
	case strings.Contains(image, "@sha256:"):
		return image, nil
	case s == nil || s.engine == nil:
		return "", fault.New("image_invalid", "this machine has no container engine to say which image %s is", image).WithHint("name it with its digest, as NAME@sha256:DIGEST")
	}
	id, err := s.engine.ask(ctx, "image", "inspect", "--format", "{{.Id}}", image)
	if err != nil {
		return "", s.engine.lacks(image, err)
	}
	return "sha256:" + strings.TrimPrefix(id, "sha256:"), nil
}

func (e *engine) lacks(image string, err error) error {
	return fault.New("image_not_found", "the image %s is not on this machine (%s)", image, err.Error()).WithHint("pull, load or build it with %s; Remit pulls nothing", filepath.Base(e.path))
}

// In returns the sandbox whose commands run in a pinned image, once one has. Any kind but Container returns itself.
func (s *Sandbox) In(ctx context.Context, image string) (*Sandbox, error) {
	e := s.engine
	if e == nil {
		return s, nil
	} else if image == "" || !imageName.MatchString(image) {
		return nil, fault.New("image_missing", "the sandbox is a container, and the run names no image").WithHint(`put "image:" in the engagement, or set REMIT_IMAGE`)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.images[image] != nil {
		return e.images[image], nil
	}
	if _, err := e.ask(ctx, "image", "inspect", "--format", "{{.Id}}", image); err != nil {
		return nil, cmp.Or(context.Cause(ctx), e.lacks(image, err))
	}
	in := *s
	in.image, in.cgroups = image, true
	err := in.tryMount(ctx)
	if err != nil && e.podman && runtime.GOOS == "linux" { // its processes are the supervisor's own, and so are sampled
		in.cgroups = false
		err = in.tryMount(ctx)
	}
	if err != nil {
		return nil, cmp.Or[error](context.Cause(ctx), fault.New("sandbox_unavailable", "a command cannot run in the image %s: %s", image, err.Error()).WithHint("check that the engine can run containers with this machine's folders, and that the image has /bin/sh"))
	}
	e.images[image] = &in
	return &in, nil
}

// tryMount has a command write to a private folder, which fails where the engine maps users wrongly or is on another machine.
func (s *Sandbox) tryMount(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "remit-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it holds one empty file
	if dir, err = realFolder(dir); err != nil {
		return err
	}
	if err := s.try(ctx, ": >"+outputPath+"/proof", Mount{Path: outputPath, Host: dir, Writable: true}); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, "proof")); err != nil {
		return errors.New("a file that a command wrote is not on this machine")
	}
	return nil
}

// runContained carries out a plan that is ready for any other kind.
func (s *Sandbox) runContained(ctx context.Context, p plan, output io.Writer, scratch string, timeout limit) (Exit, error) {
	if s.image == "" {
		_, err := s.In(ctx, "")
		return Exit{}, err
	}
	empty := filepath.Join(scratch, "empty") // it covers each hidden folder
	if slices.ContainsFunc(p.Mounts, func(m Mount) bool { return len(m.Hidden) > 0 }) {
		if err := os.MkdirAll(empty, 0o700); err != nil {
			return Exit{}, unusable("temporary files", err)
		}
	}
	name := "remit-" + strings.ToLower(rand.Text())
	run := plan{
		Kind: None, Limits: s.limits, Files: p.Files, Dir: p.Dir, Env: os.Environ(), OwnStreams: true,
		Argv: append(s.containerArguments(name, p, empty), "--entrypoint", s.shell, s.image, "-s"), Abort: []string{s.engine.path, "rm", "--force", name},
	}
	if s.engine.podman {
		run.Abort = append(run.Abort, "--time", "0")
	}
	said := &capture{limit: 8 << 10}
	exit, err := execute(ctx, run, streams{strings.NewReader(containerScript(p)), output, said}, timeout)
	if text := bytes.TrimSpace(said.output.Head); err == nil && exit.Ending == Exited && !bytes.Contains(text, []byte(started)) {
		return Exit{}, fmt.Errorf("%w: %s", errNotStarted, text)
	}
	return exit, err
}

func (s *Sandbox) containerArguments(name string, p plan, empty string) []string {
	user := fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
	if s.engine.rootless {
		user = "0:0"
	}
	args := []string{
		s.engine.path, "run", "--rm", "--interactive", "--name", name, "--pull", "never", "--log-driver", "none", "--network", "none", "--read-only",
		"--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--security-opt", "label=disable", "--no-healthcheck", "--workdir", p.workdir(),
		"--user", user, "--ulimit", "core=0", "--ulimit", fmt.Sprint("fsize=", s.limits.FileBytes),
	}
	if p.Routed { // for the forwarder: port 53, and pidfd_getfd, which Docker's filter permits only with this
		if args = append(args, "--sysctl", "net.ipv4.ip_unprivileged_port_start=0"); !s.engine.podman {
			args = append(args, "--cap-add", "SYS_PTRACE")
		}
	}
	if s.cgroups {
		args = append(args, "--memory", fmt.Sprint(s.limits.MemoryBytes), "--pids-limit", fmt.Sprint(maxProcesses))
	}
	if s.engine.podman {
		// Its own defaults are above what it may set where it cannot raise its limits.
		for name, resource := range map[string]int{"nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC} {
			var limit unix.Rlimit
			if runtime.GOOS == "linux" && unix.Getrlimit(resource, &limit) == nil {
				args = append(args, "--ulimit", fmt.Sprint(name, "=", min(limit.Max, 1<<15)))
			}
		}
		if args = append(args, "--http-proxy=false"); os.Getuid() != 0 {
			args = append(args, "--userns", "keep-id")
		}
	}
	bind := func(host, path string, writable bool) {
		field := func(key, value string) string { return `"` + key + "=" + strings.ReplaceAll(value, `"`, `""`) + `"` } // it is read as CSV
		option := "type=bind," + field("source", host) + "," + field("target", path)
		if !writable {
			option += ",readonly"
		}
		args = append(args, "--mount", option)
	}
	for _, m := range p.Mounts {
		bind(m.Host, m.Path, m.Writable)
		for _, dir := range m.Hidden {
			bind(empty, m.Path+strings.TrimPrefix(dir, m.Host), false)
		}
	}
	return args
}

// containerScript is one group, so that the shell has read it all before the command starts. The command
// is a child, since the first process of a container ignores signals, and all others end with that one.
func containerScript(p plan) string {
	var script strings.Builder
	script.WriteString("{ echo " + started + " >&2; exec 2>&1\nunset http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY ALL_PROXY NO_PROXY\n")
	for _, variable := range p.Env {
		name, value, _ := strings.Cut(variable, "=")
		if name != "PATH" {
			fmt.Fprintf(&script, "export %s=%s\n", name, quote(value))
		} else if value != "" {
			fmt.Fprintf(&script, "export PATH=%s:\"$PATH\"\n", quote(value))
		}
	}
	script.WriteString("export SHELL=\"$(command -v bash || echo /bin/sh)\"\n")
	for _, arg := range p.Argv[:len(p.Argv)-4] { // what stands before the shell
		script.WriteString(quote(arg) + " ")
	}
	fmt.Fprintf(&script, "\"$SHELL\" -c -- %s </dev/null\nexit\n}\n", quote(p.Argv[len(p.Argv)-1]))
	return script.String()
}
