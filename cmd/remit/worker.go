package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/host"
)

func (c *cli) worker() *cobra.Command {
	var j joining
	var level slog.Level
	cmd := &cobra.Command{
		Use:   "worker --nats URL",
		Short: "Take delegations from a cluster",
		Long: "A worker fetches all that a delegation needs from NATS, and calls the model with its own keys.\n" +
			"At SIGTERM it takes no more work and drains. A second signal ends it at once.",
		Example: "  remit worker --nats nats://nats1:4222,nats://nats2:4222 --nats-creds worker.creds --label dmz --workers 16",
		Args:    arguments,
		RunE: action(func(ctx context.Context, _ []string) error {
			if err := j.settle(ctx); err != nil {
				return err
			} else if j.URL == "" {
				return fault.New("usage", "a worker needs a cluster").WithHint("pass --nats URL, or set REMIT_NATS")
			}
			log := c.logger(level)
			defer aside(ctx, func() { log.Info("draining") })()
			c.home.Options.Cluster = &j.ClusterOptions
			err := host.Work(ctx, c.home.Options, c.home.Settings, j.duty, func(n eventlog.Node) {
				log.Info("working", "nats", j.Address(), "name", n.Name, "slots", n.Slots, "labels", n.Labels, "sandbox", n.Sandbox, "can", n.Can)
				c.WarnOfSandbox(n.Sandbox)
			})
			if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) { // while it was waiting for NATS
				return nil
			}
			return err
		}),
	}
	j.flags(cmd)
	logLevelFlag(cmd, &level)
	c.workFlags(cmd)
	return cmd
}
