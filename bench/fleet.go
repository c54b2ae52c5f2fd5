package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	replyTime = 10 * time.Second
	fleetRuns = 10 // one call delegates no more than 1,000 tasks
)

func (b *bench) fleet(ctx context.Context) error {
	all, err := b.repeat(ctx, min(b.rounds, 2), trial{Kind: "fleet", Effects: true, Size: b.agents / fleetRuns * fleetRuns})
	if err != nil {
		return err
	}
	atLeast("sessions at work at once", all["together"], float64(b.agents))
	atMost("peak MiB", all["peak MiB"], 2048)
	show("from a reply to the next request, median ms", all["p50"])
	atMost("from a reply to the next request, p99 ms", all["p99"], 50)
	show("the whole run, with 110 s of replies, ms", all["ms"])
	return nil
}

func fleetTrial(ctx context.Context, t trial) (figures, error) {
	var mu sync.Mutex
	var own sample
	replied, together := map[string]time.Time{}, 0
	return withRemit(t, func(_ context.Context, session string, step int) error {
		now := time.Now()
		mu.Lock()
		if step > 0 {
			own = append(own, ms(now.Sub(replied[session])))
		}
		// A reply that this process is too busy to take counts against it.
		replied[session] = now.Add(replyTime)
		if together = max(together, len(replied)); step == agentSteps {
			delete(replied, session)
		}
		mu.Unlock()
		time.Sleep(time.Until(now.Add(replyTime)))
		return nil
	}, func(r *remit) (figures, error) {
		found, err := cost(func() error { return r.runs(ctx, fleetRuns, t.Size/fleetRuns, fleetRuns) })
		if err != nil {
			return nil, err
		}
		if len(own) != t.Size*agentSteps {
			return nil, fmt.Errorf("%d steps were timed", len(own))
		}
		found["together"], found["p50"], found["p99"] = float64(together), own.median(), own.quantile(0.99)
		return found, nil
	})
}
