package engagement

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/run/tool"
)

const defaultApprovalTimeout = time.Hour

// approvals is a mapping, or just its list of rules.
type approvals struct {
	Require []yamlfile.Located[rule]
	Timeout span
}

func (a *approvals) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return yamlfile.DecodeNode(node, &a.Require)
	}
	type plain approvals
	return yamlfile.DecodeNode(node, (*plain)(a))
}

type rule struct{ Tool, Command, HTTP string }

const ruleForms = `write "http: write", "tool: NAME" or "command: TEXT"`

func (r *rule) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return &yamlfile.Problem{Line: node.Line, Cause: "a rule must say what it looks at", Hint: ruleForms}
	}
	type plain rule
	return yamlfile.DecodeNode(node, (*plain)(r))
}

// event refuses a rule that could match no call, since its author would rely on it.
func (a approvals) event(file string) (out event.Approvals, err error) {
	known := tool.WorkerNames()
	for _, written := range a.Require {
		rule := event.ApprovalRule{Tool: cmp.Or(written.Value.Tool, tool.Exec), Command: strings.Join(strings.Fields(written.Value.Command), " ")}
		// An MCP server's names keep their case.
		if lower := strings.ToLower(rule.Tool); slices.ContainsFunc(known, func(name string) bool { return tool.Matches(lower, name) }) && !strings.HasPrefix(lower, "*") {
			rule.Tool = lower
		}
		switch http := strings.ToLower(strings.TrimSpace(written.Value.HTTP)); {
		case http != "" && http != event.HTTPWrite:
			return out, yamlfile.Invalid(file, written.Line, `"http" cannot be %.60q`, written.Value.HTTP).WithHint(`"http: write" holds every request but GET, HEAD and OPTIONS`)
		case http != "" && written.Value.Tool+rule.Command != "":
			return out, yamlfile.Invalid(file, written.Line, `"http" is a rule by itself`).WithHint(`start each rule with "- "`)
		case http != "":
			rule = event.ApprovalRule{Tool: "*", HTTP: http}
		case written.Value.Tool+rule.Command == "":
			return out, yamlfile.Invalid(file, written.Line, "a rule is empty").WithHint(ruleForms)
		case rule.Command != "" && rule.Tool != tool.Exec:
			return out, yamlfile.Invalid(file, written.Line, "only exec has a command, and %q has none", rule.Tool)
		case strings.HasPrefix(rule.Command, "^") || strings.Contains(rule.Command, ".*") || strings.Contains(rule.Command, `\b`) || strings.Contains(rule.Command, `\s`):
			return out, yamlfile.Invalid(file, written.Line, "%q looks like a regular expression", rule.Command).WithHint(`write the text to look for, with "*" for any text, and a rule for each choice`)
		case !strings.HasPrefix(rule.Tool, "mcp_") && !slices.ContainsFunc(known, func(name string) bool { return tool.Matches(rule.Tool, name) }):
			err := yamlfile.Invalid(file, written.Line, "workers have no tool %q", rule.Tool)
			return out, err.WithHint("write %s", cmp.Or(fault.Nearest(rule.Tool, known), "one of "+strings.Join(known, ", ")+", or mcp__SERVER__TOOL"))
		}
		out.Require = append(out.Require, rule)
		out.TimeoutMS = cmp.Or(time.Duration(a.Timeout), defaultApprovalTimeout).Milliseconds()
	}
	return out, nil
}
