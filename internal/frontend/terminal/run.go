package terminal

import (
	"fmt"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
)

func (c *Screen) announce(run *audit.Run) {
	p := c.Err
	p.Line("%s %s  %s", p.paint(bold, "run"), run.ID, p.paint(dim, "sandbox: %s", run.Sandbox))
	c.WarnOfSandbox(run.Sandbox)
}

// WarnOfSandbox tells of the kind that is none.
func (c *Screen) WarnOfSandbox(kind string) {
	if kind == "none" {
		c.Warn(fault.New("sandbox_none", "commands run with no sandbox, with all the rights of this user"))
	}
}

// warnOfUnused names the secrets that a completed run never had a use for, which is mostly a grant that was forgotten.
func (c *Screen) warnOfUnused(run *audit.Run) {
	for _, name := range run.Secrets {
		asked := func(d audit.Delegation) bool {
			return slices.ContainsFunc(d.Secrets, func(b event.Binding) bool { return b.Name == name })
		}
		if run.Status == audit.Completed && !slices.ContainsFunc(run.Delegations, asked) {
			c.Warn(fault.New("secret_unused", "the secret %s was only masked, and given to no command", name).
				WithHint("name a login under \"secrets\" in the engagement; a skill that declares one must be granted and loaded"))
		}
	}
}

// Summary is the last line of a run's progress.
func (c *Screen) Summary(run *audit.Run) {
	summary := format.Count(len(run.Delegations), "delegation")
	if sound := slices.DeleteFunc(slices.Clone(run.Delegations), func(d audit.Delegation) bool { return d.Status == audit.Failed }); len(sound) < len(run.Delegations) {
		summary += fmt.Sprintf(" (%d failed)", len(run.Delegations)-len(sound))
	}
	if n := len(run.Findings); n > 0 {
		summary += ", " + format.Count(n, "finding")
	}
	if summary += ", " + usage(run.Usage); run.Scripted {
		summary += ", scripted model"
	}
	c.Err.Line("%s %.8s %s: %s", c.Err.paint(bold, "run"), run.ID, c.Err.status(run.Status), summary)
	c.warnOfUnused(run)
}

// Stopped prints what came of a stop.
func (c *Screen) Stopped(run *audit.Run) {
	if damaged(run) {
		c.Out.Line("run %.8s is stopped, and its record is damaged", run.ID)
	} else {
		c.Out.Line("run %.8s %s", run.ID, c.Out.status(run.Status))
	}
}

// Cancelled prints what came of cancelling a delegation.
func (c *Screen) Cancelled(run *audit.Run, typed string) {
	switch d, unknown := run.Delegation(typed); {
	case unknown != nil || damaged(run):
		c.Out.Line("%s has been told to end.", typed)
	case d.Status == audit.Interrupted:
		c.Out.Line("%s is interrupted, and will be cancelled when the run is resumed.", d.ID)
	default:
		c.Out.Line("%s %s", d.ID, c.Out.status(d.Status))
	}
}

// Scope prints a run's scope and its connections.
func (c *Screen) Scope(run *audit.Run) {
	c.Out.facts(format.ScopeFacts(run.Scope()))
	for _, d := range run.Delegations {
		for _, contact := range d.Contacts {
			c.Out.Line("%s  %s", d.ID, c.Out.contact(contact))
		}
	}
}

func damaged(run *audit.Run) bool { return run.Error != nil && run.Error.Code == "log_corrupt" }
