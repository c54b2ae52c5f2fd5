package yamlfile

import (
	"reflect"
	"regexp"
	"strings"
)

var trailingSpace = regexp.MustCompile(`[ \t]+\n`)

// lostComments returns the comments of text that edited lacks, but for those on the lines
// to skip. The parser keeps only some comments, and those of an item go with it.
func lostComments(text, edited string, skip map[int]bool) (lost string) {
	start := 0
	edited = trailingSpace.ReplaceAllString(edited, "\n")
	for i, line := range strings.Split(text, "\n") {
		for column := range len(line) {
			if skip[i+1] || line[column] != '#' || column > 0 && line[column-1] != ' ' && line[column-1] != '\t' {
				continue
			}
			comment := strings.TrimRight(line[column:], " \t") + "\n"
			if before, after, kept := strings.Cut(edited, comment); kept {
				edited = before + after
				break
			}
			// A "#" within a value cannot be cut out with no change to the meaning.
			if reflect.DeepEqual(meaning(text[:start+column]+text[start+len(line):]), meaning(text)) {
				lost += comment
				break
			}
		}
		start += len(line) + 1
	}
	return lost
}
