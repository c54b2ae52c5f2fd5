package worker

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/tool"
)

// The types of a dependency. "command" is another word for typeProgram.
const (
	typeSkill   = "skill"
	typeTool    = "tool"
	typeServer  = "mcp"
	typeProgram = "cli"
)

// resolve adds the skills that s needs and looks for its tools. It grants nothing.
func (l *loading) resolve(ctx context.Context, s frozenSkill) (all []event.Dependency, err error) {
	var cause error
	for _, name := range s.doc.Dependencies.Skills {
		d := event.Dependency{Type: typeSkill, Value: name, Status: event.Ready}
		if _, granted := l.byName[name]; !granted {
			d.Status, d.Reason = event.Unavailable, "it is not granted"
		} else if cause != nil {
			continue // one failure is enough, and a web of them would be walked again and again
		} else if err := l.require(ctx, name); err != nil {
			if _, refused := errors.AsType[refusal](err); !refused {
				return nil, err
			}
			d.Status, d.Reason, cause = event.Blocked, err.Error(), err
		}
		all = append(all, d)
	}
	for _, need := range s.doc.Dependencies.Tools {
		d := event.Dependency{Type: strings.ToLower(need.Type), Value: need.Value, Status: event.Ready}
		if err := l.locate(ctx, &d); err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	if code := fault.Code(cause); code == codeCycle || code == codeBudget {
		return all, refusal{cause, all}
	}
	return all, unmet(s.Name, all)
}

func (l *loading) require(ctx context.Context, name string) error {
	s, err := l.open(name)
	if err != nil {
		return err
	}
	return l.add(ctx, s, event.InvokedAsDependency)
}

// unmet refuses a skill for the first of its dependencies that is not ready.
func unmet(name string, all []event.Dependency) error {
	for _, d := range all {
		if d.Status != event.Ready {
			return refusal{fault.New("skill_dependency_"+d.Status, "skill %q needs the %.40s %.80q, which is %s: %s", name, d.Type, d.Value, d.Status, d.Reason).
				WithHint("go on without the skill, or have an operator give the agent what it needs"), all}
		}
	}
	return nil
}

// toolsFor returns the frozen tools, of which any one meets a dependency.
func (p *provider) toolsFor(d event.Dependency) (tools []string, known bool) {
	switch d.Type {
	case typeTool:
		return p.rules.ToolsFor(d.Value, p.tools), true
	case typeServer:
		return p.rules.ToolsFor("mcp__"+strings.TrimPrefix(d.Value, "mcp__"), p.tools), true
	case typeProgram, "command":
		return p.rules.ToolsFor(tool.Exec, p.tools), true
	}
	return nil, false
}

func (p *provider) locate(ctx context.Context, d *event.Dependency) error {
	tools, known := p.toolsFor(*d)
	switch {
	case !known:
		d.Status, d.Reason = event.Blocked, "its type is none of tool, mcp, cli and command"
	case len(tools) == 0:
		d.Status, d.Reason = event.Unavailable, "this agent has no such tool"
	case d.Type == typeTool || d.Type == typeServer:
	case !regexp.MustCompile(`^\w[\w.+-]*$`).MatchString(d.Value):
		d.Status, d.Reason = event.Blocked, "it is not the bare name of a program"
	default:
		// Only the sandbox knows what its commands can run. The program itself is not started.
		result, err := p.exec.Run(ctx, tool.Call{Arguments: `{"command":"command -v ` + d.Value + `"}`})
		if result.Code != "" {
			d.Status, d.Reason = event.Unavailable, "commands cannot find it"
		}
		return err
	}
	return nil
}

// checkPolicy refuses a skill that needs a tool which allowed-tools would take away, and names that skill.
func (l *loading) checkPolicy() (string, error) {
	for _, load := range l.loads {
		for i, d := range load.Dependencies {
			tools, _ := l.toolsFor(d)
			if d.Type != typeSkill && !slices.ContainsFunc(tools, func(name string) bool { return l.state.WouldAllow(name, l.loads) }) {
				load.Dependencies[i].Status, load.Dependencies[i].Reason = event.Blocked, "allowed-tools leaves out "+cmp.Or(tools...)
			}
		}
		if err := unmet(load.Name, load.Dependencies); err != nil {
			return load.Name, err
		}
	}
	return "", nil
}
