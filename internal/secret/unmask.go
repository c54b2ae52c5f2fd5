package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
)

var marker = regexp.MustCompile(`\[secret:[\w.-]+(?::\d+)?\]`)

// Marker returns the first marker in text, or "".
func Marker(text string) string { return marker.FindString(text) }

// Masked is a file as a model sees it, with the way back to the file as it is.
type Masked struct {
	Text  string
	spans []span
}

// span is a marker's place in Text, and what it stands for.
type span struct {
	start, end int
	value      string
}

// View masks a file that is about to be edited.
func (s Set) View(content string) (m Masked) {
	var text strings.Builder
	done := 0
	for _, h := range s.contents().find([]byte(content), new([]byte)) {
		if h.start >= done {
			text.WriteString(content[done:h.start])
			m.spans = append(m.spans, span{start: text.Len()})
			text.WriteString(h.marker())
			done = h.start
		}
		last := &m.spans[len(m.spans)-1]
		last.end, last.value, done = text.Len(), last.value+content[done:max(done, h.end)], max(done, h.end)
	}
	m.Text = text.String() + content[done:]
	return m
}

// Edit returns the file with replacement in the place of Text[start:end], and every marker as the value that it stands for.
// With strict, a marker that cannot be traced to one value is refused. Otherwise it is written as it is.
func (m Masked) Edit(start, end int, replacement string, strict bool) (string, error) {
	values := map[string][]string{} // of the markers that are replaced, in order
	var before, after strings.Builder
	done, resumed := 0, end
	for _, s := range m.spans {
		switch {
		case s.end <= start:
			before.WriteString(m.Text[done:s.start] + s.value)
			done = s.end
		case s.start >= end:
			after.WriteString(m.Text[resumed:s.start] + s.value)
			resumed = s.end
		case s.start < start || s.end > end:
			return "", untraced(m.Text[s.start:s.end], "is only partly in the text to replace")
		default:
			values[m.Text[s.start:s.end]] = append(values[m.Text[s.start:s.end]], s.value)
		}
	}
	var err error
	used := map[string]int{}
	edited := marker.ReplaceAllStringFunc(replacement, func(found string) string {
		of := values[found]
		used[found]++
		switch {
		case len(of) == strings.Count(replacement, found):
			return of[used[found]-1]
		case len(slices.Compact(slices.Clone(of))) == 1:
			return of[0]
		case len(of) > 0:
			err = untraced(found, "stands for several values here")
		case strict && !strings.Contains(m.Text[start:end], found):
			err = untraced(found, "is not in the text that it replaces")
		}
		return found
	})
	return before.String() + m.Text[done:start] + edited + after.String() + m.Text[resumed:], err
}

func untraced(marker, why string) error {
	return fault.New("secret_masked", "%s stands for a value that you cannot see, and %s, so nothing was written", marker, why).
		WithHint("edit around it with str_replace, or move the value with a command such as sed")
}
