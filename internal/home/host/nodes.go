package host

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
)

// Nodes is what a cluster consists of.
type Nodes struct {
	Clustered bool `json:"clustered"`
	// Nodes are the servers and workers that have a lease, by name. A server with Slots is a worker too.
	Nodes   []eventlog.Node `json:"nodes"`
	Signers []app.Signer    `json:"signers"`
	// Warnings are about settings of NATS that could lose acknowledged writes.
	Warnings []*fault.Error `json:"warnings,omitempty"`
}

// Nodes lists the cluster's nodes. A home with its own log has none.
func (h *Host) Nodes(ctx context.Context) (Nodes, error) {
	out := Nodes{Clustered: h.Log.Cluster != nil, Nodes: []eventlog.Node{}, Signers: []app.Signer{}}
	if !out.Clustered {
		return out, nil
	}
	nodes, err := h.Log.Cluster.Nodes(ctx)
	if err != nil {
		return out, err
	}
	for _, n := range nodes {
		if n.Recipient = nil; n.Role != eventlog.Command {
			out.Nodes = append(out.Nodes, n)
		}
	}
	signers := h.Log.Table(app.SignersTable)
	fingerprints, _ := signers.Keys() // a cluster's tables are in memory
	for _, fingerprint := range fingerprints {
		var s app.Signer
		if row, _ := signers.Get(fingerprint); json.Unmarshal(row, &s) == nil {
			out.Signers = append(out.Signers, s)
		}
	}
	out.Warnings, err = h.risks.get(ctx, h.Log)
	return out, err
}

// risks spares NATS from being examined at each look.
type risks struct {
	mu    sync.Mutex
	found []*fault.Error
	at    time.Time
}

func (r *risks) get(ctx context.Context, log *eventlog.Log) (_ []*fault.Error, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.at) > time.Minute {
		if r.found, err = log.Cluster.Risks(ctx); err == nil {
			r.at = time.Now()
		}
	}
	return r.found, err
}
