package eventlog

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// A node has one lease, whatever number of runs and sessions it works on: a message
// that NATS lets expire. Each heartbeat replaces it by compare-and-set, so a lease
// that has lapsed never comes back, and the node must go on under a new id.

// The roles of a Node.
const (
	Server  = "server"
	Worker  = "worker"
	Command = "command" // one that shares a server's home
)

// Node is a process that has a lease in a cluster.
type Node struct {
	ID      string    `json:"id"` // ROLE.RANDOM, new with each lease
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Release string    `json:"release,omitempty"`
	Started time.Time `json:"startedAt"`
	Seen    time.Time `json:"seenAt"` // by its own clock
	// Slots is how many delegations it takes at once, and Busy how many it has.
	Slots    int  `json:"slots"`
	Busy     int  `json:"busy"`
	Draining bool `json:"draining,omitempty"`
	// Labels are its operator's. Can is what else work may need of it, such as "model:openai".
	Labels  []string `json:"labels,omitempty"`
	Can     []string `json:"can,omitempty"`
	Sandbox string   `json:"sandbox,omitempty"`
	// Signer is the fingerprint of a server's key.
	Signer string `json:"signer,omitempty"`
	// Recipient is the public key to which secrets are encrypted for it.
	Recipient []byte `json:"recipient,omitempty"`
}

// Lacks returns those of a delegation's needs that the node does not meet.
func (n Node) Lacks(needs []string) []string {
	return slices.DeleteFunc(slices.Clone(needs), func(need string) bool { return slices.Contains(n.Labels, need) || slices.Contains(n.Can, need) })
}

// ErrLeaseLost ends the work of a node that others may have taken for dead.
var ErrLeaseLost = fault.New("lease_lost", "this node could not renew its lease, so its work is another's to take")

// Tenure is the time in which a node holds one lease. A nil Tenure, which is
// that of a home with no cluster, never ends.
type Tenure struct {
	id    string
	ctx   context.Context
	end   context.CancelCauseFunc
	until atomic.Pointer[time.Time]
}

// ID is the node's for as long as the tenure lasts.
func (t *Tenure) ID() string { return t.id }

// Err looks at the clock, so that a process that wakes from a pause knows at once.
func (t *Tenure) Err() error {
	if t == nil {
		return nil
	}
	if time.Now().After(*t.until.Load()) {
		t.Resign()
	}
	return context.Cause(t.ctx)
}

// Resign ends the tenure, so that others take over whatever the node could not hand back.
func (t *Tenure) Resign() { t.end(ErrLeaseLost) }

// Keep returns a context that ends with the tenure too.
func (t *Tenure) Keep(ctx context.Context) (context.Context, context.CancelFunc) {
	if t == nil {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.ctx, func() { cancel(ErrLeaseLost) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// member is this process's place in the cluster.
type member struct {
	mu      sync.Mutex
	node    Node
	tenure  *Tenure
	renewed chan struct{} // closed at the next tenure
	changed chan struct{}
}

func (m *member) begin(node Node) {
	node.Started = time.Now().UTC().Truncate(time.Second)
	m.node, m.renewed, m.changed = node, make(chan struct{}), make(chan struct{}, 1)
}

// Tenure returns the present one. If the node has none, it waits for one as long as it would for a write.
func (c *Cluster) Tenure(ctx context.Context) (*Tenure, error) {
	for began := time.Now(); ; {
		c.member.mu.Lock()
		t, renewed := c.member.tenure, c.member.renewed
		c.member.mu.Unlock()
		if t != nil && t.Err() == nil {
			return t, nil
		}
		select {
		case <-renewed:
			continue
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(time.Second):
		}
		if time.Since(began) > clusterPatience || c.outage.longerThan(clusterPatience, time.Now()) {
			return nil, c.unavailable(errors.New("this node has no lease"))
		}
	}
}

// Advertise changes what the node tells the others of itself, from its next heartbeat on or, with now, at once.
func (c *Cluster) Advertise(now bool, change func(*Node)) {
	m := &c.member
	m.mu.Lock()
	defer m.mu.Unlock()
	if change(&m.node); now && len(m.changed) == 0 {
		m.changed <- struct{}{}
	}
}

// beat keeps the node in one tenure after another.
func (c *Cluster) beat(ctx context.Context) {
	for ctx.Err() == nil {
		t := &Tenure{id: c.Node.Role + "." + strings.ToLower(rand.Text()[:16])}
		t.ctx, t.end = context.WithCancelCause(ctx)
		seq := c.keep(t)
		if t.Resign(); seq == 0 {
			continue
		}
		if ctx.Err() == nil {
			c.Warn(ErrLeaseLost)
		}
		// An empty message says that it has left. Without one, the lease runs out.
		_, err := c.renew(context.WithoutCancel(ctx), t.id, nil, seq)
		if last, conflict := lastSequence(err); conflict && last > seq { // a heartbeat was on its way
			_, _ = c.renew(context.WithoutCancel(ctx), t.id, nil, last)
		}
	}
}

// keep renews t until it ends, and returns the place of its last heartbeat.
func (c *Cluster) keep(t *Tenure) (seq uint64) {
	interval := c.lease / 12
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer t.Resign()
	var expiry *time.Timer
	for t.ctx.Err() == nil {
		c.member.mu.Lock()
		node := c.member.node
		c.member.mu.Unlock()
		sent, rest := time.Now(), interval
		node.ID, node.Seen = t.id, sent.UTC().Truncate(time.Millisecond)
		stored, err := c.renew(context.WithoutCancel(t.ctx), t.id, event.Marshal(node), seq)
		switch last, conflict := lastSequence(err); {
		case conflict && last <= seq:
			return seq
		case conflict: // a heartbeat whose acknowledgement was lost
			seq, rest = last, 0
		case err != nil && t.ctx.Err() == nil:
			c.failed(sent, err)
			rest = interval / 5
		case err == nil && t.ctx.Err() != nil:
			return stored
		case err == nil:
			c.answered()
			// It stops a little before any other node can think that it has.
			until := sent.Add(c.lease - interval)
			if t.until.Store(&until); expiry == nil {
				expiry = time.AfterFunc(time.Until(until), t.Resign)
				defer expiry.Stop()
				helpers.Go(func() { c.takeUp(t) })
			}
			seq = stored
			expiry.Reset(time.Until(until))
		}
		select {
		case <-time.After(rest):
		case <-c.member.changed:
		case <-t.ctx.Done():
		}
	}
	return seq
}

func (c *Cluster) renew(ctx context.Context, id string, node []byte, after uint64) (seq uint64, err error) {
	err = c.log.attempt(ctx, time.Second, func(ctx context.Context) error {
		ack, err := c.log.js.PublishMsg(ctx, &nats.Msg{Subject: nodePrefix + id, Data: node}, jetstream.WithExpectLastSequencePerSubject(after), jetstream.WithRetryAttempts(0))
		if err == nil {
			seq = ack.Sequence
		}
		return err
	})
	return seq, err
}

// takeUp reads the tables first: an erasure that began before the lease has not asked this node for its holds.
func (c *Cluster) takeUp(t *Tenure) {
	for c.refresh(t.ctx) != nil {
		if pause(t.ctx, time.Second) != nil {
			return
		}
	}
	c.member.mu.Lock()
	c.member.tenure = t
	close(c.member.renewed)
	c.member.renewed = make(chan struct{})
	c.member.mu.Unlock()
	_ = c.log.Answer(t.ctx, holdsService(t.id), func([]byte) []byte { return c.reportHolds(t.ctx) }) // it ends with the tenure
}
