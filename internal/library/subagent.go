package library

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/library/plugin"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
	"github.com/remit/remit/internal/skill"
)

// ToolLimit is what an agent's file says of its tools, in entries such as a skill's allowed-tools has.
type ToolLimit struct {
	Only   []string // nil if any may be used
	Except []string
}

// Allows reports whether the agent has a tool. Every worker keeps those for its skills and its findings.
func (t ToolLimit) Allows(name string, rules skill.Rules) bool {
	means := func(entry string) bool {
		matched, _ := path.Match(entry, name) // a malformed pattern is only a name
		return matched || rules.ToolsFor(entry, []string{name}) != nil
	}
	return tool.Kept(name) ||
		(t.Only == nil || slices.ContainsFunc(t.Only, means)) && !slices.ContainsFunc(t.Except, means)
}

// Withheld lists the built-in tools that the agent does not have. base are the rules of the settings.
func (a Agent) Withheld(base skill.Rules) (names []string) {
	if a.Tools.Only == nil && a.Tools.Except == nil {
		return nil
	}
	rules := a.SkillUse.Over(base)
	return slices.DeleteFunc(tool.WorkerNames(), func(name string) bool { return a.Tools.Allows(name, rules) })
}

// readSubagent reads an agent in Claude Code's Markdown, which is the plugin's if there is one.
// It returns no file for Markdown that is not meant as an agent.
func readSubagent(file string, data []byte, of *Plugin) (id string, f *agentFile) {
	if !skill.IsSubagent(data) {
		return "", nil
	}
	a, problem := skill.ReadSubagent(data)
	f = &agentFile{path: file, digest: digestOfText(data), Description: a.Description, Prompt: a.Prompt}
	id = cmp.Or(a.Name, strings.TrimSuffix(path.Base(file), path.Ext(file)))
	if !validAgentID(id) {
		f.note("the name %.60q cannot be an id, so the file's is used", id)
		id = strings.TrimSuffix(path.Base(file), path.Ext(file))
	}
	if of != nil {
		id = of.Name + "." + id
	}
	if problem != nil {
		f.err = f.invalid(problem.Line, "%s", problem.Cause).WithHint("%s", problem.Hint)
		return id, f
	}
	for _, name := range a.Skills {
		f.Skills = append(f.Skills, yamlfile.Located[Ref]{Value: Ref{Name: name.Value[strings.LastIndex(name.Value, ":")+1:]}, Line: name.Line})
	}
	f.takeModel(a, of)
	f.takeTools(a, of)
	f.takeServers(a, of)
	f.noteUnused(a)
	f.err = f.check()
	return id, f
}

func (f *agentFile) note(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

// takeModel leaves a plugin no say in where a run's text is sent.
func (f *agentFile) takeModel(a skill.Subagent, of *Plugin) {
	if _, err := model.Parse(a.Model); err == nil && of == nil {
		f.Model = yamlfile.Located[string]{Value: a.Model, Line: 1}
	} else if a.Model != "" && !strings.EqualFold(a.Model, "inherit") {
		f.note("the model %.60q is not used, and the run's is", a.Model)
	}
	if a.Effort != "" && yamlfile.Decode(f.path, []byte("reasoning_effort: "+quoteYAML(a.Effort)), &f.Shared) != nil {
		f.note("the effort %.60q is not used", a.Effort)
	}
}

// takeTools errs towards fewer: an entry with arguments allows nothing, and forbids the whole tool.
func (f *agentFile) takeTools(a skill.Subagent, of *Plugin) {
	var idle []string
	if a.Tools != nil {
		f.tools.Only = []string{}
	}
	for _, written := range a.Tools {
		entry := toolEntry(written, of)
		if f.tools.Only = append(f.tools.Only, entry); !knownTool(entry) {
			idle = append(idle, written)
		}
	}
	if idle != nil {
		f.note(`these of "tools" allow nothing, since they have arguments or Remit has no such tool: %.300s`, strings.Join(idle, ", "))
	}
	for _, written := range a.DisallowedTools {
		name, _, narrow := strings.Cut(written, "(")
		entry := toolEntry(strings.TrimSpace(name), of)
		if f.tools.Except = append(f.tools.Except, entry); !knownTool(entry) {
			f.note(`%.60q of "disallowedTools" forbids nothing, since it is no tool that Remit can take away`, written)
		} else if narrow {
			f.note(`%.60q of "disallowedTools" forbids all of %s`, written, name)
		}
	}
	switch mode := strings.ToLower(a.PermissionMode); mode {
	case "":
	case "plan":
		f.tools.Except = append(f.tools.Except, tool.Exec, tool.WriteFile, tool.StrReplace, "mcp__*")
		f.note(`"permissionMode: plan" takes away commands, writing and the tools of MCP servers`)
	default:
		f.note(`"permissionMode" is not used: a call waits for approval only if the run's rules say so`)
	}
}

// toolEntry reads Claude Code's names in any case, and gives a plugin's server the name that it has here.
func toolEntry(written string, of *Plugin) string {
	if of != nil {
		written = strings.Replace(written, "mcp__plugin_"+of.Name+"_", "mcp__", 1)
	}
	if strings.EqualFold(written, "MultiEdit") {
		return tool.StrReplace
	}
	return skill.ToolNamed(written)
}

func knownTool(entry string) bool {
	return entry == "*" || entry == skill.WebSearch || strings.HasPrefix(entry, "mcp__") ||
		slices.Contains(tool.WorkerNames(), entry) && !(ToolLimit{Only: []string{}}).Allows(entry, skill.Rules{})
}

// takeServers gives a plugin's agent only servers of that plugin, since those of the settings may hold secrets.
func (f *agentFile) takeServers(a skill.Subagent, of *Plugin) {
	if of == nil {
		f.Servers = a.Servers
		return
	}
	for _, s := range of.Servers {
		named := slices.ContainsFunc(a.Servers, func(name yamlfile.Located[string]) bool { return name.Value == s.Name })
		if named || slices.ContainsFunc(f.tools.Only, func(entry string) bool { return strings.HasPrefix(entry+"__", "mcp__"+s.Name+"__") }) {
			f.Servers = append(f.Servers, yamlfile.Located[string]{Value: of.Name + "/" + s.Name, Line: 1})
		}
	}
	for _, name := range a.Servers {
		if !slices.ContainsFunc(of.Servers, func(s plugin.Server) bool { return s.Name == name.Value }) {
			f.note("the MCP server %.60q is not the plugin's, so the agent does not get it", name.Value)
		}
	}
}

func (f *agentFile) noteUnused(a skill.Subagent) {
	for _, key := range a.Unused {
		f.note("%.60q is not used%s", key, map[string]string{
			"hooks":      ", so a call that a hook would refuse is allowed",
			"maxTurns":   "; a run's budget limits its requests",
			"mcpServers": " where it defines a server; declare that in config.yaml, and name it",
		}[key])
	}
	if len(a.Skills) > 0 {
		f.note(`its "skills" are granted, and are loaded when it asks for them, not at its start`)
	}
	if strings.Contains(a.Prompt, plugin.ClaudeRoot) {
		f.note("%s is not filled in, since the sandbox does not have the plugin's folder", plugin.ClaudeRoot)
	}
}

// toolNotes name what the agent's limit asks for, and nothing gives it.
func (p profile) toolNotes(rules skill.Rules) (notes []string) {
	for _, entry := range p.Tools.Only {
		served := func(name string) bool { return strings.HasPrefix(entry+"__", "mcp__"+path.Base(name)+"__") }
		if entry == skill.WebSearch && rules.WebSearch == "" {
			notes = append(notes, `WebSearch allows nothing, since "web_search" in "skill_use" names no tool`)
		} else if strings.HasPrefix(entry, "mcp__") && !slices.ContainsFunc(p.Servers, served) {
			notes = append(notes, fmt.Sprintf("%.80s allows nothing, since the agent has no such MCP server", entry))
		}
	}
	return notes
}
