package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/remit/remit/internal/base/disk"
)

// writes watches the folders that a command can write.
type writes struct {
	dirs  []string
	limit int64
	began time.Time
	// free is what each one's disk had at the start, and measured what it had when the command was last found to be within its limit.
	free, measured []int64
}

func watchWrites(dirs []string, limit int64) *writes {
	w := &writes{dirs: dirs, limit: limit, began: time.Now().Add(-20 * time.Millisecond)}
	for _, dir := range dirs {
		free := disk.SpaceOf(dir).Free
		w.free, w.measured = append(w.free, free), append(w.measured, free-limit)
	}
	return w
}

// leastRoom lets a command on a disk that is full already write a little, and delete.
const leastRoom = 1 << 20

// room is the most that one file could take before the command is stopped.
func (w *writes) room(most int64) int64 {
	for _, dir := range w.dirs {
		space := disk.SpaceOf(dir)
		most = min(most, max(space.Free-space.Floor/2, leastRoom))
	}
	return most
}

// over goes by the disk, which costs nothing to ask, and measures the folders only when that could be past the limit.
func (w *writes) over() (Ending, bool) {
	for i, dir := range w.dirs {
		space := disk.SpaceOf(dir)
		if space.Free < space.Floor && space.Free < w.free[i]-leastRoom {
			return DiskFull, true
		}
		if space.Free < w.measured[i] {
			var written int64
			w.each(w.dirs, func(_ string, size int64) { written += size })
			if written > w.limit {
				return TooMuchWritten, true
			}
			w.measured[i] = space.Free - max(w.limit-written, w.limit/16)
		}
	}
	return Exited, false
}

// each passes on the files that have changed since the command began.
func (w *writes) each(dirs []string, take func(path string, size int64)) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error { // what cannot be read still counts on the disk
			if entry == nil || !entry.Type().IsRegular() {
				return nil
			}
			if info, _ := entry.Info(); info != nil && disk.Changed(info).After(w.began) {
				take(path, info.Size())
			}
			return nil
		})
	}
}

// discard deletes what the command has written in its temporary folders. None of its processes may be left.
func (w *writes) discard(scratch string) {
	if scratch != "" {
		w.each([]string{scratch}, func(path string, _ int64) { _ = os.Remove(path) }) // the end of the turn deletes the rest
	}
}
