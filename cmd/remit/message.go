package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) message() *cobra.Command {
	var in service.MessageRequest
	cmd := &cobra.Command{
		Use:   "message RUN DELEGATION TEXT",
		Short: "Send a delegation a message",
		Long: "A delegation at work reads it before its next step. One that has ended gets a new turn.\n" +
			"If no process is working on the run, this resumes it.",
		Example: "  remit message last D-002 \"Leave the admin pages out\"",
		Args:    arguments,
		RunE: c.working(resolved(func(ctx context.Context, at service.Service, args []string) error {
			in.DelegationRef, in.Text = theDelegation(args), args[2]
			w, err := service.Message.Call(ctx, at, in)
			if err != nil {
				return err
			} else if w.Opened > 0 {
				_, err = c.finish(ctx, at, w, args[1])
				return err
			}
			d, err := w.Delegation(args[1])
			if err == nil {
				terminal.Show(c.Screen, w.Run, func(*audit.Run) {
					c.Out.Line("%s has the message. Wait for its answer with: remit await %.8s %[1]s", d.ID, w.ID)
				})
			}
			return err
		})),
	}
	c.resumeFlags(cmd)
	secretFlag(cmd, &in.Secrets)
	return cmd
}
