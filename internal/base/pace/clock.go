package pace

import (
	"context"
	"sync"
	"time"
)

// Clock times work that may have to wait for a person. A nil Clock never stops.
type Clock struct {
	mu      sync.Mutex
	waiting int
	since   time.Time
	stopped time.Duration
}

// Stop holds the clock until each caller has resumed it.
func (c *Clock) Stop() (resume func()) {
	c.change(1)
	return func() { c.change(-1) }
}

// change returns how long the clock has stood in all.
func (c *Clock) change(by int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.waiting > 0 {
		c.stopped += now.Sub(c.since)
	}
	c.waiting, c.since = c.waiting+by, now
	return c.stopped
}

// WithTimeout is context.WithTimeout by this clock. The cause of its end is context.DeadlineExceeded.
func (c *Clock) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if c == nil {
		return context.WithTimeout(ctx, limit)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	began, before := time.Now(), c.change(0)
	go func() {
		for left := limit; left > 0; left = limit - (time.Since(began) - (c.change(0) - before)) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(left, 20*time.Millisecond)):
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}
