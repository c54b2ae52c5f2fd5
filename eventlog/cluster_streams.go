package eventlog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/internal/base/fault"
)

// The streams that only a cluster has.
const (
	tableStream = "REMIT_TABLES"
	nodeStream  = "REMIT_NODES"
	claimStream = "REMIT_CLAIMS"

	tablePrefix   = "remit.tables."  // TABLE.KEY
	changedPrefix = "remit.changed." // the same, announced by the server
	nodePrefix    = "remit.nodes."   // ROLE.RANDOM
	claimPrefix   = "remit.claims."  // RUN

	// defaultLease outlasts an election, which takes up to 9 s.
	defaultLease = 12 * time.Second
)

func (c *Cluster) streams() []jetstream.StreamConfig {
	latest := func(name, prefix string) jetstream.StreamConfig {
		return jetstream.StreamConfig{Name: name, Subjects: []string{prefix + ">"}, MaxMsgsPerSubject: 1, AllowDirect: true, DenyPurge: true, Duplicates: time.Second}
	}
	tables, nodes := latest(tableStream, tablePrefix), latest(nodeStream, nodePrefix)
	tables.RePublish = &jetstream.RePublish{Source: tablePrefix + ">", Destination: changedPrefix + ">", HeadersOnly: true}
	nodes.MaxAge = cmp.Or(c.Lease, defaultLease)
	all := append(slices.Clone(streams), tables, nodes, latest(claimStream, claimPrefix))
	for i := range all {
		// A replica in memory forgets its votes when it restarts.
		all[i].Storage, all[i].Replicas = jetstream.FileStorage, max(c.Replicas, 1)
	}
	return all
}

func (c *Cluster) prepareStreams(ctx context.Context) error {
	for _, wanted := range c.streams() {
		has, err := c.prepareStream(ctx, wanted)
		refused, _ := errors.AsType[*jetstream.APIError](err)
		switch {
		case errors.Is(err, jetstream.ErrStreamNotFound):
			return fault.New(codeUnavailable, "NATS at %s has no stream %s yet", c.Address(), wanted.Name).WithHint(`"remit serve --nats" creates the streams`)
		case errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
			return fault.New(codeUnavailable, "JetStream at %s is not running for this account", c.Address()).WithHint("start nats-server with JetStream turned on")
		case refused != nil && refused.ErrorCode == codeNoPeers:
			return fault.New(codeUnavailable, "NATS at %s has too few servers for %d replicas", c.Address(), wanted.Replicas).WithHint("start more, or lower --replicas")
		case refused != nil && !transient(err):
			return fault.New("nats_invalid", "NATS at %s refused the stream %s: %s", c.Address(), wanted.Name, refused.Description).WithHint("check --replicas, and the account's limits")
		case err != nil:
			return c.unavailable(err)
		case wanted.Name == nodeStream:
			if c.lease = cmp.Or(has.MaxAge, defaultLease); c.Lease != 0 && c.Lease != c.lease {
				c.Warn(fault.New("lease_kept", "the cluster's lease is %s, and stays so", c.lease).WithHint("to change it, stop every node and delete the stream %s", nodeStream))
			}
		}
	}
	return nil
}

func (c *Cluster) prepareStream(ctx context.Context, wanted jetstream.StreamConfig) (jetstream.StreamConfig, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	stream, err := c.log.js.Stream(ctx, wanted.Name)
	switch {
	case c.Node.Role != Server:
	case errors.Is(err, jetstream.ErrStreamNotFound):
		if stream, err = c.log.js.CreateStream(ctx, wanted); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return c.prepareStream(ctx, wanted) // another server came first
		}
	case err == nil && stream.CachedInfo().Config.Replicas < wanted.Replicas:
		raised := stream.CachedInfo().Config
		raised.Replicas = wanted.Replicas
		stream, err = c.log.js.UpdateStream(ctx, raised)
	}
	if err != nil {
		return wanted, err
	}
	return stream.CachedInfo().Config, nil
}

func (c *Cluster) streamInfo(ctx context.Context, name string) (info *jetstream.StreamInfo, err error) {
	err = c.retry(ctx, func(ctx context.Context) error {
		stream, err := c.log.js.Stream(ctx, name)
		if err == nil {
			info = stream.CachedInfo()
		}
		return err
	})
	return info, err
}
