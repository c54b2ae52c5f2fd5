package yamlfile

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
	"sync"
)

// plainWords rewords the parser's complaints. The first match wins.
var plainWords = []struct{ complaint, cause, hint string }{
	{"mapping values are not allowed", `a ": " stands inside a value`, "put the value in quotes, or line the key up with the keys above it"},
	{"tab character", "a tab is used to indent", "indent with spaces"},
	{"cannot start any token", "a value starts with a character that YAML reserves, such as @, % or `", "put the value in quotes"},
	{"expected ',' or ']'", "a [ is not closed, or its items lack a comma", "close the list with ], or put the value in quotes"},
	{"expected ',' or '}'", "a { is not closed, or its entries lack a comma", "close it with }, or put the value in quotes"},
	{"unexpected end of stream", "a quote is never closed", "add the closing quote"},
	{"unexpected document indicator", "a quote is never closed", "add the closing quote"},
	{"could not find expected ':'", "this line is not a key and a value", `write it as "key: value", with a space after the colon, or indent it`},
	{"did not find expected key", "this line does not fit the keys above it", "check its indentation, and that no text follows a closing quote or bracket"},
	{"expected '-' indicator", "this line does not fit the list above it", `start it with "- ", lined up with the other items`},
	{"sequence entries are not allowed", "a list starts on the line of its key", "put each item on a line of its own"},
	{"expected node content", "a value is missing", "check for a stray comma, or a bracket that is not closed"},
	{"escape", `a \ in double quotes starts no known escape`, `use single quotes, or write \\`},
	{"hexdecimal", `a \ in double quotes starts no known escape`, `use single quotes, or write \\`},
	{"unknown anchor", "a value starts with * and names no anchor", "put the value in quotes"},
	{"alphabetic or numeric", "a value starts with * or &", "put the value in quotes"},
	{"comment or line break", "text follows a | or >", "start the text on the next line, indented, or put the value in quotes"},
	{"control characters", "this line holds a control character", "remove it"},
}

var complaintPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
})

// splitComplaint takes the line, or 0, off the front of a message from the parser.
func splitComplaint(message string) (line int, complaint string) {
	match := complaintPattern().FindStringSubmatch(message)
	line, _ = strconv.Atoi(match[1])
	return line, match[2]
}

func syntaxProblem(text string, err error) *Problem {
	line, complaint := splitComplaint(err.Error())
	if strings.Contains(complaint, "exceeded max depth") {
		return tooDeep(max(line, 1))
	}
	lines := strings.SplitAfter(text, "\n")
	if len(text) <= 256<<10 {
		line = offendingLine(lines)
	}
	line = min(max(line, 1), len(lines))
	if strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t") {
		complaint = "tab character"
	}
	for _, words := range plainWords {
		if strings.Contains(complaint, words.complaint) {
			return &Problem{Line: line, Cause: words.cause, Hint: words.hint}
		}
	}
	return &Problem{Line: line, Cause: "this is not valid YAML: " + complaint, Hint: "check the line's quotes and indentation"}
}

// offendingLine finds the shortest start of the file that fails as the whole
// does. The parser itself names the start of the enclosing block, or no line.
func offendingLine(lines []string) int {
	failure := func(n int) string {
		// The parser words an error differently when its block starts on the first line.
		if _, err := documents("\n" + strings.Join(lines[:n], "")); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(len(lines))
	return sort.Search(len(lines), func(n int) bool { return failure(n) == whole })
}
