package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/secret"
)

const (
	// supervisorName, as the only argument, makes this program a supervisor. It
	// reads a plan from its input, gives the command its output, and writes a
	// report to its standard error. The end of its input ends the command.
	supervisorName = "remit-sandbox-supervisor"

	maxProcesses = 1024
	watchPeriod  = 100 * time.Millisecond
	// killPatience is for a process that cannot die, as on a hung file system.
	killPatience  = 3 * time.Second
	abortPatience = 10 * time.Second
)

// plan is all that a supervisor knows. It travels as gob, which unlike JSON
// keeps a path that is not UTF-8.
type plan struct {
	Kind   Kind
	Bwrap  string
	ABI    int
	Limits Limits
	Argv   []string
	Env    []string
	Mounts []Mount
	Hidden []string
	Dir    string // on the host; when confined, that of one of Mounts, or /
	Files  files
	// Network leaves the host's network open.
	Network bool
	// Routed means that the first process is a forwarder.
	Routed bool
	// OwnStreams means that descriptors 3 and 4 are the input and the errors.
	OwnStreams bool
	// Abort, if set, ends what the first process has started elsewhere, if that is killed.
	Abort []string
}

// files are what a supervisor knows of a command's folders on the host.
type files struct {
	Writable        []string
	Output, Scratch string
	Secrets         secret.Recipe
}

// abandon does what the program that has died would have done after the command.
func (f files) abandon() {
	if f.Output == "" {
		return
	}
	packed, _ := f.Secrets.Set().MaskFiles(f.Output, func(string) bool { return true }) // a resume tries again
	for _, name := range packed {
		_ = os.Remove(filepath.Join(f.Output, name)) // likewise
	}
	_ = disk.RemoveAll(f.Scratch) // likewise
}

// workdir is Dir as a command knows it where mounts have names of their own.
func (p plan) workdir() string {
	for _, mount := range slices.Backward(p.Mounts) {
		if within(mount.Host, p.Dir) {
			return mount.Path + strings.TrimPrefix(p.Dir, mount.Host)
		}
	}
	return "/"
}

type report struct {
	Ending  Ending
	Status  int
	Failure string // why the command did not start
}

// child is the first process of a command.
type child struct {
	pid int
	// neverRan, if set, tells after its exit whether it failed before the script.
	neverRan func() bool
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		_ = json.NewEncoder(os.Stderr).Encode(supervise()) // fails only if nobody is left to tell
		syscall.Exit(0)
	}
}

// parseReport reads the last line, since another package's init may have printed.
func parseReport(stderr []byte) (r report, ok bool) {
	stderr = bytes.TrimSpace(stderr)
	err := json.Unmarshal(stderr[bytes.LastIndexByte(stderr, '\n')+1:], &r)
	return r, err == nil
}

func supervise() report {
	var p plan
	lifeline := bufio.NewReader(os.Stdin)
	if err := gob.NewDecoder(lifeline).Decode(&p); err != nil {
		return report{Ending: Lost}
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var orphaned atomic.Bool
	go func() {
		_, err := lifeline.ReadByte()
		orphaned.Store(err != nil)
		stop <- syscall.SIGHUP
	}()

	written := watchWrites(p.Files.Writable, p.Limits.DiskBytes)
	p.Limits.FileBytes = written.room(p.Limits.FileBytes)
	first, err := launch(p)
	if err != nil {
		return report{Failure: err.Error()}
	}
	exited, childless := make(chan syscall.WaitStatus, 1), make(chan struct{})
	go reap(first.pid, exited, childless)
	r := watch(p.Limits, written, exited, stop)
	if r.Ending != Exited && p.Abort != nil {
		abort(p, first.pid)
	}
	killAll(first.pid, childless)
	if ending, over := written.over(); over && r.Ending == Exited && r.Status != 0 { // it met the end of the disk first
		r.Ending = ending
	}
	if r.Ending == DiskFull || r.Ending == TooMuchWritten {
		written.discard(p.Files.Scratch)
	}
	if orphaned.Load() {
		p.Files.abandon()
	}
	if r.Ending == Exited && r.Status == 1 && first.neverRan != nil && first.neverRan() {
		r.Failure = "the sandbox could not be set up:"
	}
	return r
}

// launch starts the command from a thread of its own. Linux confines a thread
// and its children, so the supervisor's other threads stay free. That thread is
// parked and never ends, because its end is the child's parent-death signal.
func launch(p plan) (child, error) {
	if err := errors.Join(adoptOrphans(), closeInherited(), setLimits(p.Limits)); err != nil {
		return child{}, err
	}
	// A collection would have the confined thread signal the others, and wait
	// for a permission that they are too stopped to give.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))

	var first child
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		var err error
		first, err = start(p)
		done <- err
		select {}
	}()
	err := <-done
	return first, err
}

// spawn starts argv in a process group of its own. Extra files follow standard error.
func spawn(p plan, argv []string, extra ...uintptr) (child, error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return child{}, err
	}
	defer null.Close()
	files := []uintptr{null.Fd(), 1, 1}
	if p.OwnStreams {
		files = []uintptr{3, 1, 4}
	}
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Dir:   p.Dir,
		Env:   p.Env,
		Files: append(files, extra...),
		Sys:   childAttributes(),
	})
	if err != nil {
		return child{}, fmt.Errorf("run %s in %s: %w", argv[0], p.Dir, err)
	}
	return child{pid: pid}, nil
}

// closeInherited keeps from the command any file that our own caller left open.
func closeInherited() error {
	dir, err := os.Open(openFiles)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// setLimits sets none for memory: Go, Node and Java reserve far more than they
// use, so watch measures the use instead.
func setLimits(limits Limits) error {
	for resource, value := range map[int]uint64{syscall.RLIMIT_FSIZE: uint64(limits.FileBytes), syscall.RLIMIT_CORE: 0} {
		var current syscall.Rlimit
		if err := syscall.Getrlimit(resource, &current); err != nil {
			return err
		}
		value = min(value, current.Max)
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: value, Max: value}); err != nil {
			return fmt.Errorf("set a resource limit: %w", err)
		}
	}
	return nil
}

func reap(first int, exited chan<- syscall.WaitStatus, childless chan<- struct{}) {
	defer close(childless)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if pid == first {
			exited <- status
			first = 0 // the number is free for another process now
		}
	}
}

func watch(limits Limits, written *writes, exited <-chan syscall.WaitStatus, stop <-chan os.Signal) report {
	ticks, diskTicks := time.Tick(watchPeriod), time.Tick(watchPeriod/10)
	for {
		select {
		case status := <-exited:
			if status.Signaled() {
				return report{Status: 128 + int(status.Signal())}
			}
			return report{Status: status.ExitStatus()}
		case <-stop:
			return report{Ending: Lost} // Run knows whether it asked for this, and why
		case <-diskTicks:
			if ending, over := written.over(); over {
				return report{Ending: ending}
			}
		case <-ticks:
			if ending, over := overLimit(limits); over {
				return report{Ending: ending}
			}
		}
	}
}

// abort kills the first process beforehand, so that it starts nothing afterwards.
func abort(p plan, first int) {
	_ = syscall.Kill(first, syscall.SIGKILL)
	ctx, cancel := context.WithTimeout(context.Background(), abortPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.Abort[0], p.Abort[1:]...)
	cmd.Env = p.Env
	// Its output ends when it does. Its status goes to whichever waits for children first.
	_, _ = cmd.CombinedOutput()
}

// killAll returns once no child is left. Orphans become our children, so on
// Linux that means that no process of the command is left.
func killAll(group int, childless <-chan struct{}) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	patience := time.After(killPatience)
	for {
		select {
		case <-childless:
			return
		case <-patience:
			return
		case <-time.After(2 * time.Millisecond):
			killDescendants()
		}
	}
}
