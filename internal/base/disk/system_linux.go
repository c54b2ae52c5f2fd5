package disk

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Executable names this very program, even if an upgrade has replaced its file.
func Executable() (string, error) { return "/proc/self/exe", nil }

func allocate(f *os.File, size int64) error { return syscall.Fallocate(int(f.Fd()), 0, 0, size) }

// Changed is when a file's content or its name last changed, which no program can set.
func Changed(info fs.FileInfo) time.Time { return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix()) }
