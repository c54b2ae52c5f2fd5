package eventlog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Before the server stores a batch in its stream, it stages it in a folder of its
// own, so that it can finish the batch after a crash. On disk that takes six syncs.
// Remit has no use for them: the commits of a batch are independent, none is
// acknowledged before the stream itself is synced, and a writer that gets no answer
// reads back. So where it can, it makes that folder a link to a private one in memory.

const memoryStaging = "/dev/shm/remit-batches-"

// unfinishedBatch starts the server's error for a batch whose staging has gone.
const unfinishedBatch = "  Failed restoring partial batch write"

func (h home) staging(stream string) string {
	return filepath.Join(h.streamDir(stream), "batches")
}

// stageInMemory reports whether the stream's next batch will be.
func (h home) stageInMemory(stream string) bool {
	link := h.staging(stream)
	if target, err := os.Readlink(link); err == nil {
		if isOurs(target) {
			return true
		}
		_ = os.Remove(link) // the system has cleared its memory away; the new link fails if this does
	}
	dir, err := os.MkdirTemp(filepath.Split(memoryStaging))
	if err != nil {
		return false
	}
	if os.Symlink(dir, link) != nil {
		_ = os.Remove(dir) // it is empty
		return false
	}
	return true
}

// isOurs reports whether dir is one that stageInMemory made, and not another user's of that name.
func isOurs(dir string) bool {
	if rest, ok := strings.CutPrefix(dir, memoryStaging); !ok || strings.Contains(rest, "/") {
		return false
	}
	info, err := os.Lstat(dir)
	return err == nil && info.Mode() == fs.ModeDir|0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// clearStaging deletes what a server that is not running has staged.
func (h home) clearStaging() (err error) {
	for _, stream := range storedStreams {
		if target, _ := os.Readlink(h.staging(stream)); isOurs(target) {
			err = errors.Join(err, os.RemoveAll(target))
		}
		err = errors.Join(err, os.RemoveAll(h.staging(stream)))
	}
	return err
}
