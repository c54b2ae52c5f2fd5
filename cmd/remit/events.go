package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/remit/remit/eventlog/event"
)

func (c *cli) events() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "events RUN",
		Short:   "Print a run's events in log order",
		Long:    "With --json, each line is an event as it is stored, with its cursor added.",
		Example: "  remit events last --follow\n  remit events last --json | jq 'select(.type == \"tool/call\").data'",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			each := c.eventPrinter(args[0])
			if follow {
				return at.Follow(ctx, args[0], each)
			}
			return at.Events(ctx, args[0], each)
		}),
	}
	cmd.Flags().BoolVar(&follow, "follow", false, "go on with new events until the run stops")
	return cmd
}

func (c *cli) eventPrinter(run string) func(event.Event) error {
	p, names := c.out, map[string]string{run: "run"}
	return func(e event.Event) error {
		if c.json {
			line, err := e.MarshalJSON()
			p.write(string(line)+"\n", nil)
			return cmp.Or(err, p.failed)
		}
		if names[e.Session] == "" {
			var created event.AgentCreated
			_ = json.Unmarshal(e.Data, &created) // a session that does not say goes by its id
			names[e.Session] = brief(cmp.Or(created.DelegationID, created.AgentID, e.Session[:8]), 8)
		}
		p.line("%s %-6s %4d  %s %s", p.paint(dim, "%s", e.Time.Local().Format("15:04:05.000")), names[e.Session], e.Seq,
			p.paint(bold, "%-20s", string(e.Type)), brief(string(e.Data), 120))
		return p.failed
	}
}
