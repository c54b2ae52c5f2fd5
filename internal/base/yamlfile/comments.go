package yamlfile

import (
	"reflect"
	"slices"
	"strings"
)

// withComments puts back the comments that an edit has lost: neither a guess at
// where an item ends nor the encoder keeps them all. They go on lines of their
// own, above the first line that has changed, or at the top.
func (d *draft) withComments(edited string, means func(string) bool) string {
	var lost strings.Builder
	unclaimed, at := edited, 0
	for i, line := range slices.Collect(strings.Lines(d.text)) {
		start := at
		if at += len(line); i+1 == d.leaving {
			continue
		}
		for column := range len(line) {
			if line[column] != '#' || column > 0 && line[column-1] != ' ' && line[column-1] != '\t' {
				continue
			}
			comment := line[column:]
			if before, after, kept := strings.Cut(unclaimed, comment); kept {
				unclaimed = before + after
				break
			}
			if d.meansTheSame(d.splice(start+column, at-1, "")) {
				lost.WriteString(comment)
				break
			}
		}
	}
	if lost.Len() == 0 {
		return edited
	}
	same := 0
	for line := range strings.Lines(edited) {
		if !strings.HasPrefix(d.text[same:], line) {
			break
		}
		same += len(line)
	}
	for _, at := range []int{same, 0} {
		if text := edited[:at] + lost.String() + edited[at:]; means(text) {
			return text
		}
	}
	return edited
}

// meansTheSame tells a comment from a "#" in a value, once it has been cut out of text.
func (d *draft) meansTheSame(text string) bool {
	var got any
	return Decode(d.name, []byte(text), &got) == nil && reflect.DeepEqual(got, d.values)
}
