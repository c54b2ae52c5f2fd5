package eventlog

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// In a cluster the gate is a row that names the erasing node. That node writes the row,
// and then asks every other for its holds. Each reads the row before it answers, so
// either the erasure hears of a digest, or the writer waits and stores the object anew.

const gateTable, gateKey = "erasure", "gate"

// heldDigests are the holds of this process.
type heldDigests struct {
	mu     sync.Mutex
	counts map[string]int
	lapsed string // a node that closed the gate, and is known to have gone
}

func holdsService(node string) string { return "holds." + node }

func (c *Cluster) hold(ctx context.Context, _ *Hold, digest string) error {
	h := &c.holds
	for {
		if _, err := c.Tenure(ctx); err != nil {
			return err
		}
		h.mu.Lock()
		gate := c.tables.row(gateTable, gateKey)
		eraser := string(gate.value)
		if eraser == "" || eraser == h.lapsed {
			defer h.mu.Unlock()
			if c.log.stored.advance(gate.seq); h.counts == nil {
				h.counts = map[string]int{}
			}
			h.counts[digest]++
			return nil
		}
		h.mu.Unlock()
		gone, err := c.gone(ctx, eraser)
		if err == nil && !gone {
			err = pause(ctx, 20*time.Millisecond)
		} else if err == nil {
			h.mu.Lock()
			h.lapsed = eraser
			h.mu.Unlock()
		}
		if err != nil {
			return err
		}
	}
}

func (c *Cluster) release(hold *Hold) {
	h := &c.holds
	h.mu.Lock()
	defer h.mu.Unlock()
	for digest := range hold.held {
		if h.counts[digest]--; h.counts[digest] <= 0 {
			delete(h.counts, digest)
		}
	}
}

// heldPrefix is how much of each digest a node reports, so that one message has room for 60,000.
// A prefix that matches by chance only keeps an object that could have gone.
const heldPrefix = 12

// reportHolds answers null if it cannot vouch for the list.
func (c *Cluster) reportHolds(ctx context.Context) []byte {
	if c.refresh(ctx) != nil {
		return []byte("null")
	}
	c.holds.mu.Lock()
	defer c.holds.mu.Unlock()
	held := []string{}
	for digest := range c.holds.counts {
		held = append(held, digest[:min(len(digest), heldPrefix)])
	}
	return event.Marshal(held)
}

func (c *Cluster) closeGate(ctx context.Context, t *Tenure) (shut closedGate, err error) {
	set := func(ctx context.Context, value []byte) error {
		return c.log.Table(gateTable).Update(ctx, gateKey, func(old []byte) ([]byte, error) {
			if value == nil && string(old) != t.id {
				return old, nil
			}
			return value, nil
		})
	}
	shut.open = func() {
		if set(context.WithoutCancel(ctx), nil) != nil {
			t.Resign() // which opens it too
		}
	}
	var nodes []Node
	if err = set(ctx, []byte(t.id)); err == nil {
		nodes, err = c.listNodes(ctx)
	}
	prefixes := map[string]bool{}
	for i := 0; i < len(nodes) && err == nil; i++ {
		var some []string
		some, err = c.holdsOf(ctx, nodes[i])
		for _, prefix := range some {
			prefixes[prefix] = true
		}
	}
	if err == nil {
		err = c.refresh(ctx)
	}
	if err != nil {
		shut.open()
		return shut, err
	}
	for _, digest := range c.tables.objects() {
		prefixes[digest[:min(len(digest), heldPrefix)]] = true
	}
	shut.held = func(digest string) bool { return prefixes[digest[:min(len(digest), heldPrefix)]] }
	shut.erase = func(chunk uint64) error {
		if err := t.Err(); err != nil {
			return err
		}
		return c.log.delete(ctx, objectStream, chunk, true)
	}
	return shut, nil
}

func (c *Cluster) holdsOf(ctx context.Context, n Node) (held []string, err error) {
	for began := time.Now(); time.Since(began) < 2*c.lease; {
		if answer, err := c.AskOnce(ctx, holdsService(n.ID), nil); err == nil && json.Unmarshal(answer, &held) == nil && held != nil {
			return held, nil
		}
		if gone, err := c.gone(ctx, n.ID); gone || err != nil {
			return nil, err
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
	}
	return nil, fault.New(codeUnavailable, "the %s %q does not say which objects it is using", n.Role, n.Name).WithHint("check that NATS lets it answer on %s", askPrefix+"holds.>")
}
