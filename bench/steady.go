package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"time"
)

const steadySessions = 5 // in a run

var gauges = []string{"live heap MiB", "resident MiB", "goroutines", "open files"}

// steady compares the last quarter with the second, since the first fills caches.
func (b *bench) steady(ctx context.Context) error {
	found, err := b.afresh(ctx, trial{Kind: "steady", Effects: true, Length: b.length, Rate: b.rate})
	if err != nil {
		return err
	}
	fmt.Printf(" %.0f runs in %s, at %.1f steps/s\n", found["runs"], b.length, found["rate"])
	for _, name := range gauges {
		var q [4]float64
		for i := range q {
			q[i] = found[fmt.Sprint(name, i)]
		}
		atMost(fmt.Sprintf("%s by quarter, %.0f %.0f %.0f %.0f: last over second", name, q[0], q[1], q[2], q[3]), sample{q[3] / q[1]}, 1.1)
	}
	return nil
}

// steadyTrial starts runs in one process at an even pace, and looks at the process between them.
func steadyTrial(ctx context.Context, t trial) (figures, error) {
	const looks = 120
	return withRemit(t, atOnce, func(r *remit) (figures, error) {
		pace := time.Duration(steadySessions * agentSteps / t.Rate * float64(time.Second))
		all, runs, began := samples{}, 0, time.Now()
		for look := range looks {
			for time.Since(began) < t.Length*time.Duration(look+1)/looks {
				if err := r.run(ctx, steadySessions, steadySessions); err != nil {
					return nil, err
				}
				runs++
				time.Sleep(time.Until(began.Add(time.Duration(runs) * pace)))
			}
			now, err := gauge()
			if err != nil {
				return nil, err
			}
			for name, value := range now {
				all.add(name, figures{fmt.Sprint(4 * look / looks): value})
			}
		}
		found := figures{"runs": float64(runs), "rate": float64(runs*steadySessions*agentSteps) / time.Since(began).Seconds()}
		for name, s := range all {
			found[name] = s.median()
		}
		return found, nil
	})
}

func gauge() (figures, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	files, err := os.ReadDir("/proc/self/fd")
	return figures{
		"live heap MiB": float64(stats.HeapAlloc) / (1 << 20), "resident MiB": memory("VmRSS"),
		"goroutines": float64(runtime.NumGoroutine()), "open files": float64(len(files)),
	}, err
}
