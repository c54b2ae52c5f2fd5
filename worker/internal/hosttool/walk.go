package hosttool

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/run/tool"
)

const (
	maxFolderEntries = 100_000
	maxDepth         = 100
	maxPatternBytes  = 4096
)

// search is a walk of some trees, and the page that it fills.
type search struct {
	page
	// selects chooses among all but folders. rel is the path from where the walk began.
	selects func(p place, rel string, entry fs.DirEntry) bool
	all     bool // also what git ignores
	depth   int  // the most names that a wanted path has; 0 for any number
	missed  int  // what could not be read, or not all of it
	ignored leftOut
}

// walk visits what s selects, in the order of the names, until ctx ends. It
// follows no link, and goes on when the page is full, so that all is counted.
func (s *search) walk(ctx context.Context, start place, visit func(place)) {
	var git *rules
	if !s.all {
		git = rulesAbove(start)
	}
	var descend func(dir place, rel string, depth int)
	descend = func(dir place, rel string, depth int) {
		git.enter(dir)
		for _, entry := range s.entries(dir) {
			if ctx.Err() != nil {
				return
			}
			p, rel, folder := dir.join(entry.Name()), path.Join(rel, entry.Name()), entry.IsDir()
			switch {
			case entry.Name() == ".git":
			case !folder && !s.selects(p, rel, entry):
			case folder && (depth == s.depth || p.checkShown() != nil):
			case git.ignore(p, folder):
				s.ignored.add(p, folder)
			case !folder:
				visit(p)
			case depth == maxDepth:
				s.missed++
			default:
				descend(p, rel, depth+1)
			}
		}
	}
	descend(start, "", 1)
}

func (s *search) entries(dir place) []fs.DirEntry {
	file, _, err := dir.open()
	if err != nil {
		s.missed++
		return nil
	}
	defer file.Close()
	entries, cut, err := entriesOf(file)
	if err != nil || cut {
		s.missed++
	}
	return entries
}

// finish says why the page may not be the whole answer.
func (s *search) finish(ctx context.Context, timeout time.Duration) string {
	if ctx.Err() != nil {
		s.note("cut: the search stopped after %gs; narrow the path", timeout.Seconds())
	}
	if s.ignored.total > 0 {
		s.note("git-ignored, so left out: %s; set include_ignored to search them too", &s.ignored)
	}
	if s.missed > 0 {
		s.note("%s could not be read in full", count(s.missed, "path"))
	}
	return s.String()
}

// atLeast goes before a total that the end of the time has left short.
func atLeast(ctx context.Context) string {
	if ctx.Err() != nil {
		return "at least "
	}
	return ""
}

func entriesOf(dir *os.File) (entries []fs.DirEntry, cut bool, err error) {
	entries, err = dir.ReadDir(maxFolderEntries + 1)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if cut = len(entries) > maxFolderEntries; cut {
		entries = entries[:maxFolderEntries]
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, cut, err
}

// checkGlob also bounds the alternatives, since matching tries their product.
func checkGlob(argument, pattern string) error {
	if len(pattern) > maxPatternBytes || strings.Count(pattern, "{") > 4 || strings.Count(pattern, ",") > 48 {
		return tool.Invalid("argument %q is too long, or has too many alternatives", argument)
	}
	if !doublestar.ValidatePattern(pattern) {
		return tool.Invalid("argument %q is not a valid glob", argument).WithHint(`close each [ and {, or escape it with \`)
	}
	return nil
}
