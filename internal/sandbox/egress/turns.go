package egress

import (
	"context"
	"net/http"
	"time"

	"github.com/remit/remit/internal/base/pace"
)

// failuresInARow are taken for a target in trouble. A tester provokes single ones.
const failuresInARow = 5

// AwaitTurn returns when a request may be sent to a target.
func (g *Guard) AwaitTurn(ctx context.Context, to Target) error { return g.awaitTurn(ctx, to.String()) }

// awaitTurn serves a target's callers in order. Only the first of them asks.
func (g *Guard) awaitTurn(ctx context.Context, target string) error {
	found, _ := g.queues.LoadOrStore(target, make(chan struct{}, 1))
	queue := found.(chan struct{})
	select {
	case queue <- struct{}{}:
		defer func() { <-queue }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		wait, err := g.opts.Pace(ctx, pace.Ask{Rate: g.Scope().Rate, Target: target})
		if err != nil || wait == 0 {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Answered notes the status of a target's response, or 0 for none, and reports whether all workers now slow down for it.
func (g *Guard) Answered(ctx context.Context, to Target, status int, retryAfter time.Duration) (slowed bool) {
	g.mu.Lock()
	if status == 0 || status >= http.StatusInternalServerError {
		g.failures[to]++
		slowed = g.failures[to]%failuresInARow == 0 || retryAfter > 0
	} else {
		delete(g.failures, to)
		slowed = status == http.StatusTooManyRequests
	}
	g.mu.Unlock()
	if slowed { // if the pacer cannot be reached, no request gets a turn
		_, _ = g.opts.Pace(ctx, pace.Ask{Target: to.String(), Trouble: true, Pause: retryAfter})
	}
	return slowed
}
