package app

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/phrase"
	"github.com/remit/remit/internal/signer"
)

// signersTable has the key of each server that has ever joined, by its fingerprint.
const signersTable = "signers"

// Signer is the registered key of a cluster's server.
type Signer struct {
	Fingerprint string    `json:"fingerprint"`
	Key         string    `json:"key"` // Ed25519, in hex
	Name        string    `json:"name"`
	Registered  time.Time `json:"registeredAt"`
}

// enrol registers the home's key, and notes the cluster for the home's commands.
func (a *App) enrol(log *eventlog.Log, c *Cluster) error {
	key, err := signer.Load(a.home)
	if err != nil {
		return err
	}
	self := Signer{key.Fingerprint(), key.Public(), c.Node.Name, time.Now().UTC().Truncate(time.Second)}
	log.Advertise(true, func(n *Node) { n.Signer = self.Fingerprint })
	err = log.Table(signersTable).Update(context.Background(), self.Fingerprint, func(old []byte) ([]byte, error) {
		if old == nil {
			old = event.Marshal(self)
		}
		return old, nil
	})
	if err != nil {
		return err
	}
	return a.belongTo(c)
}

func (a *App) trusts(fingerprint string) bool {
	row, _ := a.log.Table(signersTable).Get(fingerprint) // what cannot be read is not trusted
	return row != nil && a.log.Clustered()
}

// Nodes is what a cluster consists of.
type Nodes struct {
	Clustered bool `json:"clustered"`
	// Nodes are the servers and workers that have a lease, by name. A server with Slots is a worker too.
	Nodes   []Node   `json:"nodes"`
	Signers []Signer `json:"signers"`
	// Warnings are about settings of NATS that could lose acknowledged writes.
	Warnings []*fault.Error `json:"warnings,omitempty"`
}

// Nodes lists the cluster's nodes. A home with its own log has none.
func (a *App) Nodes(ctx context.Context) (Nodes, error) {
	out := Nodes{Clustered: a.log.Clustered(), Nodes: []Node{}, Signers: []Signer{}}
	if !out.Clustered {
		return out, nil
	}
	nodes, err := a.log.Nodes(ctx)
	if err != nil {
		return out, err
	}
	for _, n := range nodes {
		if n.Recipient = nil; n.Role != eventlog.Command {
			out.Nodes = append(out.Nodes, n)
		}
	}
	signers := a.log.Table(signersTable)
	fingerprints, _ := signers.Keys() // a cluster's tables are in memory
	for _, fingerprint := range fingerprints {
		var s Signer
		if row, _ := signers.Get(fingerprint); json.Unmarshal(row, &s) == nil {
			out.Signers = append(out.Signers, s)
		}
	}
	out.Warnings, err = a.risks.get(ctx, a.log)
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
		if r.found, err = log.Risks(ctx); err == nil {
			r.at = time.Now()
		}
	}
	return r.found, err
}

// diagnose fails if the nodes could not carry out a run.
func (n Nodes) diagnose(d *Diagnosis) error {
	servers, slots := 0, 0
	for _, node := range n.Nodes {
		if node.Role == eventlog.Server {
			servers++
		}
		if !node.Draining {
			slots += node.Slots
		}
		if node.Release != Release() {
			d.warn(fault.New("release_mismatch", "%s runs release %s, and this is %s", node.Name, node.Release, Release()).WithHint("finish the upgrade"))
		}
	}
	d.Found = fmt.Sprintf("%s and %s, for %s at once", phrase.Count(servers, "server"), phrase.Count(len(n.Nodes)-servers, "worker"), phrase.Count(slots, "delegation"))
	for _, risk := range n.Warnings {
		d.warn(risk)
	}
	switch {
	case servers == 0:
		return fault.New("server_required", "no server is running").WithHint(`start one with "remit serve"`)
	case slots == 0:
		return fault.New("worker_required", "no node takes delegations").WithHint(`start one with "remit worker --nats URL"`)
	}
	return nil
}
