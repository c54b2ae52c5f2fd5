package manifest

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/remit/remit/internal/skill/bundle"
)

// Change is what became of a skill or of a file.
type Change string

// The changes. Removed is gone from the library, or from the bundle.
const (
	Unchanged Change = "unchanged"
	Changed   Change = "changed"
	Added     Change = "added"
	Removed   Change = "removed"
)

// FileDrift compares one file.
type FileDrift struct {
	Path   string `json:"path"`
	Change Change `json:"change"`
	Diff   string `json:"diff"` // unified
}

// Diff compares two folders, each after its name.
func Diff(first string, was bundle.Bundle, second string, is bundle.Bundle) []FileDrift {
	fileDiff := func(path string, a, b bundle.File) string { return unified(first+"/"+path, a, second+"/"+path, b) }
	var drift []FileDrift
	for _, old := range was {
		if now, kept := is.Find(old.Path); !kept {
			drift = append(drift, FileDrift{old.Path, Removed, fileDiff(old.Path, old, bundle.File{Executable: old.Executable})})
		} else if text := fileDiff(old.Path, old, now); text != "" {
			drift = append(drift, FileDrift{old.Path, Changed, text})
		}
	}
	for _, now := range is {
		if _, had := was.Find(now.Path); !had {
			drift = append(drift, FileDrift{now.Path, Added, fileDiff(now.Path, bundle.File{Executable: now.Executable}, now)})
		}
	}
	slices.SortFunc(drift, func(a, b FileDrift) int { return strings.Compare(a.Path, b.Path) })
	return drift
}

func unified(first string, was bundle.File, second string, is bundle.File) (text string) {
	if was.Executable != is.Executable {
		text = "the run bit has changed\n"
	}
	isText := func(b []byte) bool { return utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }
	switch {
	case bytes.Equal(was.Content, is.Content):
		return text
	case !isText(was.Content) || !isText(is.Content):
		return text + "the binary content differs\n"
	}
	_, lines, _ := strings.Cut(string(diff.Diff(first, was.Content, second, is.Content)), "\n") // without its "diff" line
	return text + lines
}
