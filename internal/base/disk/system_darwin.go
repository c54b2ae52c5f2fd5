package disk

import (
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Executable names this program.
func Executable() (string, error) { return os.Executable() }

func allocate(f *os.File, size int64) error {
	_, err := f.Write(make([]byte, size))
	return err
}

// Changed is when a file's content or its name last changed, which no program can set.
func Changed(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctimespec.Unix())
}
