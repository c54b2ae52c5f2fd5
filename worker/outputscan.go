package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/skill/bundle"
)

const (
	maxOutputFiles = 10_000
	maxSkipReasons = 100
)

// fileState changes whenever a file does, without it being read.
type fileState struct {
	size    int64
	changed time.Time
	mode    fs.FileMode
}

// scanOutput lists all that is in dir, and why parts of it cannot be listed.
func scanOutput(root *os.Root) (entries map[string]fileState, unlisted []string) {
	entries = map[string]fileState{}
	var scan func(dir string)
	scan = func(dir string) {
		folder, err := root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
		var found []fs.FileInfo
		if err == nil {
			found, err = folder.Readdir(0)
			_ = folder.Close() // it was only read
		}
		if err != nil {
			unlisted = append(unlisted, because(dir, err))
		}
		for _, info := range found {
			name := path.Join(dir, info.Name())
			if entries[name] = (fileState{info.Size(), disk.Changed(info), info.Mode()}); info.IsDir() {
				scan(name)
			}
		}
	}
	scan(".")
	return entries, unlisted
}

func because(name string, err error) string {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if name == "." {
		name = "/output"
	}
	return fmt.Sprintf("%s: %v", name, err)
}

// choose returns the files that fit the limits, and why the others are left out. What takes the least of the
// limits comes first, by folder or, at the top, by ending. So a report is not crowded out by node_modules.
func choose(entries map[string]fileState, most int64) (chosen, skipped []string) {
	groups, share := map[string][]string{}, map[string]float64{}
	for name, state := range entries {
		switch {
		case state.mode.IsDir():
		case !fs.ValidPath(name):
			skipped = append(skipped, fmt.Sprintf("the name %q is not UTF-8", name))
		case state.mode&fs.ModeSymlink != 0:
			skipped = append(skipped, name+" is a symlink")
		case !state.mode.IsRegular():
			skipped = append(skipped, name+" is not a regular file")
		default:
			group := "*" + path.Ext(name)
			if top, _, nested := strings.Cut(name, "/"); nested {
				group = top + "/"
			}
			groups[group] = append(groups[group], name)
			share[group] += 1.0/maxOutputFiles + float64(state.size)/float64(most)
		}
	}
	slices.Sort(skipped)
	room, over := most, []string{}
	for _, group := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(cmp.Compare(share[a], share[b]), strings.Compare(a, b)) }) {
		slices.SortFunc(groups[group], func(a, b string) int {
			return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(a, b))
		})
		var left []string
		for _, name := range groups[group] {
			if size := entries[name].size; len(chosen) < maxOutputFiles && size <= room {
				chosen, room = append(chosen, name), room-size
			} else {
				left = append(left, name)
			}
		}
		limits := fmt.Sprintf("past the limit of %d files or %s", maxOutputFiles, bundle.Size(most))
		if len(left) > 3 {
			left, limits = nil, fmt.Sprintf("%d files of %s, such as %s, are %s", len(left), group, left[0], limits)
			over = append(over, limits)
		}
		for _, name := range left {
			over = append(over, name+" is "+limits)
		}
	}
	slices.Sort(chosen)
	return chosen, append(over, skipped...)
}

func brief(reasons []string) []string {
	if n := len(reasons) - maxSkipReasons; n > 0 {
		reasons = append(reasons[:maxSkipReasons:maxSkipReasons], fmt.Sprintf("and %d more", n))
	}
	for i, why := range reasons {
		reasons[i] = strings.ToValidUTF8(why, "?")
	}
	return reasons
}
