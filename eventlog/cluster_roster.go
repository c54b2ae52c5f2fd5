package eventlog

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// rosterInterval is how old a list of nodes may be, and so how late a lapse may be heard of.
const rosterInterval = 250 * time.Millisecond

// roster is what this process knows of the other nodes.
type roster struct {
	listing sync.Mutex
	nodes   []Node
	listed  time.Time

	mu      sync.Mutex
	watched map[string]chan struct{}
}

// Nodes lists those that have a lease, by name. The list is shared, and may be a moment old.
func (c *Cluster) Nodes(ctx context.Context) ([]Node, error) {
	r := &c.roster
	r.listing.Lock()
	defer r.listing.Unlock()
	if time.Since(r.listed) >= rosterInterval {
		began := time.Now()
		nodes, err := c.listNodes(ctx)
		if err != nil {
			return nil, err
		}
		r.nodes, r.listed = nodes, began
	}
	return r.nodes, nil
}

func (c *Cluster) listNodes(ctx context.Context) ([]Node, error) {
	byID := map[string]*Node{}
	err := c.scan(ctx, nodeStream, "", 0, func(m *message) error {
		byID[m.subject] = nodeOf(m)
		return nil
	})
	var nodes []Node
	for _, n := range byID {
		if n != nil {
			nodes = append(nodes, *n)
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID)) })
	return nodes, err
}

// nodeOf takes the id and the role from the subject, which is what NATS's permissions guard.
func nodeOf(m *message) *Node {
	var n Node
	if m == nil || json.Unmarshal(m.data, &n) != nil {
		return nil
	}
	n.ID = strings.TrimPrefix(m.subject, nodePrefix)
	n.Role, _, _ = strings.Cut(n.ID, ".")
	return &n
}

// Find returns the node with that id, or nil if its lease has lapsed, which is for good.
func (c *Cluster) Find(ctx context.Context, id string) (*Node, error) {
	if role, random, _ := strings.Cut(id, "."); role == "" || random == "" || strings.ContainsAny(role+random, ".*> ") {
		return nil, nil
	}
	m, err := c.askLeader(ctx, nodeStream, query{LastFor: nodePrefix + id})
	return nodeOf(m), err
}

// Lapsed is closed once the node with that id has no lease.
func (c *Cluster) Lapsed(id string) <-chan struct{} {
	r := &c.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watched == nil {
		r.watched = map[string]chan struct{}{}
	}
	if r.watched[id] == nil {
		r.watched[id] = make(chan struct{})
	}
	return r.watched[id]
}

func (c *Cluster) watchRoster(ctx context.Context) {
	r := &c.roster
	for pause(ctx, rosterInterval) == nil {
		r.mu.Lock()
		watched := slices.Collect(maps.Keys(r.watched))
		r.mu.Unlock()
		for _, id := range watched {
			if gone, err := c.gone(ctx, id); err != nil {
				break // the heartbeat tells of an outage
			} else if gone {
				r.mu.Lock()
				close(r.watched[id])
				delete(r.watched, id)
				r.mu.Unlock()
			}
		}
	}
}

// gone asks the leader only about a node that the list lacks.
func (c *Cluster) gone(ctx context.Context, id string) (bool, error) {
	nodes, err := c.Nodes(ctx)
	if err != nil || slices.ContainsFunc(nodes, func(n Node) bool { return n.ID == id }) {
		return false, err
	}
	n, err := c.Find(ctx, id)
	return n == nil, err
}
