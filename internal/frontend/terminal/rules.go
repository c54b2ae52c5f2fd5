package terminal

import (
	"cmp"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/orchestrator"
)

// How rules, and what came of them, are printed.

func (p *Printer) facts(all []format.Fact) {
	for _, f := range all {
		p.fact(f.Name, f.Values...)
	}
}

// Preview prints what a new run would be.
func (c *Screen) Preview(v *orchestrator.Preview) {
	p := c.Out
	p.Line("%s", p.paint(bold, "%s", Brief(v.Objective, 400)))
	p.fact("workspace", v.Workspace)
	p.fact("model", cmp.Or(v.Model, "none is set yet"))
	p.fact("sandbox", v.Sandbox)
	p.Line("\n%s", p.paint(bold, "Rules"))
	rules := v.Rules
	rules.Logins = nil
	if p.facts(format.RuleFacts(rules)); len(v.Secrets) > 0 {
		p.Line("\n%s", p.paint(bold, "Who gets each secret"))
	}
	for _, s := range v.Secrets {
		p.Line("  %s: %s", s.Name, strings.Join(s.Values, "; "))
	}
	if len(v.Steps) > 0 {
		p.Line("\n%s", p.paint(bold, "Steps"))
	}
	ids := map[string]string{}
	for _, s := range v.Steps {
		ids[s.Delegation] = s.ID
		facts := []string{s.Agent}
		for _, id := range s.Needs {
			facts = append(facts, "needs "+ids[id])
		}
		for _, id := range s.After {
			facts = append(facts, "after "+ids[id])
		}
		p.Line("  %s %s: %s\n    %s", s.Delegation, p.paint(bold, "%s", s.ID), strings.Join(facts, ", "), p.paint(dim, "%s", Brief(s.Task, 200)))
	}
	p.Line("\n%s", p.paint(bold, "Agents and their grants"))
	for _, a := range v.Agents {
		if p.Line("  %s", a.ID); a.Model != v.Model {
			p.Line("    model %s", a.Model)
		}
		for _, s := range a.Skills {
			p.Line("    %s %s", s.Name, p.paint(dim, "%.12s", s.Revision))
		}
	}
	c.Err.Line("This was a dry run: nothing was started.")
}

func (p *Printer) contact(c audit.Contact) styled {
	where := c.Target()
	if c.Failed > 0 {
		return p.paint(yellow, "→ %s, %s, %d not answered", where, format.Count(c.Attempts, "connection"), c.Failed)
	} else if c.Allowed {
		return p.paint(plain, "→ %s, %s", where, format.Count(c.Attempts, "connection"))
	}
	return p.paint(yellow, "✗ %s, %s refused (%s)", where, format.Count(c.Attempts, "connection"), c.Code)
}

func (p *Printer) approval(a audit.Approval) styled {
	verdict := string(a.Verdict)
	if a.Actor != "" {
		verdict += " by " + a.Actor
	}
	return p.paint(map[bool]style{true: plain, false: yellow}[a.Verdict == audit.Approved], "approval %s: %s", verdict, DescribeApproval(a))
}

// asking shows all of a call, since an operator must not approve what was cut from view.
func (p *Printer) asking(run, delegation string, a audit.Approval) {
	p.Line("%s  %s", p.paint(bold, "%s", delegation), p.paint(yellow, "waits for approval until %s:", moment(a.Deadline)))
	if a.Held == "" {
		p.Line("    %s %s", a.Tool, strings.Join(strings.Fields(a.Arguments), " "))
	} else {
		for line := range strings.Lines(strings.TrimRight(a.Arguments, "\n")) {
			p.Line("    │ %s", strings.TrimSuffix(line, "\n"))
		}
	}
	p.Line("    remit approve %.8s %s:%d    or: remit deny %.8s %s:%d", run, delegation, a.Request, run, delegation, a.Request)
	if a.Held != "" {
		p.Line("    %s", p.paint(dim, "with --always, for every %s", a.Held))
	}
}

// DescribeApproval is what waits for approval, in one line.
func DescribeApproval(a audit.Approval) string {
	if a.Held != "" {
		return Brief(a.Held, 200)
	}
	return DescribeCall(a.Tool, a.Arguments)
}
