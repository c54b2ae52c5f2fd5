package skill

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/base/yamlfile"
)

const maxFrontmatterBytes = 64 << 10

// split sets the body, and returns the frontmatter with the number of its first line.
func (l *loader) split(text string) (front string, firstLine int, ok bool) {
	start := strings.TrimLeft(text, " \t\n")
	opening := 1 + strings.Count(text[:len(text)-len(start)], "\n")
	first, rest, _ := strings.Cut(start, "\n")
	if !isFence(first) {
		l.fail("skill_frontmatter_missing", opening, `the file has no frontmatter; start it with "name:" and "description:" between two lines of ---`)
		return "", 0, false
	}
	size := 0
	for line := range strings.Lines(rest) {
		if !isFence(line) {
			size += len(line)
			continue
		}
		if size > maxFrontmatterBytes {
			l.fail("skill_frontmatter_too_large", opening, "the frontmatter is larger than 64 KiB; move text below its closing ---")
			return "", 0, false
		}
		l.doc.Body = rest[size+len(line):]
		// The copy lets a caller keep the metadata without the body's memory.
		return strings.Clone(rest[:size]), opening + 1, true
	}
	l.fail("skill_frontmatter_unclosed", opening, "the frontmatter is never closed; end it with a line of ---")
	return "", 0, false
}

func isFence(line string) bool { return strings.TrimRight(line, " \t\n") == "---" }

// field is one top-level key of the frontmatter. The zero field is an absent one.
type field struct {
	key    string
	line   int
	raw    string            // all that follows the colon, as written
	value  *yaml.Node        // nil if there is none, or it is broken
	broken *yamlfile.Problem // why the value cannot be read
}

// parseFields reads the frontmatter as YAML, and failing that one key at a time,
// so that a slip in one value costs no other.
func (l *loader) parseFields(front string, firstLine int) (map[string]field, bool) {
	var list []field
	root, problem := parseYAML(front, firstLine)
	switch {
	case problem != nil && problem.OverLimit:
		l.fail("skill_yaml_invalid", problem.Line, "%s; %s", problem.Cause, problem.Hint)
		return nil, false
	case problem == nil && root != nil && root.Kind == yaml.MappingNode:
		list = fieldsOf(root, front, firstLine)
	default:
		list = l.salvage(front, firstLine)
	}
	if len(list) == 0 && problem != nil {
		l.fail("skill_yaml_invalid", problem.Line, "%s; %s", problem.Cause, problem.Hint)
		return nil, false
	}
	fields := make(map[string]field, len(list))
	for _, f := range list {
		key := standardKey(f.key)
		if earlier, repeated := fields[key]; repeated {
			l.warn("skill_key_repeated", f.line, "%s is also set on line %d; keep one of the two", format.Quote(f.key), earlier.line)
			if key == "allowed-tools" || key == "secrets-autonomous" {
				f.value, f.broken = nil, &yamlfile.Problem{Line: f.line, Cause: "it is set twice"}
			}
		}
		fields[key] = f
	}
	return fields, true
}

var standardKeys = []string{"name", "description", "license", "argument-hint", "allowed-tools", "required-secrets", "secrets-autonomous"}

// standardKey reads Allowed_Tools as allowed-tools: to miss a policy would widen it.
func standardKey(key string) string {
	if standard := strings.ReplaceAll(strings.ToLower(key), "_", "-"); slices.Contains(standardKeys, standard) {
		return standard
	}
	return key
}

// parseYAML parses text, and gives a problem its line in the file.
func parseYAML(text string, firstLine int) (*yaml.Node, *yamlfile.Problem) {
	node, err := yamlfile.Parse(fileName, []byte(text))
	var problem *yamlfile.Problem
	if errors.As(err, &problem) {
		problem.Line += firstLine - 1
	}
	return node, problem
}

func fieldsOf(root *yaml.Node, text string, firstLine int) []field {
	lines := strings.SplitAfter(text, "\n")
	// YAML also ends a line at U+0085, U+2028 and U+2029, and then counts otherwise.
	linesAgree := root.Style&yaml.FlowStyle == 0 && !strings.ContainsAny(text, "\u0085\u2028\u2029")
	var list []field
	for i := 0; i < len(root.Content); i += 2 {
		key, value, end := root.Content[i], root.Content[i+1], len(lines)
		if i+2 < len(root.Content) {
			end = root.Content[i+2].Line - 1
		}
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		f := field{key: key.Value, line: firstLine + key.Line - 1, raw: value.Value}
		if linesAgree && key.Line <= end && end <= len(lines) {
			source := strings.Join(lines[key.Line-1:end], "")
			_, f.raw, _ = strings.Cut(source, ":")
		}
		if value.ShortTag() != "!!null" {
			f.value = value
		}
		list = append(list, f)
	}
	return list
}

var keyLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^["']?([A-Za-z_][\w.-]*)["']?[ \t]*[:：][ \t]*`)
})

// salvage cuts the frontmatter at each line that starts with a key, and reads the parts.
func (l *loader) salvage(front string, firstLine int) []field {
	lines := strings.SplitAfter(front, "\n")
	var starts []int
	for i, line := range lines {
		// "https://…" at the margin goes on with the text above it.
		if key := keyLine().FindString(line); key != "" && !strings.HasPrefix(line[len(key):], "//") {
			starts = append(starts, i)
		}
	}
	list := make([]field, 0, len(starts))
	for n, start := range starts {
		end := len(lines)
		if n+1 < len(starts) {
			end = starts[n+1]
		}
		list = append(list, l.salvageField(strings.Join(lines[start:end], ""), firstLine+start))
	}
	// An indented key that was swallowed or skipped may have been a policy.
	for i, line := range lines {
		match := keyLine().FindStringSubmatch(strings.TrimLeft(line, " \t"))
		if match == nil || slices.Contains(starts, i) {
			continue
		}
		if key := standardKey(match[1]); key == "allowed-tools" || key == "secrets-autonomous" {
			list = append(list, field{key: key, line: firstLine + i, broken: &yamlfile.Problem{Line: firstLine + i, Cause: "it is indented"}})
		}
	}
	return list
}

func (l *loader) salvageField(source string, line int) field {
	root, problem := parseYAML(source, line)
	if problem == nil && root != nil && root.Kind == yaml.MappingNode && len(root.Content) == 2 {
		return fieldsOf(root, source, line)[0]
	}
	if problem == nil {
		problem = &yamlfile.Problem{Line: line, Cause: "this line is not a key and a value", Hint: `write it as "key: value"`}
	}
	match := keyLine().FindStringSubmatch(source)
	f := field{key: match[1], line: line, raw: source[len(match[0]):]}
	text := unquote(fold(blockMarker().ReplaceAllString(f.raw, "")))
	if problem.OverLimit || leftOpen(text) {
		f.broken = problem
		return f
	}
	f.value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
	l.warn("skill_yaml_recovered", problem.Line, "%s is not valid YAML, so it is taken as written: %s; %s", format.Quote(f.key), problem.Cause, problem.Hint)
	return f
}

var blockMarker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[|>][+-]?\s`)
})

// leftOpen reports whether text starts a quote or a bracket and never ends it,
// so that there is no telling where its author meant it to stop.
func leftOpen(text string) bool {
	if text == "" {
		return false
	}
	i := strings.IndexByte(`"'[{`, text[0])
	return i >= 0 && strings.IndexByte(text[1:], `"']}`[i]) < 0
}

// unquote drops the quotes around text whose inner quotes were not escaped.
func unquote(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0] {
		return text[1 : len(text)-1]
	}
	return text
}

// fold joins the lines of a value with spaces, without the lines that are comments.
func fold(raw string) string {
	var parts []string
	for i, line := range strings.Split(raw, "\n") {
		if line = strings.TrimSpace(line); line != "" && (i == 0 || line[0] != '#') {
			parts = append(parts, line)
		}
	}
	return strings.Join(parts, " ")
}

func (f field) isCollection() bool { return f.value != nil && f.value.Kind != yaml.ScalarNode }

// text is the value as text. "[file]" is a list to YAML, but not to its author.
func (f field) text() string {
	switch {
	case f.value == nil:
		return ""
	case f.isCollection():
		return fold(f.raw)
	}
	return strings.TrimSpace(f.value.Value)
}

// prose is text for a value in which "#" is a character, not the start of a comment.
func (l *loader) prose(f field) string {
	text, whole := f.text(), fold(f.raw)
	if f.broken != nil || f.value != nil && f.value.Style != 0 {
		return text
	}
	cut, ok := strings.CutPrefix(whole, text)
	// With no text before it, "# to do" is a comment, but "#1 formatter" is not.
	if !ok || !strings.HasPrefix(strings.TrimSpace(cut), "#") || strings.HasPrefix(cut, "# ") || whole == "#" {
		return text
	}
	l.warn("skill_yaml_comment", f.line, "YAML would cut %s at its #, so it is taken as written; put it in quotes", format.Quote(f.key))
	return whole
}
