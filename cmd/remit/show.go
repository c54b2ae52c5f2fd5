package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
)

// viewing makes a verb that prints one run, as text or as run.json.
func (c *cli) viewing(cmd *cobra.Command, text func(place, *audit.Run)) *cobra.Command {
	cmd.Args = arguments
	cmd.RunE = c.onRun(func(ctx context.Context, at place, args []string) error {
		run, err := at.Run(ctx, args[0])
		switch {
		case err != nil:
			return err
		case c.json:
			c.report(run)
		default:
			text(at, run)
		}
		return nil
	})
	return cmd
}

func (c *cli) show() *cobra.Command {
	return c.viewing(&cobra.Command{
		Use:     "show RUN",
		Short:   "Show a run, its delegations and its result",
		Example: "  remit show last",
	}, c.printRun)
}

func (c *cli) printRun(at place, r *audit.Run) {
	p := c.out
	field := func(name string, value any) {
		if value != "" {
			p.line("%s %s", p.paint(dim, "%-10s", name), value)
		}
	}
	field("run", r.ID)
	field("status", p.status(r.Status))
	if r.Stranded != nil {
		field("reason", fmt.Sprintf("%s (%s)", brief(r.Stranded.Message, 400), r.Stranded.Code))
	} else if r.Reason == audit.AwaitsServer {
		field("reason", "its server has gone, and another is to take it over")
	}
	field("server", brief(r.Server, 100))
	field("objective", brief(r.Objective, 400))
	field("started", moment(r.Started))
	field("token", r.Actor)
	field("root", brief(r.Client, 100))
	if r.Scripted {
		field("model", "scripted: the replies came from a file")
	} else {
		field("model", r.Model)
	}
	field("sandbox", r.Sandbox)
	if w := r.Workspace; w.Commit != "" {
		field("workspace", fmt.Sprintf("%s at commit %.12s", w.Path, w.Commit))
	} else {
		field("workspace", w.Path)
	}
	if r.Imported != nil {
		field("imported", "from "+r.Imported.Format+map[bool]string{true: ", in part"}[r.Imported.Partial])
		for _, note := range r.Imported.Notes {
			field("note", note)
		}
	}
	field("usage", usage(r.Usage))
	field("files", at.Folder(r.ID))
	if r.Rules != nil {
		rules := *r.Rules
		rules.Scope = r.Scope()
		p.line("\n%s", p.paint(dim, "rules"))
		p.rules(rules)
	}

	if len(r.Delegations) > 0 {
		rows := make([][]cell, len(r.Delegations))
		for i, d := range r.Delegations {
			rows[i] = []cell{
				{bold, d.ID}, {plain, brief(d.AgentID, 30)}, {statusStyle(d.Status), string(d.Status)},
				{plain, cmp.Or(brief(strings.Join(d.LoadedSkills, ", "), 400), "none")},
			}
		}
		p.line("")
		p.table([]string{"ID", "AGENT", "STATUS", "SKILLS LOADED"}, rows)
	}
	for _, d := range r.Delegations {
		if d.Error != nil {
			p.line("%s %s (%s)", p.paint(red, "%s failed:", d.ID), d.Error.Message, d.Error.Code)
		}
		if a := d.PendingApproval(); a != nil {
			p.asking(r.ID, d.ID, a.Request, a.Tool, a.Arguments, a.Deadline)
		} else if d.Status == audit.Skipped {
			p.line("%s %s", p.paint(yellow, "%s was skipped:", d.ID), d.Reason)
		} else if strings.HasPrefix(d.Reason, "no worker") {
			p.line("%s %s", p.paint(yellow, "%s is waiting:", d.ID), d.Reason)
		}
	}
	if len(r.Findings) > 0 {
		p.line("")
		p.findings(r)
	}
	if r.Result != "" && r.Status != audit.Completed {
		p.line("\n%s", p.paint(dim, "An earlier turn's result:"))
	} else if r.Result != "" {
		p.line("")
	}
	if r.Result != "" {
		p.line("%s", strings.TrimRight(r.Result, "\n"))
	}
	switch {
	case r.Error != nil:
		p.line("\n%s %s (%s)", p.paint(red, "The run failed:"), r.Error.Message, r.Error.Code)
	case r.Status == audit.Interrupted:
		p.line("\nGo on with: remit resume %.8s", r.ID)
	}
}
