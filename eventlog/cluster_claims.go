package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/remit/remit/eventlog/event"
)

// In a cluster a run's lease is a claim that names a node, and holds for as long as that node's own lease.

// claim is what the stream keeps under a run's id.
type claim struct {
	Node string `json:"node,omitempty"` // "" once it has been passed on
	// Driven is set if the node was carrying the run out, so that another should go on with it.
	Driven bool `json:"driven,omitempty"`
	seq    uint64
}

func claimOf(m *message) (held claim) {
	if m != nil {
		_ = json.Unmarshal(m.data, &held) // one that cannot be read is nobody's
		held.seq = m.seq
	}
	return held
}

func (c *Cluster) claimOn(ctx context.Context, name string) (held claim, live bool, err error) {
	m, err := c.askLeader(ctx, claimStream, query{LastFor: claimPrefix + name})
	if held = claimOf(m); err != nil {
		return held, false, err
	}
	n, err := c.Find(ctx, held.Node)
	return held, n != nil, err
}

func (c *Cluster) putClaim(ctx context.Context, name string, held claim, after uint64) (uint64, error) {
	return c.log.put(context.WithoutCancel(ctx), claimStream, &nats.Msg{Subject: claimPrefix + name, Data: event.Marshal(held)}, after)
}

func (c *Cluster) claim(ctx context.Context, name string, driven bool) (*Claim, error) {
	t, err := c.Tenure(ctx)
	if err != nil {
		return nil, err
	}
	// Work under a lost lease may still be winding up in this process.
	if _, taken := c.claims.LoadOrStore(name, true); taken {
		return nil, Busy(name)
	}
	before, live, err := c.claimOn(ctx, name)
	var seq uint64
	if err == nil && live {
		err = ErrConflict
	} else if err == nil {
		if seq, err = c.putClaim(ctx, name, claim{Node: t.id, Driven: driven || before.Driven}, before.seq); err != nil && !errors.Is(err, ErrConflict) {
			t.Resign() // the claim may have been stored
		}
	}
	if err != nil {
		if c.claims.Delete(name); errors.Is(err, ErrConflict) {
			err = Busy(name)
		}
		return nil, err
	}
	return &Claim{Tenure: t, Inherited: before.Driven, end: func(pass bool) {
		defer c.claims.Delete(name)
		var err error
		if !pass {
			err = c.log.delete(context.WithoutCancel(ctx), claimStream, seq, false)
		} else if t.Err() == nil {
			_, err = c.putClaim(ctx, name, claim{Driven: true}, seq)
		}
		if err != nil && !errors.Is(err, ErrConflict) {
			t.Resign()
		}
	}}, nil
}

// Orphans lists the runs that a node was carrying out when it left, or lost its lease.
func (c *Cluster) Orphans(ctx context.Context) (runs []string, err error) {
	claims := map[string]claim{}
	err = c.scan(ctx, claimStream, "", 0, func(m *message) error {
		claims[strings.TrimPrefix(m.subject, claimPrefix)] = claimOf(m)
		return nil
	})
	gone := map[string]bool{}
	for _, run := range slices.Sorted(maps.Keys(claims)) {
		held := claims[run]
		if _, asked := gone[held.Node]; !asked && err == nil && held.Driven {
			gone[held.Node], err = c.gone(ctx, held.Node)
		}
		if err != nil {
			return nil, err
		} else if held.Driven && gone[held.Node] {
			runs = append(runs, run)
		}
	}
	return runs, err
}

func (c *Cluster) leased(ctx context.Context, name string) (live, driven bool, err error) {
	held, live, err := c.claimOn(ctx, name)
	return live, held.Driven, err
}
