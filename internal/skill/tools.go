package skill

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/format"
)

// portableTools are other harnesses' names for Remit's tools.
var portableTools = map[string]string{
	"Bash": "exec", "bash": "exec",
	"Read": "read_file", "Write": "write_file", "Edit": "str_replace",
	"Glob": "glob", "Grep": "grep",
	"WebFetch": "web_fetch", "WebSearch": WebSearch,
}

// ToolNamed returns Remit's name for another harness's tool, in any case, or else the name itself.
func ToolNamed(name string) string {
	for portable, own := range portableTools {
		if strings.EqualFold(portable, name) {
			return own
		}
	}
	return name
}

// WebSearch stands for the tool that Rules name, since Remit has none of its own.
const WebSearch = "web_search"

// ofServer reports whether entry is mcp__SERVER or mcp__SERVER__*, and name one of that server's tools.
func ofServer(name, entry string) bool {
	server, ok := strings.CutPrefix(strings.TrimSuffix(entry, "__*"), "mcp__")
	return ok && !strings.Contains(server, "__") && strings.HasPrefix(name, "mcp__"+server+"__")
}

func (l *loader) setTools(f field) {
	if f.value == nil && f.broken == nil {
		return
	}
	entries, whole := toolEntries(f)
	if !whole {
		l.warn("skill_policy_unreadable", f.line, `"allowed-tools" cannot be read in full, and what is not read is not allowed; set it once, to a list of tool names`)
	}
	l.doc.AllowedTools = []string{}
	for _, entry := range entries {
		list := &l.doc.AllowedTools
		if strings.ContainsAny(entry, "()") {
			list = &l.doc.InactiveTools
		}
		if entry = cmp.Or(portableTools[entry], entry); !slices.Contains(*list, entry) {
			*list = append(*list, entry)
		}
	}
	if len(l.doc.InactiveTools) > 0 {
		l.warn("skill_tool_inactive", f.line, `entries with arguments, such as %s, allow nothing; name the whole tool to allow it`, format.Quote(l.doc.InactiveTools[0]))
	}
}

// toolEntries returns the entries of allowed-tools, and whether all could be read.
func toolEntries(f field) (entries []string, whole bool) {
	whole = f.broken == nil
	open := false
	for _, item := range f.items() {
		switch {
		case item.Kind != yaml.ScalarNode && f.value.Kind == yaml.SequenceNode && f.value.Style&yaml.FlowStyle != 0:
			// YAML saw a key in an entry such as Bash(npm run: test).
			return words(fold(f.raw)), true
		case item.Kind != yaml.ScalarNode:
			whole = false
		case open:
			// YAML cut an entry such as Bash(git add, git log) at its comma.
			entries[len(entries)-1] += ", " + item.Value
			open = strings.Count(item.Value, ")") <= strings.Count(item.Value, "(")
		case item.Value != "":
			entries = append(entries, item.Value)
			open = f.value.Style&yaml.FlowStyle != 0 && strings.Count(item.Value, "(") > strings.Count(item.Value, ")")
		}
	}
	return entries, whole
}

// words cuts text, less any brackets around it, at the commas and spaces that
// are outside parentheses. Inside them, quotes and backslashes hide a parenthesis.
func words(text string) []string {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	var out []string
	var start, depth int
	var quote rune
	escaped := false
	for i, r := range text + " " {
		switch {
		case depth == 0 && (r == ',' || unicode.IsSpace(r)):
			// "Bash (git log)" is one entry: cut in two, it would allow all of Bash.
			if i < len(text) && r != ',' && strings.HasPrefix(strings.TrimLeft(text[i:min(i+16, len(text))], " \t"), "(") {
				continue
			}
			if word := unquote(strings.TrimSpace(text[min(start, i):i])); word != "" {
				out = append(out, word)
			}
			start = i + len(string(r))
		case escaped:
			escaped = false
		case depth > 0 && r == '\\':
			escaped = true
		case r == quote && quote != 0:
			quote = 0
		case quote != 0:
		case depth > 0 && (r == '"' || r == '\''):
			quote = r
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		}
	}
	if depth > 0 {
		out = append(out, text[start:])
	}
	return out
}
