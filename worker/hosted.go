package worker

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/base/pace"
	"github.com/remit/remit/internal/run/budget"
	"github.com/remit/remit/internal/secret"
)

// linger keeps what is known of a run for its next delegation.
const linger = 10 * time.Second

// hosted is a run of which this node has sessions.
type hosted struct {
	*run
	ctx     context.Context // ends if the run's rules can no longer be followed
	stop    context.CancelCauseFunc
	turns   int
	idle    time.Time
	secrets atomic.Value   // a secret.Set, for the guard
	present sync.WaitGroup // its turns and its follower
}

func (n *node) enter(ctx context.Context, id string) *hosted {
	n.mu.Lock()
	defer n.mu.Unlock()
	h := n.hosted[id]
	if h == nil || h.ctx.Err() != nil {
		h = &hosted{}
		h.ctx, h.stop = context.WithCancelCause(ctx)
		h.secrets.Store(secret.Set{})
		network := n.Network
		network.Mask = func(text string) string { return h.secrets.Load().(secret.Set).Mask(text) }
		network.Pace = func(ctx context.Context, a pace.Ask) (time.Duration, error) {
			wait, err := budget.AskTurn(ctx, n.Log, id, a)
			if err == nil && wait == 0 { // a narrowing that has been acknowledged holds, however late its announcement is
				err = h.catchUp(ctx)
			}
			return wait, err
		}
		n.serial++
		h.run, n.hosted[id] = newRun(n.Log, id, n.pool.home.Scratch(id+"-"+strconv.Itoa(n.serial)), network), h
		h.present.Add(1)
		n.tasks.Go(func() {
			h.stop(h.follow(h.ctx, id))
			n.mu.Lock()
			if n.hosted[id] == h {
				delete(n.hosted, id)
			}
			n.mu.Unlock()
			h.present.Done()
			h.present.Wait()
			_ = h.deliveries.close() // the next start sweeps again
		})
	}
	h.turns++
	h.present.Add(1)
	return h
}

func (n *node) leave(h *hosted) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if h.turns--; h.turns == 0 {
		h.idle = time.Now()
		h.secrets.Store(secret.Set{})
	}
	h.present.Done()
}

// tidy lets go of idle runs, and empties the cache when a run has been removed.
func (n *node) tidy(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		n.mu.Lock()
		for _, h := range n.hosted {
			if h.turns == 0 && time.Since(h.idle) > linger {
				h.stop(nil)
			}
		}
		n.mu.Unlock()
		if removed, err := n.Log.Removals.Tombstones(); err == nil {
			n.cache.erasures(len(removed))
		}
	}
}
