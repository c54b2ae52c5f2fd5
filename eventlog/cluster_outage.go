package eventlog

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/remit/remit/internal/base/fault"
)

// outage is how long the cluster has not answered.
type outage struct {
	mu    sync.Mutex
	since time.Time
	told  bool
}

// noticeable is longer than a hiccup, and shorter than an election.
const noticeable = 2 * time.Second

// failed and answered are told of each heartbeat.
func (c *Cluster) failed(began time.Time, err error) {
	o := &c.outage
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.since.IsZero() {
		o.since = began
	}
	if !o.told && time.Since(o.since) > noticeable {
		o.told = true
		c.Warn(c.unavailable(err))
	}
}

func (c *Cluster) answered() {
	o := &c.outage
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.told {
		c.Warn(fault.New("log_available", "NATS answers again, after %s; work goes on", time.Since(o.since).Round(time.Second)))
		c.complaint.Store("")
	}
	o.since, o.told = time.Time{}, false
}

// clusterPatience covers two elections.
const clusterPatience = 20 * time.Second

// leastAttempt is the time of a try that begins as the patience ends.
const leastAttempt = 500 * time.Millisecond

// retry starts with a short timeout, since a request to a leader that has gone gets no
// refusal. Once an outage has outlasted the patience, each call has one try.
func (c *Cluster) retry(ctx context.Context, try func(context.Context) error) error {
	deadline := time.Now().Add(clusterPatience)
	for timeout, rest := 1500*time.Millisecond, retryPause; ; rest = min(2*rest, 200*time.Millisecond) {
		began := time.Now()
		err := c.log.attempt(ctx, min(timeout, max(deadline.Sub(began), leastAttempt)), try)
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case err == nil || !transient(err):
			return err
		case errors.Is(err, context.DeadlineExceeded):
			timeout = min(timeout*3/2, attemptTimeout)
		}
		if time.Now().After(deadline) || c.outage.longerThan(clusterPatience, began) {
			return c.unavailable(err)
		}
		if err := pause(ctx, rest); err != nil {
			return err
		}
	}
}

func (o *outage) longerThan(d time.Duration, at time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.since.IsZero() && at.Sub(o.since) > d
}
