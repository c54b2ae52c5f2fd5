package disk

import (
	"os"
	"syscall"
)

// Executable names this very program, even if an upgrade has replaced its file.
func Executable() (string, error) { return "/proc/self/exe", nil }

func allocate(f *os.File, size int64) error { return syscall.Fallocate(int(f.Fd()), 0, 0, size) }
