package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Each case is repeated until it has taken this long.
const caseLength = 600 * time.Millisecond

var crowds = []int{1, 64}

func (b *bench) steps(ctx context.Context) error {
	entrants := []trial{{Engine: remitName, Effects: true}, {Engine: remitName}}
	for _, name := range b.peers {
		entrants = append(entrants, trial{Engine: name})
	}
	all := samples{}
	for round := range b.rounds {
		for i := range entrants {
			t := entrants[(i+round)%len(entrants)]
			if t.Kind = "steps"; peers[t.Engine].slow && round >= 2 {
				continue
			}
			if err := b.served(ctx, t, func(t trial) error {
				found, err := b.try(ctx, t)
				all.add(entrant(t), found)
				return err
			}); err != nil {
				return err
			}
		}
	}
	targets := map[string]float64{caseName(stepsAlone, 1): 1, caseName(stepsAlone, 64): 6, caseName(wholeSessions, 64): 3.5}
	for _, span := range []string{stepsAlone, wholeSessions} {
		for _, n := range crowds {
			name := caseName(span, n)
			fmt.Printf(" %s\n", name)
			for _, t := range entrants {
				show(entrant(t)+"steps/s", all[entrant(t)+name])
			}
			for _, t := range entrants[:2] {
				show(entrant(t)+"CPU µs a step", all[entrant(t)+name+" CPU"])
			}
			if len(b.peers) == 0 {
				continue
			}
			best := slices.MaxFunc(entrants[2:], func(x, y trial) int {
				return int(all[entrant(x)+name].median() - all[entrant(y)+name].median())
			})
			for _, t := range entrants[:2] {
				if label, ratio := entrant(t)+"over "+best.Engine, all[entrant(t)+name].over(all[entrant(best)+name]); t.Effects && targets[name] > 0 {
					atLeast(label, ratio, targets[name])
				} else {
					show(label, ratio)
				}
			}
		}
	}
	return nil
}

func entrant(t trial) string {
	switch {
	case t.Engine != remitName:
		return t.Engine + ": "
	case t.Effects:
		return "remit, a tool with effects: "
	}
	return "remit, a tool free of them: "
}

const (
	stepsAlone    = "start-up and ending counted for none"
	wholeSessions = "start-up and ending counted for all"
)

func caseName(span string, together int) string {
	return fmt.Sprintf("%d at a time, %s", together, span)
}

// tally adds up the timed parts of a case.
type tally struct {
	steps     int
	wall, cpu time.Duration
}

func (t *tally) begin() (end func(sessions int)) {
	began, cpu := time.Now(), cpuTime()
	return func(sessions int) {
		t.steps, t.wall, t.cpu = t.steps+sessions*agentSteps, t.wall+time.Since(began), t.cpu+cpuTime()-cpu
	}
}

func stepsTrial(ctx context.Context, t trial) (_ figures, err error) {
	var gates map[int]*barrier // by step
	e, err := openEngine(ctx, t, func(ctx context.Context, _ string, step int) error {
		if gate := gates[step]; gate != nil {
			return gate.wait(ctx)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, e.close()) }()

	// The clock runs from when all sessions have made their first request, until
	// all have made their last and the engine has caught up with them.
	alone := func(sum *tally, together int) error {
		var end func(int)
		gates = map[int]*barrier{
			0: newBarrier(together, func() error {
				defer func() { end = sum.begin() }()
				return e.settle(ctx)
			}),
			agentSteps: newBarrier(together, func() error {
				defer end(together)
				return e.settle(ctx)
			}),
		}
		defer clear(gates)
		return e.run(ctx, together, together)
	}
	whole := func(sum *tally, together int) error {
		n := max(together, 20)
		if peers[t.Engine].slow {
			n = together
		}
		defer sum.begin()(n)
		return e.run(ctx, n, together)
	}

	warm := slices.Max(crowds) // so that no engine is timed while it opens connections
	if peers[t.Engine].slow {
		warm = 4
	}
	if err := e.run(ctx, warm, warm); err != nil {
		return nil, err
	}
	found := figures{}
	for _, together := range crowds {
		for span, take := range map[string]func(*tally, int) error{stepsAlone: alone, wholeSessions: whole} {
			var sum tally
			for began := time.Now(); time.Since(began) < caseLength; {
				if err := take(&sum, together); err != nil {
					return nil, err
				}
			}
			name := caseName(span, together)
			found[name], found[name+" CPU"] = float64(sum.steps)/sum.wall.Seconds(), 1000*ms(sum.cpu)/float64(sum.steps)
		}
	}
	return found, nil
}
