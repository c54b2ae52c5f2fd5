package eventlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
)

// stamps say how a clean stop left the files of the streams and of their copy, by their paths below log/.
// They let a start see damage before the server does, without knowing what the files mean.
type stamps map[string]stamp

type stamp struct {
	Size, Time int64
	Sum        uint32
}

// alwaysChecked is how much of the newest files is read at every start, for rot that
// changes neither a size nor a time. So is one other file. More would slow every command.
const alwaysChecked = 16 << 20

func (h home) stampsFile() string { return h.path("log", "stamps") }

// takeStamps returns nil after a stop that was not clean, as it will until they are written again.
func (h home) takeStamps() (s stamps) {
	content, _ := os.ReadFile(h.stampsFile())
	if os.Remove(h.stampsFile()) != nil || json.Unmarshal(content, &s) != nil {
		return nil
	}
	return s
}

// listStored returns stamps with no sums.
func (h home) listStored() stamps {
	s := stamps{}
	for _, dir := range []string{h.jetStream(), h.path("log", copyFolder, eventStream), h.path("log", copyFolder, objectStream)} {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // what cannot be listed is missed
			if err != nil {
				return nil //nolint:nilerr // likewise
			}
			if info, _ := entry.Info(); info != nil && info.Mode().IsRegular() {
				s[strings.TrimPrefix(path, h.store()+"/")] = stamp{Size: info.Size(), Time: info.ModTime().UnixNano()}
			}
			return nil
		})
	}
	return s
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// sums returns the checksum of a file's first bytes, and of all of it.
func (h home) sums(name string, first int64) (start, whole uint32, err error) {
	file, err := os.Open(h.path("log", name))
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	sum := crc32.New(castagnoli)
	_, err = io.CopyN(sum, file, first)
	start = sum.Sum32()
	_, rest := io.Copy(sum, file)
	return start, sum.Sum32(), cmp.Or(err, rest)
}

// grows reports whether a file is only ever added to, but for an erasure or a repair.
func grows(name string) bool { return filepath.Ext(name) == ".blk" || filepath.Ext(name) == ".seg" }

// changed lists the files that are not as they were stamped. Unless it is thorough, it trusts the size and time of most old ones.
func (s stamps) changed(h home, thorough bool) (names []string) {
	now := h.listStored()
	newest := slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Compare(s[b].Time, s[a].Time) })
	read, picked := int64(0), rand.IntN(len(newest)+1)
	for i, name := range newest {
		was, is := s[name], now[name]
		if thorough || read < alwaysChecked || i == picked || is.Size != was.Size || is.Time != was.Time {
			if _, sum, err := h.sums(name, 0); err != nil || sum != was.Sum {
				names = append(names, name)
			}
		}
		read += was.Size
	}
	return names
}

// renewed returns the stamps of the files as they are, and the names of those in which what s covered has changed.
func (s stamps) renewed(h home) (now stamps, rewritten []string) {
	now = h.listStored()
	for name, is := range now {
		was, known := s[name]
		if known && is.Size == was.Size && is.Time == was.Time {
			now[name] = was
			continue
		}
		start, whole, err := h.sums(name, was.Size)
		if is.Sum = whole; grows(name) && (err != nil || start != was.Sum) {
			rewritten = append(rewritten, name)
		}
		now[name] = is
	}
	for name := range s {
		if _, present := now[name]; !present && grows(name) {
			rewritten = append(rewritten, name)
		}
	}
	return now, rewritten
}

// setAside keeps a copy of a damaged file, if it is still there.
func (h home) setAside(path string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = disk.MkdirAll(h.damaged())
	}
	if err != nil {
		return err
	}
	name := strings.NewReplacer("jetstream/$G/streams/", "", "/msgs", "", "/", "-").Replace(strings.TrimPrefix(path, h.store()+"/"))
	return disk.WriteFile(filepath.Join(h.damaged(), fmt.Sprintf("%.12s-%s", event.Digest(content), name)), content)
}

// SetAside lists the copies of damaged files that the home has kept.
func (h Holder) SetAside() (paths []string) {
	entries, _ := os.ReadDir(h.log.home.damaged()) // absent until there is one
	for _, entry := range entries {
		paths = append(paths, filepath.Join(h.log.home.damaged(), entry.Name()))
	}
	return paths
}
