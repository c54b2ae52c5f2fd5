package store

import (
	"crypto/sha256"
	"encoding/binary"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/skill"
)

// Stamp changes whenever a skill's bundle does, and is taken without opening a
// file. It covers each file's change time, which no tool can set back.
type Stamp struct {
	Sum      uint64
	Newest   int64 // the latest change time, in Unix nanoseconds
	Complete bool
}

// stamper gathers the state of a folder's files.
type stamper struct {
	state  []byte
	newest int64
	room   int
}

// StampOf is that of the entries of a skill's folder.
func StampOf(dir string, entries []fs.DirEntry) Stamp {
	s := stamper{state: make([]byte, 0, 512), room: 2 * skill.MaxBundleFiles} // folders count too
	return s.of(dir, entries)
}

func (s *stamper) of(dir string, entries []fs.DirEntry) Stamp {
	complete := s.add(dir, entries)
	sum := sha256.Sum256(s.state)
	return Stamp{binary.LittleEndian.Uint64(sum[:]), s.newest, complete}
}

func (s *stamper) add(dir string, entries []fs.DirEntry) bool {
	for _, entry := range entries {
		if skill.Ignored(entry.Name()) {
			continue
		}
		if s.room--; s.room < 0 {
			return false
		}
		path := dir + "/" + entry.Name()
		if entry.IsDir() {
			inner, err := os.ReadDir(path)
			if err != nil || !s.add(path, inner) {
				return false
			}
			continue
		}
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) != nil {
			return false
		}
		s.state = append(append(s.state, path...), 0)
		for _, n := range []uint64{stat.Ino, uint64(entry.Type()), uint64(stat.Size), uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano())} {
			s.state = binary.LittleEndian.AppendUint64(s.state, n)
		}
		s.newest = max(s.newest, stat.Ctim.Nano())
	}
	return true
}

// SettledBy reports whether every change from the moment t on must alter the
// stamp. A second write within one tick of the file system's clock need not.
func (s Stamp) SettledBy(t time.Time) bool {
	tick := 20 * time.Millisecond
	if s.Newest%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return s.Complete && t.Sub(time.Unix(0, s.Newest)) > tick
}

// StampAt is that of a folder or a file of any size, through a link to it.
func StampAt(path string) Stamp {
	target := disk.Resolved(path)
	info, err := os.Lstat(target)
	if err != nil {
		return Stamp{}
	}
	s := stamper{room: math.MaxInt}
	return s.of(filepath.Dir(target), []fs.DirEntry{fs.FileInfoToDirEntry(info)})
}
