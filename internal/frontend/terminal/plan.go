package terminal

import (
	"cmp"
	"strings"

	"github.com/remit/remit/orchestrator"
)

var actions = map[string]string{
	"start": "starts", "continue": "goes on with its turn", "retry": "tries its last turn again",
	"new-turn": "gets a new turn", "record": "has ended, which only needs recording",
}

// Plan prints the steps of a resume.
func (c *Screen) Plan(p *Printer, plan *orchestrator.Plan) {
	if len(plan.Steps) == 0 {
		p.Line("Run %.8s has completed, and has nothing left to do. --message gives it, or one of its delegations, a new turn.", plan.Run)
	}
	for _, step := range plan.Steps {
		label := Brief(step.Delegation+" "+step.Agent, 40)
		p.Line("%s  %s", p.paint(bold, "%s", label), cmp.Or(actions[string(step.Action)], string(step.Action)))
		for _, call := range step.Unknown {
			p.Line("  %s %s", p.paint(yellow, "outcome unknown, not run again (tool_outcome_unknown):"), DescribeCall(call.Name, call.Arguments))
		}
		for _, call := range step.Held {
			p.Line("  %s %s", p.paint(dim, "held for approval:"), DescribeCall(call.Name, call.Arguments))
		}
		for _, call := range step.NotStarted {
			p.Line("  %s %s", p.paint(dim, "not started, runs only if it has no effects:"), DescribeCall(call.Name, call.Arguments))
		}
	}
}

// DryRun prints what a resume would do.
func (c *Screen) DryRun(plan *orchestrator.Plan) {
	if c.Plan(c.Out, plan); len(plan.Secrets) > 0 {
		c.Out.Line("It needs its secrets again: --secret %s", strings.Join(plan.Secrets, " --secret "))
	}
	c.Err.Line("This was a dry run: nothing was changed.")
}
