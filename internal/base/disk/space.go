package disk

import (
	"math"
	"os"
	"syscall"
)

// Space is the room on a disk, in bytes.
type Space struct {
	Free int64
	// Floor is what an agent's command must leave free.
	Floor int64
}

// SpaceOf is that of the disk of dir. One that does not say has plenty.
func SpaceOf(dir string) Space {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return Space{Free: math.MaxInt64}
	}
	return Space{Free: int64(stat.Bavail) * int64(stat.Bsize), Floor: min(256<<20, int64(stat.Blocks)*int64(stat.Bsize)/5)} //nolint:unconvert // not on macOS
}

// Allocate makes a file that takes size bytes of the disk, or none.
func Allocate(path string, size int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if err = allocate(f, size); err != nil {
		_ = os.Remove(path) // it takes little as it is
	}
	return err
}
