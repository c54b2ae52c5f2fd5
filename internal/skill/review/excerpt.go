package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/scan"
)

// The bytes that a model is sent: in all, and of one file.
const (
	maxExcerpt     = 96 << 10
	maxFileExcerpt = 48 << 10
)

// excerpt is the bundle's text as a model gets it: SKILL.md, the scripts, then
// the rest. It also returns the text files that did not fit whole.
//
// The marker around each file holds the revision, which no file can contain,
// and each line of a file starts with its number, so no file can end its fence.
func excerpt(b bundle.Bundle) (text string, unseen []string) {
	marker := "=====" + b.Revision()[:32]
	var out strings.Builder
	fmt.Fprintf(&out, "The marker is %s.\n", marker)
	for _, f := range slices.SortedStableFunc(slices.Values(b), func(x, y bundle.File) int { return weight(y) - weight(x) }) {
		if !scan.IsText(f.Content) {
			continue
		}
		opening, closing := fmt.Sprintf("\n%s begin %s\n", marker, scan.Path(f.Path)), marker+" end\n"
		room := min(maxFileExcerpt, maxExcerpt-out.Len()-len(opening)-len(closing))
		body, whole := numbered(f.Content, room)
		if !whole {
			unseen = append(unseen, f.Path)
		}
		if body != "" {
			out.WriteString(opening + body + closing)
		}
	}
	return out.String(), unseen
}

func weight(f bundle.File) int {
	switch {
	case skill.IsSkillFile(f.Path):
		return 2
	case scan.IsScript(f):
		return 1
	}
	return 0
}

// numbered returns as many whole lines as fit in room, redacted.
func numbered(content []byte, room int) (body string, whole bool) {
	if room <= 0 {
		return "", len(content) == 0
	}
	text, _ := textfile.Decode(content)
	var out strings.Builder
	number := 0
	for line := range strings.Lines(scan.Redact(text)) {
		number++
		line = fmt.Sprintf("%d| %s\n", number, scan.Printable(strings.TrimSuffix(line, "\n")))
		if out.Len()+len(line) > room {
			return out.String(), false
		}
		out.WriteString(line)
	}
	return out.String(), true
}
