package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/pace"
	"github.com/remit/remit/internal/secret"
)

// maxScriptBytes keeps a script within what Linux passes as one argument.
const maxScriptBytes = 128<<10 - 1

// Command is a shell script, and what it may use. Its input is empty.
type Command struct {
	Script  string
	Mounts  Mounts
	Timeout time.Duration // 0 takes Limits.Timeout; cut to Limits.MaxTimeout
	// Env is added to the sandbox's own variables, and replaces none of them.
	// It reaches the command through a pipe, never as an argument.
	Env []string
	// Filter, if set, sees all the output before any of it is cut or kept.
	Filter func(io.Writer) io.WriteCloser
	// Secrets are masked in /output, and the temporary files are deleted, if this program dies while the command runs.
	Secrets secret.Set
	// Proxies are programs on the command's PATH that the host carries out, by name.
	Proxies map[string]Proxy
	// Network, if set, needs CanScope. Clock, if set, is what Timeout is measured by.
	Network *Network
	Clock   *pace.Clock
}

// Ending says what ended a command.
type Ending int

// The endings. All but Exited mean that the command was killed.
const (
	Exited Ending = iota
	TimedOut
	Cancelled
	OutOfMemory
	TooManyProcesses
	TooMuchWritten
	DiskFull
	Lost // something else stopped its supervisor
)

// Exit is what came of a command.
type Exit struct {
	Ending  Ending
	Status  int           // when it Exited; 128+n for signal n
	Timeout time.Duration // that it ran under
	Output  Output
}

// Run runs a command until it and all that it started have ended. An error
// means that nothing ran: a command that ctx stops is an Exit.
func (s *Sandbox) Run(ctx context.Context, command Command) (Exit, error) {
	p, err := s.plan(command)
	if err != nil {
		return Exit{}, err
	}
	if err := s.CanScope(); err != nil && command.Network != nil {
		return Exit{}, err
	}
	var way passage
	if len(command.Proxies) > 0 || command.Network != nil {
		if way, err = s.openPassage(ctx, command.Mounts.Scratch, command.Proxies, command.Network); err != nil {
			return Exit{}, unusable("calls to the host", err)
		}
		defer way.close()
	}
	s.equip(&p, way, command.Env)
	return s.runPlan(ctx, p, command)
}

// runPlan carries out the plan that was made of a command, and keeps its output.
func (s *Sandbox) runPlan(ctx context.Context, p plan, command Command) (exit Exit, err error) {
	output := &capture{limit: s.limits.OutputBytes}
	var printed io.WriteCloser = output
	if command.Filter != nil {
		printed = command.Filter(output)
	}
	if timeout := min(positive(command.Timeout, s.limits.Timeout), s.limits.MaxTimeout); s.kind == Container {
		exit, err = s.runContained(ctx, p, printed, command.Mounts.Scratch, limit{timeout, command.Clock})
	} else {
		exit, err = execute(ctx, p, streams{output: printed}, limit{timeout, command.Clock})
	}
	_ = printed.Close() // a capture does not fail
	exit.Output = output.result()
	if errors.Is(err, errNotStarted) {
		return Exit{}, notStarted(err, exit.Output.Tail, p.Mounts)
	}
	return exit, err
}

var errNotStarted = errors.New("the command did not start")

// notStarted adds what the sandbox's own program said, without the host's paths.
func notStarted(err error, said []byte, mounts []Mount) error {
	text := strings.TrimSpace(err.Error() + " " + string(said))
	longestFirst := func(a, b Mount) int { return len(b.Host) - len(a.Host) }
	for _, mount := range slices.SortedFunc(slices.Values(mounts), longestFirst) {
		text = strings.ReplaceAll(text, mount.Host, mount.Path)
	}
	return fault.New("sandbox_failed", "%s", text)
}

// limit is a time by a clock. The zero limit is none.
type limit struct {
	time.Duration
	clock *pace.Clock
}

// execute carries out a plan.
func execute(ctx context.Context, p plan, s streams, timeout limit) (Exit, error) {
	timed, cancel := timeout.clock.WithTimeout(ctx, positive(timeout.Duration, math.MaxInt64))
	defer cancel()
	r, err := runSupervisor(timed, p, s)
	exit := Exit{Ending: r.Ending, Status: r.Status, Timeout: timeout.Duration}
	switch {
	case err != nil && ctx.Err() != nil:
		return Exit{}, ctx.Err()
	case err != nil && timed.Err() != nil:
		exit.Ending = TimedOut
	case err != nil:
		return Exit{}, fault.New("sandbox_failed", "the command's supervisor did not start: %w", err)
	case r.Failure != "":
		return Exit{}, fault.New("sandbox_failed", "%w: %s", errNotStarted, r.Failure)
	case r.Ending == Lost && ctx.Err() != nil:
		exit.Ending = Cancelled
	case r.Ending == Lost && timed.Err() != nil:
		exit.Ending = TimedOut
	}
	return exit, nil
}

func (s *Sandbox) plan(command Command) (plan, error) {
	if len(command.Script) > maxScriptBytes {
		return plan{}, fault.New("command_invalid", "the command has %d bytes, and the limit is %d", len(command.Script), maxScriptBytes).
			WithHint("write it to a file, and run that")
	}
	if strings.ContainsRune(command.Script, 0) {
		return plan{}, fault.New("command_invalid", "the command holds a NUL byte").WithHint(`produce one with printf '\0'`)
	}
	mounts, err := command.Mounts.Resolve()
	if err != nil {
		return plan{}, err
	}
	scratch, err := command.Mounts.scratchMounts()
	if err != nil {
		return plan{}, err
	}
	p := s.newPlan(s.shellArgv(command.Script), realFolders(command.Mounts.Hidden))
	tools, err := s.toolMounts(command.Mounts.Tools, p.Hidden)
	if err != nil {
		return plan{}, err
	}
	repository, err := s.repositoryMounts(command.Mounts)
	if err != nil {
		return plan{}, unusable("git", err)
	}
	p.Mounts = slices.Concat(scratch, repository, tools, mounts)
	p.Files = files{Output: command.Mounts.Output, Scratch: command.Mounts.Scratch, Secrets: command.Secrets.Recipe()}
	for _, mount := range p.Mounts {
		if mount.Writable {
			p.Files.Writable = append(p.Files.Writable, mount.Host)
		}
	}
	p.Dir = mounts[slices.IndexFunc(mounts, func(m Mount) bool { return m.Path == outputPath })].Host
	return p, nil
}

func (s *Sandbox) shellArgv(script string) []string { return []string{s.shell, "-c", "--", script} }

func (s *Sandbox) newPlan(argv, hidden []string) plan {
	return plan{Kind: s.kind, Bwrap: s.bwrap, ABI: s.abi, Limits: s.limits, Argv: argv, Hidden: hidden}
}

// runSupervisor sends the plan down a pipe and holds the pipe open for as long
// as the command may live. The kernel closes it if we die, and unlike a
// parent-death signal it does not depend on the thread that started the child.
func runSupervisor(ctx context.Context, p plan, s streams) (report, error) {
	self, err := disk.Executable()
	if err != nil {
		return report{}, err
	}
	var pipes plumbing
	defer pipes.finish()
	if err := pipes.lay(s, p.OwnStreams); err != nil {
		return report{}, err
	}
	var reported bytes.Buffer
	cmd := exec.CommandContext(ctx, self)
	cmd.Args = []string{supervisorName}
	cmd.Env = []string{"GOMAXPROCS=2"}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = pipes.theirs[0], &reported, pipes.theirs[1:]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 2*killPatience + abortPatience
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		cmd.Cancel = func() error {
			_, _ = lifeline.Write([]byte{0}) // which tells a stop from a death
			return lifeline.Close()
		}
		err = cmd.Start()
	}
	if err != nil {
		return report{}, err
	}

	// If either of these fails, the report says so or is missing.
	_ = gob.NewEncoder(lifeline).Encode(p)
	_ = cmd.Wait()
	r, ok := parseReport(reported.Bytes())
	if !ok {
		killSession(cmd.Process.Pid)
		r = report{Ending: Lost}
	}
	return r, nil
}
