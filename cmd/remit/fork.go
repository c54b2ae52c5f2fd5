package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) fork() *cobra.Command {
	var in service.ForkRequest
	cmd := &cobra.Command{
		Use:   "fork RUN DELEGATION",
		Short: "Start a new run from a delegation, with another model or today's skills",
		Long: "What came before is taken from the log, and is never run again. Approvals do not carry over,\n" +
			"and the fork has no network unless you confirm the run's scope or give new rules.",
		Example: "  remit fork last D-002 --library today\n  remit fork 3f2a D-002 --at 4 --model openai/MODEL",
		Args:    arguments,
		RunE: c.working(resolved(func(ctx context.Context, at service.Service, args []string) error {
			in.Run, in.Delegation = args[0], args[1]
			w, err := service.ForkRun.Call(ctx, at, in)
			if err == nil {
				_, err = c.finish(ctx, at, w, "")
				c.Err.Line("See what differs with: remit compare %.8s %.8s", args[0], w.ID)
			}
			return err
		})),
	}
	cmd.Flags().Var(whole(&in.At, 1, 1), "at", "start before request `N`, with the conversation and /output as they were")
	cmd.Flags().StringVar(&in.Library, "library", "frozen", "`WHICH` skills and prompt: frozen, or today")
	cmd.Flags().StringVar(&in.Message, "message", "", "`TEXT` that the agent reads first")
	cmd.Flags().BoolVar(&in.Network, "network", false, "confirm that the run's scope, as last narrowed, still holds")
	c.sequelFlags(cmd, &in.Sequel)
	return cmd
}

func (c *cli) compare() *cobra.Command {
	return &cobra.Command{
		Use:     "compare RUN RUN",
		Short:   "Put two runs side by side: their snapshots, where they part, and what each found and cost",
		Example: "  remit compare 3f2a last",
		Args:    arguments,
		RunE: c.onRun(calling(c, service.CompareRuns, func(args []string) service.CompareRequest {
			return service.CompareRequest{RunRef: theRun(args), With: args[1]}
		}, c.Comparison)),
	}
}
