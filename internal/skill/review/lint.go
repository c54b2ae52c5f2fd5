package review

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

// The limits of the Agent Skills specification, in characters, and the advice on size.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
	advisedFileBytes = 64 << 10
	advisedLines     = 500
)

// knownKeys are those of the specification, then those that Remit adds.
var knownKeys = []string{
	"name", "description", "license", "compatibility", "metadata", "allowed-tools",
	"argument-hint", "required-secrets", "secrets-autonomous", "disable-model-invocation",
}

// breaches are the loader's warnings that break the specification.
var breaches = []string{
	skill.CodeNameAliased, "skill_name_differs", "skill_name_invalid", "skill_name_missing", "skill_encoding",
	"skill_yaml_recovered", "skill_key_repeated", "skill_field_invalid", "skill_policy_unreadable",
}

// Lint holds a skill to the Agent Skills specification. An error is a breach of
// it, which a stricter tool may refuse even where Remit loads the skill. A
// warning is advice.
func Lint(b bundle.Bundle, folder string) []skill.Diagnostic {
	doc, _ := skill.Load(b, folder) // the diagnostics hold the error
	l := linter{found: doc.Diagnostics}
	for i, d := range l.found {
		if slices.Contains(breaches, d.Code) && skill.IsSkillFile(d.File) {
			l.found[i].Severity = skill.SeverityError
		}
	}
	if own, found := skill.FileOf(b); found {
		l.file = own.Path
		l.checkFile(own.Content, doc, folder)
	}
	slices.SortStableFunc(l.found, func(a, b skill.Diagnostic) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return fitToShow(l.found)
}

type linter struct {
	file  string
	found []skill.Diagnostic
}

func (l *linter) add(severity skill.Severity, code string, line int, format string, args ...any) {
	l.found = append(l.found, skill.Diagnostic{Code: code, Severity: severity, File: l.file, Line: line, Message: fmt.Sprintf(format, args...)})
}

func (l *linter) has(codes ...string) bool {
	return slices.ContainsFunc(l.found, func(d skill.Diagnostic) bool { return slices.Contains(codes, d.Code) })
}

func (l *linter) checkFile(content []byte, doc skill.Document, folder string) {
	if l.file != "SKILL.md" {
		l.add(skill.SeverityError, "skill_file_name", 1, "other tools look for SKILL.md in just that case; rename the file")
	}
	if l.has("skill_file_too_large", "skill_frontmatter_missing", "skill_frontmatter_unclosed", "skill_frontmatter_too_large") {
		return
	}
	if len(content) > advisedFileBytes {
		l.add(skill.SeverityWarning, "skill_file_large", 1, "the file is larger than 64 KiB, and fills a model's context; move reference material to other files")
	} else if n := bytes.Count(content, []byte("\n")); n > advisedLines {
		l.add(skill.SeverityWarning, "skill_file_long", 1, "the file has %d lines, and the specification advises at most %d; move reference material to other files", n, advisedLines)
	}
	if !bytes.HasPrefix(content, []byte("---")) {
		l.add(skill.SeverityError, "skill_frontmatter_late", 1, "other tools need --- as the first three bytes; save the file as UTF-8, with no byte-order mark and no blank line at its start")
	}
	if strings.TrimSpace(doc.Body) == "" {
		l.add(skill.SeverityWarning, "skill_body_empty", 1, "the skill has no instructions; write them below the frontmatter")
	}
	text, _ := textfile.Decode(content)
	// Blanking the opening line leaves each key on its line of the file.
	front := strings.Replace(strings.TrimSuffix(text, doc.Body), "---", "", 1)
	front = front[:max(0, strings.LastIndex(front, "---"))]
	lines := l.checkYAML(front)
	// The loader takes NAME.skill, and a legacy id, for the name.
	if doc.Name != "" && doc.Name != folder && !l.has(skill.CodeNameAliased, "skill_name_differs", "skill_name_invalid", "skill_name_missing") {
		l.add(skill.SeverityWarning, "skill_name_differs", lines("name"), "other tools need the folder to be named just %q; rename it", doc.Name)
	}
	if n := utf8.RuneCountInString(doc.Name); n > maxName {
		l.add(skill.SeverityError, "skill_name_long", lines("name"), "the name has %d characters; shorten it to %d", n, maxName)
	}
	if n := utf8.RuneCountInString(doc.Description); n > maxDescription {
		l.add(skill.SeverityError, "skill_description_long", lines("description"), "the description has %d characters; shorten it to %d", n, maxDescription)
	}
}

// checkYAML checks the keys and the types of their values, and returns a way to find a key's line.
func (l *linter) checkYAML(front string) (lineOf func(key string) int) {
	lines := map[string]int{}
	lineOf = func(key string) int { return max(lines[key], 1) }
	root, err := yamlfile.Parse(l.file, []byte(front))
	if err != nil || root == nil || root.Kind != yaml.MappingNode {
		if !l.has("skill_yaml_invalid", "skill_yaml_recovered", "skill_field_invalid") && (err != nil || root != nil) {
			l.add(skill.SeverityError, "skill_yaml_invalid", 1, `the frontmatter is not a valid YAML mapping; write each line as "key: value"`)
		}
		return lineOf
	}
	for entry := range slices.Chunk(root.Content, 2) {
		key, value := entry[0], entry[1]
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		lines[key.Value] = key.Line
		l.checkKey(key.Value, key.Line, value)
	}
	return lineOf
}

// toolArguments may hold commas of their own.
var toolArguments = regexp.MustCompile(`\([^)]*\)`)

func (l *linter) checkKey(key string, line int, value *yaml.Node) {
	switch key {
	case "name", "description", "license":
		if value.Kind == yaml.ScalarNode && value.ShortTag() != "!!str" && value.ShortTag() != "!!null" || key == "license" && value.Kind != yaml.ScalarNode {
			l.add(skill.SeverityError, "skill_field_type", line, "YAML does not read %q as text; put its value in quotes", key)
		}
	case "compatibility":
		if n := utf8.RuneCountInString(value.Value); value.ShortTag() != "!!str" || n == 0 || n > maxCompatibility {
			l.add(skill.SeverityError, "skill_field_type", line, `"compatibility" must be a text of 1 to %d characters`, maxCompatibility)
		}
	case "metadata":
		if value.Kind != yaml.MappingNode {
			l.add(skill.SeverityError, "skill_field_type", line, `"metadata" must be a mapping of keys to texts`)
		} else if slices.ContainsFunc(value.Content, func(n *yaml.Node) bool { return n.ShortTag() != "!!str" }) {
			l.add(skill.SeverityWarning, "skill_field_type", line, `other tools expect each key and value of "metadata" to be a text; put numbers and the like in quotes, and flatten lists and mappings`)
		}
	case "allowed-tools":
		if value.Kind == yaml.SequenceNode || strings.Contains(toolArguments.ReplaceAllString(value.Value, ""), ",") {
			l.add(skill.SeverityWarning, "skill_field_type", line, `other tools expect "allowed-tools" as one text; write the names with only spaces between them`)
		}
	}
	if slices.Contains(knownKeys, key) {
		return
	}
	way := `move it under "metadata"`
	if meant := fault.Nearest(key, knownKeys); meant != "" {
		way = fmt.Sprintf("did you mean %q?", meant)
	}
	l.add(skill.SeverityWarning, "skill_key_unknown", line, "%.60q is not a key of the specification; %s", key, way)
}
