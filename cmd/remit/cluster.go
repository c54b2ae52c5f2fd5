package main

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/home/host"
)

// nodeVerbs are those that run a node of a cluster, or show them.
func (c *cli) nodeVerbs() []*cobra.Command {
	return []*cobra.Command{c.serve(), c.worker(), c.workers()}
}

// joining is how a server or a worker joins a cluster.
type joining struct {
	eventlog.ClusterOptions
	duty  host.Duty
	cache string
}

// clusterOnly are the flags that mean nothing without --nats.
var clusterOnly = []string{"nats-creds", "nats-ca", "nats-cert", "nats-key", "nats-monitor", "replicas", "lease", "name", "label", "cache", "drain"}

func (j *joining) flags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&j.URL, "nats", "", "join the NATS cluster at `URL`, with commas between its servers (default $REMIT_NATS)")
	flags.StringVar(&j.Credentials, "nats-creds", "", "a `FILE` with the NATS user's credentials or seed")
	flags.StringVar(&j.CA, "nats-ca", "", "trust the certificates in `FILE` for TLS to NATS")
	flags.StringVar(&j.Cert, "nats-cert", "", "show NATS the client certificate in `FILE`")
	flags.StringVar(&j.Key, "nats-key", "", "that certificate's key, in `FILE`")
	flags.StringVar(&j.Node.Name, "name", "", "the `NAME` by which this node is shown (default the machine's)")
	flags.StringSliceVar(&j.Node.Labels, "label", nil, "a `LABEL` that an agent or a step can require of its worker; may be repeated")
	flags.StringVar(&j.cache, "cache", "5GiB", "keep at most `SIZE` of workspaces and skills between turns")
	flags.DurationVar(&j.duty.Grace, "drain", 30*time.Second, "when told to stop, let turns go on for `TIME`, and then hand each over at its next step")
	cmd.MarkFlagsRequiredTogether("nats-cert", "nats-key")
}

// settle completes the settings once the flags are read.
func (j *joining) settle(ctx context.Context) (err error) {
	j.URL, j.Wait = strings.TrimSpace(cmp.Or(j.URL, os.Getenv("REMIT_NATS"))), ctx
	if j.duty.CacheBytes, err = config.ParseSize(j.cache); err != nil {
		return fault.New("usage", "--cache %w", err).WithHint("write it like 5GiB")
	}
	switch {
	case j.Replicas > 5:
		return fault.New("usage", "--replicas must be from 1 to 5, not %d", j.Replicas)
	case j.Lease != 0 && j.Lease < time.Second:
		return fault.New("usage", "--lease must be at least 1s, not %s", j.Lease)
	case j.duty.Grace < 0:
		return fault.New("usage", "--drain cannot be negative")
	case len(j.Node.Name) > 100 || strings.ContainsFunc(j.Node.Name, unicode.IsControl):
		return fault.New("usage", "--name takes up to 100 bytes, on one line")
	}
	return nil
}
