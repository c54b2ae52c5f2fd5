package sandbox

import (
	"errors"
	"os/exec"
	"syscall"
)

const openFiles = "/proc/self/fd"

var errNoBwrap = errors.New("bwrap is not on the PATH")

// locate finds what the sandbox's kind is made of.
func (s *Sandbox) locate() (err error) {
	if s.kind == Landlock {
		s.abi, err = landlockABI()
		return err
	}
	if s.bwrap, err = exec.LookPath("bwrap"); err != nil {
		return errNoBwrap
	}
	return nil
}

// start confines the calling thread as the plan says, and starts the command.
func start(p plan) (child, error) {
	switch p.Kind {
	case Bubblewrap:
		return startBubblewrap(p)
	case Landlock:
		return startLandlock(p)
	default:
		return spawn(p, p.Argv)
	}
}

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
