package coverage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/eventlog/event"
)

func whole(reads []event.Seen) bool {
	next := 1
	for _, r := range slices.SortedFunc(slices.Values(reads), func(a, b event.Seen) int { return a.From - b.From }) {
		if r.From > next {
			return false
		} else if next = max(next, r.To+1); r.End {
			return true
		}
	}
	return false
}

func (f *Fold) search(s event.Seen) {
	if !slices.ContainsFunc(f.searches, func(has event.Seen) bool {
		return has.Path == s.Path && has.Glob == s.Glob && slices.Equal(has.Except, s.Except)
	}) {
		f.searches = append(f.searches, s)
	}
}

// searched marks those of the sorted files that some search went through.
func (f *Fold) searched(files []string) []bool {
	marks := make([]bool, len(files))
	for _, s := range f.searches {
		except := make([]bool, len(files))
		for _, path := range s.Except {
			for i, end := below(files, path); i < end; i++ {
				except[i] = true
			}
		}
		for i, end := below(files, s.Path); i < end; i++ {
			marks[i] = marks[i] || !except[i] && (s.Glob == "" || doublestar.MatchUnvalidated(s.Glob, files[i]))
		}
	}
	return marks
}

// below returns the range of the sorted files that a file or a folder stands for.
func below(files []string, path string) (start, end int) {
	if path == "." {
		return 0, len(files)
	} else if i, found := slices.BinarySearch(files, path); found {
		return i, i + 1
	}
	start, _ = slices.BinarySearch(files, path+"/")
	end, _ = slices.BinarySearch(files, path+"0") // which follows the slash
	return start, end
}

// Folder counts the files of one.
type Folder struct {
	Path                              string
	Read, Partly, Searched, Untouched int
}

// Folders counts by each folder directly below one, which is "" or ends in a slash. Its own files are counted under its own path.
func (c Coverage) Folders(under string) []Folder {
	all := map[string]*Folder{}
	count := func(files []string, add func(*Folder)) {
		for _, path := range files {
			if rest, inside := strings.CutPrefix(path, under); inside {
				path = under + rest[:strings.IndexByte(rest, '/')+1]
				if all[path] == nil {
					all[path] = &Folder{Path: cmp.Or(path, "./")}
				}
				add(all[path])
			}
		}
	}
	count(c.Read, func(f *Folder) { f.Read++ })
	count(c.Partly, func(f *Folder) { f.Partly++ })
	count(c.Unread, func(f *Folder) { f.Untouched++ })
	count(c.Searched, func(f *Folder) { f.Searched, f.Untouched = f.Searched+1, f.Untouched-1 })
	var folders []Folder
	for _, path := range slices.Sorted(maps.Keys(all)) {
		folders = append(folders, *all[path])
	}
	return folders
}
