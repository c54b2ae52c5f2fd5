package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

const interrupted = 100

func (b *bench) recovery(ctx context.Context) error {
	engines := append([]string{remitName}, slices.DeleteFunc(slices.Clone(b.peers), func(name string) bool { return peers[name].slow })...)
	all := samples{}
	for round := range min(b.rounds, 3) {
		for i := range engines {
			if err := b.served(ctx, trial{Kind: "crash", Engine: engines[(i+round)%len(engines)], Effects: true}, func(t trial) error {
				_, err := b.try(ctx, t)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
					return errors.Join(fmt.Errorf("%s was not killed", t.Engine), err)
				}
				t.Kind = "restart"
				began := time.Now()
				found, err := b.try(ctx, t)
				all[t.Engine] = append(all[t.Engine], ms(time.UnixMicro(int64(found["finished"])).Sub(began)))
				return err
			}); err != nil {
				return err
			}
		}
	}
	for _, name := range engines {
		show(name+", ms", all[name])
	}
	for _, name := range engines[1:] {
		atMost("remit over "+name, all[remitName].over(all[name]), 1)
	}
	return nil
}

// crashTrial is killed once every session is halfway, and waits for the model.
func crashTrial(ctx context.Context, t trial) (figures, error) {
	halfway := newBarrier(interrupted, func() error {
		if err := syscall.Kill(os.Getpid(), syscall.SIGKILL); err != nil {
			return err
		}
		select {}
	})
	e, err := openEngine(ctx, t, func(ctx context.Context, _ string, step int) error {
		if step == agentSteps/2 {
			return halfway.wait(ctx)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return figures{}, e.run(ctx, interrupted, interrupted)
}

func restartTrial(ctx context.Context, t trial) (figures, error) {
	e, err := openEngine(ctx, t, func(_ context.Context, _ string, step int) error {
		if step < agentSteps/2 {
			return fmt.Errorf("step %d was lost", step)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = e.resume(ctx, interrupted)
	found := figures{"finished": float64(time.Now().UnixMicro())}
	return found, errors.Join(err, e.close())
}
