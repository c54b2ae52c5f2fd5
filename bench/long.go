package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
)

// long compares a run that has made 1,000 steps with one that has made 10,000.
func (b *bench) long(ctx context.Context) error {
	all := samples{}
	for range min(b.rounds, 3) {
		for prefix, size := range map[string]int{"": 20, "10×": 200} {
			found, err := b.afresh(ctx, trial{Kind: "long", Size: size, Program: b.remit})
			if all.add(prefix, found); err != nil {
				return err
			}
		}
	}
	for _, name := range []string{"message", "findings confirm", "the run's first finding", "a later finding"} {
		short, long := all[name], all["10×"+name]
		atMost(fmt.Sprintf("%s, from %s to %s ms: ratio", name, number(short.median()), number(long.median())), long.over(short), 2)
	}
	return nil
}

const reports = 10

// longTrial has delegations of 50 steps, one after another. The last reports findings, and then waits for the operator's commands.
func longTrial(ctx context.Context, t trial) (figures, error) {
	found, last, id := figures{}, fmt.Sprint("Task ", t.Size-1), make(chan string, 1)
	var took sample
	var asked time.Time
	return withRemit(t, atOnce, func(r *remit) (figures, error) {
		r.steps = 50
		r.instead = func(task string, step int, result model.Message) (*model.Call, error) {
			first := r.steps - reports - 1
			if !strings.HasSuffix(task, last) || step < first {
				return nil, nil
			} else if len(found) > 0 { // the messages have come
				return &model.Call{}, nil
			}
			if step > first {
				if took = append(took, ms(time.Since(asked))); result.IsError {
					return nil, errors.New(result.Text)
				}
			}
			if asked = time.Now(); len(took) < reports {
				return &model.Call{Name: tool.ReportFinding, Arguments: fmt.Sprintf(
					`{"title":"Flaw %d","severity":"low","place":"text:1","cite":["/workspace/text:1"],"detail":"It is there.","remedy":"Mend it."}`, step)}, nil
			}
			found["the run's first finding"], found["a later finding"] = took[0], took[1:].median()
			run, commands := <-id, samples{}
			for n := range 5 {
				for name, args := range map[string][]string{
					"message": {"message", run, fmt.Sprintf("D-%03d", t.Size), "Go on."}, "findings confirm": {"findings", "confirm", run, fmt.Sprint(n + 1)},
				} {
					took, err := timed(in(ctx, t.Program, t.Dir, args...))
					if commands[name] = append(commands[name], took); err != nil {
						return nil, err
					}
					found[name] = commands[name].median()
				}
			}
			return &model.Call{}, nil
		}
		job, err := r.start(ctx, t.Size, 1)
		if err != nil {
			return nil, err
		}
		id <- job.ID()
		if err = job.Do(ctx); err == nil && len(found) < 4 {
			run, _ := r.Look(ctx, job.ID())
			err = fmt.Errorf("the last delegation did not get to its end: %v", run.Delegations[t.Size-1].Error)
		}
		return found, err
	})
}
