package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/service"
)

func (c *cli) approve() *cobra.Command {
	return c.deciding("approve", "Let a call or a request that waits for approval go", "Approved", service.ApproveCall)
}

func (c *cli) deny() *cobra.Command {
	return c.deciding("deny", "Refuse a call or a request that waits for approval", "Denied", service.DenyCall)
}

func (c *cli) deciding(verb, short, done string, decide service.Verb[service.DecisionRequest, *audit.Run]) *cobra.Command {
	var in service.DecisionRequest
	cmd := &cobra.Command{
		Use:     verb + " RUN [REQUEST]",
		Short:   short,
		Long:    "REQUEST is as \"remit show\" prints it, or just a delegation. It can be left out when only one is waiting.",
		Example: "  remit " + verb + " last D-002:17 --reason \"Agreed with the client by phone\"",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			run, err := showRun(ctx, at, args[0])
			if err != nil {
				return err
			}
			d, err := runner.Asker(run, cmp.Or(args[1:]...))
			if err != nil {
				return err
			}
			asked := d.PendingApproval()
			in.Run, in.Delegation, in.Request = run.ID, d.ID, strconv.FormatUint(asked.Request, 10)
			return calling(c, decide, func([]string) service.DecisionRequest { return in }, func(*audit.Run) {
				if c.Out.Line("%s %s:%d  %s", done, d.ID, asked.Request, terminal.DescribeApproval(*asked)); !d.Status.Live() {
					c.Err.Line("The run is interrupted. Go on with: remit resume %.8s", run.ID)
				}
			})(ctx, at, args)
		}),
	}
	cmd.Flags().StringVar(&in.Reason, "reason", "", "`TEXT` for the record; the agent is told it with a denial")
	if decide.Op == service.ApproveCall.Op {
		cmd.Flags().BoolVar(&in.Always, "always", false, "approve every HTTP request with this method and path, for the rest of the run")
	}
	return cmd
}
