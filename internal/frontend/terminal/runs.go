package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/record/index"
)

// Runs prints them as a table.
func (c *Screen) Runs(runs []index.Brief) {
	rows := make([][]cell, len(runs))
	for i, r := range runs {
		about := Brief(r.Objective, 60)
		if marks := remarks(r); len(marks) > 0 {
			about = "[" + strings.Join(marks, ", ") + "] " + about
		}
		rows[i] = []cell{
			{bold, r.ID[:8]}, {statusStyle(r.Status), string(r.Status)}, {plain, moment(r.Started)},
			{plain, strconv.Itoa(r.Delegations)}, {plain, about},
		}
	}
	c.Out.table([]string{"RUN", "STATUS", "STARTED", "DELEGATIONS", "OBJECTIVE"}, rows)
}

// remarks are what a reader must know before taking a run at face value.
func remarks(r index.Brief) []string {
	var marks []string
	if r.Scripted {
		marks = append(marks, "scripted")
	}
	if r.ForkOf != "" {
		marks = append(marks, "fork of "+r.ForkOf[:min(8, len(r.ForkOf))])
	}
	if r.Partial {
		marks = append(marks, "partly imported")
	} else if r.Imported {
		marks = append(marks, "imported")
	}
	if r.Code != "" {
		marks = append(marks, r.Code)
	}
	return marks
}

func moment(t time.Time) string {
	if t.Unix() <= 0 {
		return "unknown"
	}
	return t.Local().Format("2006-01-02 15:04")
}

// Run prints one, whose files are in folder.
func (c *Screen) Run(r *audit.Run, folder string) {
	p := c.Out
	field := func(name string, value any) {
		if value != "" {
			p.Line("%s %s", p.paint(dim, "%-10s", name), value)
		}
	}
	field("run", r.ID)
	field("status", p.status(r.Status))
	if r.Stranded != nil {
		field("reason", fmt.Sprintf("%s (%s)", Brief(r.Stranded.Message, 400), r.Stranded.Code))
	} else if r.Reason == audit.AwaitsServer {
		field("reason", "its server has gone, and another is to take it over")
	}
	field("server", Brief(r.Server, 100))
	field("objective", Brief(r.Objective, 400))
	field("started", moment(r.Started))
	field("token", r.Actor)
	field("root", Brief(r.Client, 100))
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
	field("files", folder)
	if r.Rules != nil {
		rules := *r.Rules
		rules.Scope = r.Scope()
		p.Line("\n%s", p.paint(dim, "rules"))
		p.facts(format.RuleFacts(rules))
	}

	if len(r.Delegations) > 0 {
		rows := make([][]cell, len(r.Delegations))
		for i, d := range r.Delegations {
			rows[i] = []cell{
				{bold, d.ID}, {plain, Brief(d.AgentID, 30)}, {statusStyle(d.Status), string(d.Status)},
				{plain, cmp.Or(Brief(strings.Join(d.LoadedSkills, ", "), 400), "none")},
			}
		}
		p.Line("")
		p.table([]string{"ID", "AGENT", "STATUS", "SKILLS LOADED"}, rows)
	}
	for _, d := range r.Delegations {
		if d.Error != nil {
			p.Line("%s %s (%s)", p.paint(red, "%s failed:", d.ID), d.Error.Message, d.Error.Code)
		}
		for _, why := range d.Output.Skipped {
			p.Line("%s %s", p.paint(yellow, "%s, not stored:", d.ID), why)
		}
		if a := d.PendingApproval(); a != nil {
			p.asking(r.ID, d.ID, *a)
		} else if d.Status == audit.Skipped {
			p.Line("%s %s", p.paint(yellow, "%s was skipped:", d.ID), d.Reason)
		} else if strings.HasPrefix(d.Reason, "no worker") {
			p.Line("%s %s", p.paint(yellow, "%s is waiting:", d.ID), d.Reason)
		}
	}
	if len(r.Findings) > 0 {
		p.Line("")
		p.Findings(r)
	}
	if result := strings.TrimRight(r.Result, "\n"); r.Result != "" && r.Status != audit.Completed {
		p.Line("\n%s\n%s", p.paint(dim, "An earlier turn's result:"), result)
	} else if r.Result != "" {
		p.Line("\n%s", result)
	}
	switch {
	case r.Error != nil:
		p.Line("\n%s %s (%s)", p.paint(red, "The run failed:"), r.Error.Message, r.Error.Code)
	case r.Status == audit.Interrupted:
		p.Line("\nGo on with: remit resume %.8s", r.ID)
	}
}

// EventPrinter returns what prints each event of a run.
func (c *Screen) EventPrinter(run string) func(event.Event) error {
	p, names := c.Out, map[string]string{run: "run"}
	return func(e event.Event) error {
		if c.JSON {
			line, err := e.MarshalJSON()
			p.write(string(line)+"\n", nil)
			return cmp.Or(err, p.Failed)
		}
		if names[e.Session] == "" {
			var created event.AgentCreated
			_ = json.Unmarshal(e.Data, &created) // a session that does not say goes by its id
			names[e.Session] = Brief(cmp.Or(created.DelegationID, created.AgentID, e.Session[:8]), 8)
		}
		p.Line("%s %-6s %4d  %s %s", p.paint(dim, "%s", e.Time.Local().Format("15:04:05.000")), names[e.Session], e.Seq,
			p.paint(bold, "%-20s", string(e.Type)), Brief(string(e.Data), 120))
		return p.Failed
	}
}
