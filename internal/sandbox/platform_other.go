//go:build !linux

package sandbox

import (
	"errors"
	"syscall"
)

// Outside Linux there is only None, and a command is its process group.

const openFiles = "/dev/fd"

func (s *Sandbox) locate() error { return errors.New("it needs Linux") }

func remedy(kind Kind, _ error) string { return "use " + string(kind) + " in a Linux container" }

func start(p plan) (child, error) { return spawn(p, p.Argv) }

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func adoptOrphans() error { return nil }

func overLimit(Limits) (Ending, bool) { return Exited, false }

func killDescendants() {}

func killSession(int) {}
