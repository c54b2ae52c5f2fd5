package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
)

func (c *cli) approve() *cobra.Command {
	return c.deciding("approve", "Let a call that waits for approval run", true)
}

func (c *cli) deny() *cobra.Command {
	return c.deciding("deny", "Refuse a call that waits for approval", false)
}

func (c *cli) deciding(verb, short string, approved bool) *cobra.Command {
	decision := app.Decision{Approved: approved}
	cmd := &cobra.Command{
		Use:     verb + " RUN [REQUEST]",
		Short:   short,
		Long:    "REQUEST is as \"remit show\" prints it, or just a delegation. It can be left out when only one is waiting.",
		Example: "  remit " + verb + " last D-002:17 --reason \"Agreed with the client by phone\"",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at place, args []string) error {
			if len(args) > 1 {
				decision.Request = args[1]
			}
			d, err := at.Decide(ctx, args[0], decision)
			if err != nil {
				return err
			}
			run, err := at.Run(ctx, args[0])
			switch asked := d.PendingApproval(); {
			case err != nil:
			case c.json:
				c.report(run)
			default:
				c.out.line("%s %s:%d  %s", map[bool]string{true: "Approved", false: "Denied"}[approved], d.ID, asked.Request, describeCall(asked.Tool, asked.Arguments))
				if !d.Status.Live() {
					c.err.line("The run is interrupted. Go on with: remit resume %.8s", run.ID)
				}
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "`TEXT` for the record; the agent is told it with a denial")
	return cmd
}
