package main

import (
	"context"
	"fmt"
)

func (b *bench) scale(ctx context.Context) error {
	for _, t := range []trial{{Kind: "delegations", Size: 100}, {Kind: "session-steps", Size: 300}, {Kind: "skills", Size: 100}, {Kind: "runs", Size: 15}} {
		all := samples{}
		for range min(b.rounds, 2) {
			for prefix, size := range map[string]int{"": t.Size, "10×": 10 * t.Size} {
				found, err := b.afresh(ctx, trial{Kind: t.Kind, Size: size})
				if all.add(prefix, found); err != nil {
					return err
				}
			}
		}
		fmt.Printf(" %s, from %d to %d\n", t.Kind, t.Size, 10*t.Size)
		for _, name := range []string{"ms", "CPU ms", "peak MiB", "allocated MiB"} {
			small, large := all[name], all["10×"+name]
			atMost(fmt.Sprintf("%s, from %s to %s: ratio", name, number(small.median()), number(large.median())), large.over(small), 12)
		}
	}
	return nil
}

// warmed is what work costs in a process that has done a small run before, so that fixed costs flatter no ratio.
func warmed(ctx context.Context, t trial, set func(*remit) error, work func(*remit) error) (figures, error) {
	return withRemit(t, atOnce, func(r *remit) (figures, error) {
		if err := r.run(ctx, 1, 1); err != nil {
			return nil, err
		}
		if set != nil {
			if err := set(r); err != nil {
				return nil, err
			}
		}
		return cost(func() error { return work(r) })
	})
}

func manyDelegations(ctx context.Context, t trial) (figures, error) {
	return warmed(ctx, t, nil, func(r *remit) error { return r.run(ctx, t.Size, 8) })
}

func manySteps(ctx context.Context, t trial) (figures, error) {
	return warmed(ctx, t, nil, func(r *remit) error {
		r.steps = t.Size
		return r.run(ctx, 1, 1)
	})
}

// manySkills grants them all to one delegation, and none has been seen before.
func manySkills(ctx context.Context, t trial) (figures, error) {
	return warmed(ctx, t, func(*remit) error {
		if err := writeSkills(t.Dir, []shape{{files: 4, bytes: 24_000, largest: 9_000}}, t.Size); err != nil {
			return err
		}
		return syncDisk(t.Dir)
	}, func(r *remit) error { return r.run(ctx, 1, 1) })
}

// manyRuns does them one after another, and then lists them.
func manyRuns(ctx context.Context, t trial) (figures, error) {
	return warmed(ctx, t, nil, func(r *remit) error {
		for range t.Size {
			if err := r.run(ctx, 1, 1); err != nil {
				return err
			}
		}
		_, err := r.Runs(ctx)
		return err
	})
}
