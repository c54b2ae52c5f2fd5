package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) replay() *cobra.Command {
	var step string
	cmd := &cobra.Command{
		Use:     "replay RUN|FILE",
		Short:   "Rebuild every model request from the log, and compare digests",
		Long:    "No model is called and no tool runs.",
		Example: "  remit replay last\n  remit replay last --at D-001:2",
		Args:    arguments,
		RunE: c.onRecord(func(ctx context.Context, at service.Service, args []string) error {
			return c.replayed(service.ReplayRun.Call(ctx, at, service.ReplayRequest{RunRef: theRun(args), At: step}))
		}, func(ctx context.Context, export *audit.Archive) error {
			return c.replayed(service.ReplayOf(ctx, export, step))
		}),
	}
	cmd.Flags().StringVar(&step, "at", "", "print what the model saw at one `STEP`: root:N, D-001:N, or N of the whole run")
	return cmd
}

func mismatch(what string) error {
	return fault.New("replay_mismatch", "%s cannot be rebuilt as it was sent", what).WithHint(`"remit verify" checks the record itself`)
}

func (c *cli) replayed(r service.Replay, err error) error {
	switch {
	case err != nil:
		return err
	case r.Replayed != nil:
		if terminal.Show(c.Screen, r.Replayed, c.Replay); !r.OK {
			return mismatch(format.Count(r.Requests-r.Matched-r.Withheld, "request"))
		}
	default:
		if terminal.Show(c.Screen, r.Step, c.Request); r.Recorded != r.Rebuilt && !r.Lacking {
			return mismatch("step " + r.Step.Step)
		}
	}
	return nil
}
