package skill

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/skill/bundle"
)

const (
	sidecarName     = "agents/openai.yaml"
	maxSidecarBytes = 32 << 10
	maxDependencies = 64
	implicitKey     = "allow_implicit_invocation"
)

// Interface is how a skill asks to be presented. Its icons are paths in the bundle.
type Interface struct {
	DisplayName      string `json:"displayName,omitempty"`
	ShortDescription string `json:"shortDescription,omitempty"`
	IconSmall        string `json:"iconSmall,omitempty"`
	IconLarge        string `json:"iconLarge,omitempty"`
	BrandColor       string `json:"brandColor,omitempty"`
	DefaultPrompt    string `json:"defaultPrompt,omitempty"`
}

// Dependencies are what a skill says it needs. They grant nothing.
type Dependencies struct {
	Tools  []ToolDependency `json:"tools,omitempty"`
	Skills []string         `json:"skills,omitempty"`
}

// ToolDependency is a tool, an MCP server or a program.
type ToolDependency struct {
	Type        string `json:"type"`
	Value       string `json:"value"`
	Description string `json:"description,omitempty"`
	Transport   string `json:"transport,omitempty"`
	Command     string `json:"command,omitempty"`
	URL         string `json:"url,omitempty"`
}

// section is a mapping of the sidecar. Keys that Remit has no use for are passed over.
type section map[string]yaml.Node

// readSidecar reads agents/openai.yaml, and the frontmatter's flag for the same policy.
func (l *loader) readSidecar(b bundle.Bundle, flag field) {
	if flag.key != "" && (flag.value == nil || yamlfile.DecodeNode(flag.value, &l.doc.ExplicitOnly) != nil) {
		l.unreadablePolicy(flag.line, format.Quote(flag.key)+" is neither true nor false")
	}
	file, ok := b.Find(sidecarName)
	if !ok {
		return
	}
	l.file = sidecarName
	if len(file.Content) > maxSidecarBytes {
		l.unreadablePolicy(1, "the file is larger than 32 KiB")
		return
	}
	root, problem := parseYAML(string(file.Content), 1)
	var top section
	if problem != nil {
		l.unreadablePolicy(problem.Line, problem.Cause)
	} else if root != nil && yamlfile.DecodeNode(root, &top) != nil {
		l.unreadablePolicy(root.Line, "the file must hold keys and values, each key once")
	}
	l.setInterface(l.section(top, "interface"), b)
	l.setPolicy(top["policy"])
	l.findStrayPolicy(top)
	l.setDependencies(l.section(top, "dependencies"))
}

func (l *loader) unreadablePolicy(line int, cause string) {
	l.doc.ExplicitOnly = true
	l.warn("skill_policy_unreadable", line, "%s, so the skill is taken as one that a model may not choose; mend it", cause)
}

func (l *loader) setPolicy(node yaml.Node) {
	var policy section
	if !node.IsZero() && yamlfile.DecodeNode(&node, &policy) != nil {
		l.unreadablePolicy(node.Line, `"policy" must hold keys and values, each key once`)
	}
	for _, key := range slices.Sorted(maps.Keys(policy)) {
		var implicit bool
		switch value := policy[key]; {
		case strings.ReplaceAll(strings.ToLower(key), "-", "_") != implicitKey:
			if resembles(key, implicitKey) {
				l.unreadablePolicy(max(value.Line, node.Line), format.Quote(key)+" is not "+format.Quote(implicitKey))
			}
		case value.IsZero() || yamlfile.DecodeNode(&value, &implicit) != nil:
			l.unreadablePolicy(max(value.Line, node.Line), format.Quote(implicitKey)+" is neither true nor false")
		case !implicit:
			l.doc.ExplicitOnly = true
		}
	}
}

// findStrayPolicy looks for the flag where a slip of the indentation, or in the word "policy", would leave it.
func (l *loader) findStrayPolicy(top section) {
	for _, key := range slices.Sorted(maps.Keys(top)) {
		node, inner := top[key], section{}
		if key != "policy" && (resembles(key, implicitKey) || yamlfile.DecodeNode(&node, &inner) == nil && inner[implicitKey].Kind != 0) {
			l.unreadablePolicy(node.Line, format.Quote(implicitKey)+` is not indented with spaces below "policy:"`)
		}
	}
}

func resembles(key, known string) bool { return fault.Nearest(key, []string{known}) != "" }

// optional decodes the value of a key, if there is one, and reports whether it could.
func (l *loader) optional(s section, key, want string, into any) bool {
	node := s[key]
	if node.IsZero() || yamlfile.DecodeNode(&node, into) == nil {
		return true
	}
	l.warn("skill_field_invalid", node.Line, "%q is left out; make it %s", key, want)
	return false
}

func (l *loader) section(parent section, key string) (s section) {
	if !l.optional(parent, key, "keys and values", &s) {
		return nil
	}
	return s
}

func (l *loader) text(s section, key string) (text string) {
	l.optional(s, key, "text", &text)
	return strings.TrimSpace(text)
}

func (l *loader) setInterface(s section, b bundle.Bundle) {
	icon := func(key string) string {
		written := l.text(s, key)
		if _, inside := b.Find(path.Clean(written)); inside {
			return path.Clean(written)
		} else if written != "" {
			l.warn("skill_field_invalid", s[key].Line, "%q is left out, since the skill has no file %s; give a path from the skill's folder", key, format.Quote(written))
		}
		return ""
	}
	l.doc.Interface = Interface{
		DisplayName: l.text(s, "display_name"), ShortDescription: l.text(s, "short_description"),
		IconSmall: icon("icon_small"), IconLarge: icon("icon_large"),
		BrandColor: l.text(s, "brand_color"), DefaultPrompt: l.text(s, "default_prompt"),
	}
}

func (l *loader) setDependencies(s section) {
	var tools, skills []yaml.Node
	l.optional(s, "tools", "a list", &tools)
	l.optional(s, "skills", "a list", &skills)
	if len(tools)+len(skills) > maxDependencies {
		l.warn("skill_field_invalid", max(s["tools"].Line, s["skills"].Line), "the dependencies are left out; list at most %d", maxDependencies)
		return
	}
	needs := &l.doc.Dependencies
	for _, item := range tools {
		if tool := l.dependency(item); tool.Value != "" {
			needs.Tools = append(needs.Tools, tool)
		} else {
			l.warn("skill_field_invalid", item.Line, `a tool is left out; write it as {type: mcp, value: NAME}`)
		}
	}
	for _, item := range skills {
		if name, _ := Canonical(l.dependency(item).Value); !ValidName(name) {
			l.warn("skill_field_invalid", item.Line, "a skill is left out; write its name")
		} else if !slices.Contains(needs.Skills, name) {
			needs.Skills = append(needs.Skills, name)
		}
	}
}

// dependency reads a bare name, or its long form. It has no value if it is neither.
func (l *loader) dependency(item yaml.Node) ToolDependency {
	var s section
	if yamlfile.DecodeNode(&item, &s) != nil {
		return ToolDependency{Type: "tool", Value: strings.TrimSpace(item.Value)}
	}
	return ToolDependency{
		Type: cmp.Or(l.text(s, "type"), "tool"), Value: cmp.Or(l.text(s, "value"), l.text(s, "name")), Description: l.text(s, "description"),
		Transport: l.text(s, "transport"), Command: l.text(s, "command"), URL: l.text(s, "url"),
	}
}
