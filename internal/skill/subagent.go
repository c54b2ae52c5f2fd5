package skill

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/base/yamlfile"
)

// Subagent is an agent in Claude Code's Markdown, whose frontmatter is read as leniently as a skill's.
type Subagent struct {
	Name, Description, Prompt     string
	Model, Effort, PermissionMode string
	// Tools is nil if it sets no limit. The entries of both are as written.
	Tools, DisallowedTools []string
	Skills, Servers        []yamlfile.Located[string]
	// Unused are the other keys, and "mcpServers" if that holds more than names.
	Unused []string
}

// subagentKeys are Claude Code's, as plainKey gives them. The first four restrict the agent.
var subagentKeys = []string{
	"tools", "allowedtools", "disallowedtools", "permissionmode", "name", "description", "model", "effort", "skills", "mcpservers",
	"hooks", "maxturns", "color", "memory", "background", "isolation", "initialprompt",
}

func plainKey(key string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(key), func(r rune) bool { return !unicode.IsLetter(r) }), "")
}

func restricts(key string) bool { return slices.Contains(subagentKeys[:4], plainKey(key)) }

// IsSubagent tells a file that is meant as one from a README or notes.
func IsSubagent(data []byte) bool {
	text, _ := textfile.Decode(data)
	return regexp.MustCompile(`(?mi)^description\s*:`).MatchString(text) || regexp.MustCompile(`^\s*---\s+name\s*:`).MatchString(text)
}

// ReadSubagent fails if the file has no frontmatter, or a restriction that might be misread.
func ReadSubagent(data []byte) (a Subagent, _ *yamlfile.Problem) {
	var l loader
	text, badLine := textfile.Decode(data)
	if badLine > 0 {
		return a, &yamlfile.Problem{Line: badLine, Cause: "this line is not UTF-8 text", Hint: "save the file as UTF-8"}
	}
	front, firstLine, ok := l.split(text)
	if !ok {
		cause, hint, _ := strings.Cut(l.doc.Diagnostics[0].Message, "; ")
		return a, &yamlfile.Problem{Line: l.doc.Diagnostics[0].Line, Cause: cause, Hint: hint}
	}
	if before, _, coloured := strings.Cut(front, "\x1b"); coloured {
		return a, &yamlfile.Problem{Line: firstLine + strings.Count(before, "\n"), Cause: "this line has a terminal's colour codes", Hint: "take them out"}
	}
	fields, problem := l.subagentFields(front, firstLine)
	if problem != nil {
		return a, problem
	}
	a.Prompt = strings.TrimSpace(l.doc.Body)
	seen := map[string]bool{}
	for _, f := range fields {
		key := strings.TrimPrefix(plainKey(f.key), "allowed")
		if problem := checkRestriction(f, seen[key]); problem != nil {
			return a, problem
		}
		seen[key] = true
		a.set(&l, key, f)
	}
	return a, nil
}

// subagentFields keeps whole a description whose examples have lines such as "user: …" at the margin.
func (l *loader) subagentFields(front string, firstLine int) (fields []field, _ *yamlfile.Problem) {
	root, problem := parseYAML(front, firstLine)
	if problem != nil && problem.OverLimit {
		return nil, problem
	} else if problem == nil && root != nil && root.Kind == yaml.MappingNode {
		return fieldsOf(root, front, firstLine), nil
	}
	for _, f := range l.salvage(front, firstLine) {
		last := len(fields) - 1
		if last < 0 || plainKey(fields[last].key) != "description" || slices.Contains(subagentKeys, plainKey(f.key)) || nearRestriction(f.key) {
			fields = append(fields, f)
			continue
		}
		whole := &fields[last]
		whole.raw += f.key + ": " + f.raw
		whole.value, whole.broken = &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: fold(whole.raw)}, nil
	}
	return fields, nil
}

// nearRestriction reports whether a key is a slip for one that restricts.
func nearRestriction(key string) bool {
	key = plainKey(key)
	near := fault.Nearest(key, subagentKeys[:4])
	return near != "" && near != key && near[0] == key[0] // "goals" is no slip for "tools"
}

var swallowedRestriction = regexp.MustCompile(`(?i)\n[\s\pZ\p{Cf}]*((dis)?allowed[-_]?tools|tools|permission[-_]?mode)(\s*[:：=]|\s+(Read|Write|Edit|Bash|Grep|Glob)\b)`)

// checkRestriction refuses what would leave the agent with more than its author meant.
func checkRestriction(f field, repeated bool) *yamlfile.Problem {
	at := func(hint, cause string) *yamlfile.Problem {
		return &yamlfile.Problem{Line: f.line, Cause: cause, Hint: hint}
	}
	key := format.Quote(f.key)
	switch _, whole := toolEntries(f); {
	case f.broken != nil:
		return f.broken
	case nearRestriction(f.key):
		return at(`write "tools", "disallowedTools" or "permissionMode"`, "the key "+key+" looks like a misspelt restriction")
	case restricts(f.key) && repeated:
		return at("keep one of the two", key+" is set twice")
	case restricts(f.key) && !whole:
		return at("write it like: Read, Grep, Glob", key+" is not a list of names")
	case !f.isCollection() && swallowedRestriction.MatchString(f.raw):
		return at(`write it at the margin, as in "tools: Read, Grep"`, "a restriction of the agent's tools is read as a part of "+key)
	}
	return nil
}

func (a *Subagent) set(l *loader, key string, f field) {
	entries, _ := toolEntries(f)
	var names []yamlfile.Located[string]
	for _, entry := range entries {
		names = append(names, yamlfile.Located[string]{Value: entry, Line: f.line})
	}
	switch key {
	case "name":
		a.Name = f.text()
	case "description":
		a.Description = l.prose(f)
	case "model":
		a.Model = f.text()
	case "effort":
		a.Effort = f.text()
	case "permissionmode":
		a.PermissionMode = f.text()
	case "tools":
		a.Tools = append([]string{}, entries...)
	case "disallowedtools":
		a.DisallowedTools = entries
	case "skills":
		a.Skills = names
	case "mcpservers":
		a.Servers = nil
		for _, item := range f.items() {
			if item.Kind == yaml.ScalarNode {
				a.Servers = append(a.Servers, yamlfile.Located[string]{Value: item.Value, Line: f.line})
			}
		}
		if len(a.Servers) < len(f.items()) {
			a.Unused = append(a.Unused, f.key)
		}
	default:
		a.Unused = append(a.Unused, f.key)
	}
}
