package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// home times the real program in a home of many runs, each with one delegation of ten steps.
func (b *bench) home(ctx context.Context) error {
	dir, err := b.folder()
	if err != nil {
		return err
	}
	filled, err := b.try(ctx, trial{Kind: "home", Dir: dir, Size: b.runs})
	if err = errors.Join(err, syncDisk(b.dir)); err != nil {
		return err
	}
	fmt.Printf(" %d runs, written in %.0f s\n", b.runs, filled["ms"]/1000)
	listed, err := in(ctx, b.remit, dir, "ls").Output()
	lines := strings.Split(strings.TrimSpace(string(listed)), "\n")[1:]
	if err != nil || len(lines) != b.runs {
		return errors.Join(err, fmt.Errorf("ls listed %d runs", len(lines)))
	}
	all := samples{}
	for round := range min(b.rounds, 3) {
		run := strings.Fields(lines[len(lines)/2+round])[0]
		for _, args := range [][]string{{"ls"}, {"show", run}, {"rm", run, "--yes"}} {
			took, err := timed(in(ctx, b.remit, dir, args...))
			if all[args[0]] = append(all[args[0]], took); err != nil {
				return err
			}
		}
	}
	show("show, ms", all["show"])
	atMost("ls, ms", all["ls"], 200)
	atMost("rm, ms", all["rm"], 5000)
	return nil
}

func homeTrial(ctx context.Context, t trial) (figures, error) {
	return withRemit(t, atOnce, func(r *remit) (figures, error) {
		return cost(func() error { return r.runs(ctx, t.Size, 1, 16) })
	})
}
