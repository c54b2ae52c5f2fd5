package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/secret"
)

const (
	// orphanInterval is how often a server looks for runs whose own has gone.
	orphanInterval = 500 * time.Millisecond
	// maxBackoff is the longest that it leaves alone a run that it could not take over, or not finish.
	maxBackoff = 30 * time.Second
	// handOffTime is how long a server that stops waits for another to fetch its runs' secrets.
	handOffTime = 20 * time.Second
)

// duties are what a host does as a server of a cluster.
type duties struct {
	drain   context.CancelFunc
	drained sync.WaitGroup // its own workers, and its search for orphans
	keeping sync.WaitGroup

	mu      sync.Mutex
	secrets map[string]*keptSecrets
}

// Join begins the work of a cluster's server: taking delegations, and the runs of servers that have gone.
func (h *Host) Join(duty Duty) error {
	d := &h.duties
	if h.Log.Cluster == nil {
		return nil
	}
	ctx, drain := context.WithCancel(context.Background())
	d.drain = drain
	if h.Workers != NoWorkers {
		node, err := workerNode(ctx, h.Runner, duty)
		switch {
		case fault.Code(err) == "sandbox_unavailable":
			h.Warn(fmt.Errorf("this server takes no delegations itself: %w", err))
		case err != nil:
			return err
		default:
			d.drained.Go(func() {
				if err := join(ctx, h.App, node); err != nil {
					h.Warn(err)
				}
			})
		}
	}
	d.drained.Go(func() { h.adoptOrphans(ctx) })
	nodes, _ := h.Nodes(ctx) // an outage has been told
	for _, risk := range nodes.Warnings {
		h.Warn(risk)
	}
	return nil
}

// adoptOrphans goes on with each run whose server has gone. Every server tries, and the claim decides.
func (h *Host) adoptOrphans(ctx context.Context) {
	type attempts struct {
		next, seen time.Time
		backoff    time.Duration
		busy       atomic.Bool
	}
	tried := map[string]*attempts{}
	var adopting errgroup.Group
	adopting.SetLimit(16)
	defer func() { _ = adopting.Wait() }() // none of them fails
	for tick := time.Tick(orphanInterval); ctx.Err() == nil; {
		runs, _ := h.Log.Cluster.Orphans(ctx) // the heartbeat tells of an outage
		for _, run := range runs {
			if tried[run] == nil {
				tried[run] = &attempts{}
			}
			t := tried[run]
			if t.seen = time.Now(); t.seen.Before(t.next) || !t.busy.CompareAndSwap(false, true) {
				continue
			}
			t.backoff = min(2*t.backoff+orphanInterval/2, maxBackoff)
			t.next = t.seen.Add(t.backoff)
			adopting.Go(func() error {
				defer t.busy.Store(false)
				if err := h.adopt(ctx, run); err != nil && ctx.Err() == nil && !errors.Is(err, eventlog.ErrBusy) {
					h.Warn(fmt.Errorf("run %.8s cannot be taken over: %w", run, err))
				}
				return nil
			})
		}
		maps.DeleteFunc(tried, func(_ string, t *attempts) bool { return time.Since(t.seen) > 5*time.Second })
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

func (h *Host) adopt(ctx context.Context, id string) error {
	run, err := h.Look(ctx, id)
	if errors.Is(err, eventlog.ErrCorrupt) || errors.Is(err, eventlog.ErrRemoved) || fault.Code(err) == "run_not_found" {
		// No server can go on with it, unless it has been started since.
		if claim, failed := h.Log.Leases.Claim(ctx, id); failed == nil {
			claim.End(fault.Code(err) == "run_not_found" && h.Owners().Exists(ctx, id))
		}
	}
	if err != nil {
		return err
	}
	r := runner.Resumption{Run: id, TakeOver: true}
	if r.Secrets, err = h.secretsOf(ctx, run); err != nil {
		return err
	}
	// A plan takes no claim, so a run that has to wait is not shown as running at each try.
	if plan, err := h.Steps(ctx, r); err != nil {
		return h.strand(ctx, id, err)
	} else if missing := r.Secrets.Missing(plan.Secrets); len(missing) > 0 {
		return h.strand(ctx, id, secret.Required(fmt.Sprintf("the server that held them has gone, so run %.8s", id), missing))
	}
	job, _, err := h.Runner.Resume(ctx, r)
	if err != nil {
		return h.strand(ctx, id, err)
	}
	return h.carry(job)
}

// passing are the reasons for not taking a run over that say nothing of the run.
var passing = []string{eventlog.ErrBusy.Code, eventlog.ErrLeaseLost.Code, eventlog.ErrUnanswered.Code, "log_unavailable", "interrupted"}

// strand puts the reason on record. A run that has been told to stop is finished instead.
func (h *Host) strand(ctx context.Context, run string, why error) error {
	if slices.Contains(passing, fault.Code(why)) {
		return why
	}
	o, err := h.Steering(ctx, run)
	if err != nil {
		return err
	}
	stopping, err := o.Stranded(ctx, run, why)
	if stopping && err == nil {
		return o.WindDown(ctx, run, true)
	}
	return cmp.Or(err, why)
}
