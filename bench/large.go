package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/layout"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// large fills a home with real runs. The run that is resumed began before them.
func (b *bench) large(ctx context.Context) error {
	var small, large *coldHome
	for _, h := range []**coldHome{&small, &large} {
		dir, err := b.folder()
		if err != nil {
			return err
		}
		*h = newColdHome(b.remit, dir)
		defer (*h).server.Close()
		if err := (*h).begin(ctx); err != nil {
			return err
		}
	}
	filled, err := b.try(ctx, trial{Kind: "fill", Dir: large.dir, Size: b.events})
	if err = errors.Join(err, syncDisk(b.dir)); err != nil {
		return err
	}
	all := samples{}
	for range b.rounds {
		for name, h := range map[string]*coldHome{"small": small, "large": large} {
			took, err := h.resume(ctx)
			if all[name] = append(all[name], ms(took)); err != nil {
				return err
			}
		}
	}
	for range min(b.rounds, 2) {
		for _, kind := range []string{"rebuild", "verify"} {
			found, err := b.try(ctx, trial{Kind: kind, Dir: large.dir})
			if all.add(kind+" ", found); err != nil {
				return err
			}
		}
	}
	events := all["verify events"]
	fmt.Printf(" %.0f events, written in %.0f s\n", events[0], filled["ms"]/1000)
	show("cold resume in a home with that run alone, ms", all["small"])
	atMost("cold resume in the large home, ms", all["large"], 100)
	atMost("ratio", all["large"].over(all["small"]), 2)
	for _, kind := range []string{"rebuild", "verify"} {
		atLeast(kind+", thousand events/s", events.over(all[kind+" ms"]), 100)
		show(kind+", peak MiB", all[kind+" peak MiB"])
	}
	return nil
}

// coldHome is a home with a run that the real program resumes, against a model server on loopback.
type coldHome struct {
	program, dir, run string
	server            *modeltest.Server
	arrived           chan time.Time
}

func newColdHome(program, dir string) *coldHome {
	h := &coldHome{program: program, dir: dir, arrived: make(chan time.Time, 1)}
	h.server = modeltest.Start("openai", func(req model.Request) (model.Reply, error) {
		select {
		case h.arrived <- time.Now():
		default:
		}
		if step := len(req.Messages) / 2; step < agentSteps {
			return modeltest.Call("read_file", readArguments(step)), nil
		}
		return modeltest.Say(lastReply), nil
	})
	return h
}

func (h *coldHome) remit(ctx context.Context, args ...string) (firstRequest time.Duration, err error) {
	cmd := exec.CommandContext(ctx, h.program, args...)
	cmd.Env = append(h.server.Env(), "PATH="+os.Getenv("PATH"), "REMIT_HOME="+homeIn(h.dir), "REMIT_MODEL=openai/bench")
	began := time.Now()
	if err := finish(cmd); err != nil {
		return 0, err
	}
	select {
	case at := <-h.arrived:
		return at.Sub(began), nil
	default:
		return 0, fmt.Errorf("%s asked no model", cmd)
	}
}

func (h *coldHome) begin(ctx context.Context) error {
	if err := prepare(h.dir); err != nil {
		return err
	}
	if _, err := h.remit(ctx, "run", "Take steps.", "--agent", agentName, "--workspace", workspaceIn(h.dir)); err != nil {
		return err
	}
	runs, err := os.ReadDir(layout.Home(homeIn(h.dir)).Run(""))
	if err == nil {
		h.run = runs[0].Name()
	}
	return err
}

func (h *coldHome) resume(ctx context.Context) (time.Duration, error) {
	return h.remit(ctx, "resume", h.run, "D-001", "--message", "Go on.")
}

// fillTrial's sessions have 50 replies with four calls each, so nine events to a commit.
func fillTrial(ctx context.Context, t trial) (figures, error) {
	return withRemit(t, atOnce, func(r *remit) (figures, error) {
		r.steps, r.calls = 50, 4
		return cost(func() error {
			for left := t.Size/(r.steps*(1+2*r.calls)) + 1; left > 0; left -= 64 {
				if err := r.run(ctx, min(left, 64), 64); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// rebuildTrial is timed from before the home is opened until the index answers.
func rebuildTrial(ctx context.Context, t trial) (figures, error) {
	if err := os.RemoveAll(layout.Home(homeIn(t.Dir)).Index()); err != nil {
		return nil, err
	}
	began := time.Now()
	return withRemit(t, atOnce, func(r *remit) (figures, error) {
		_, err := r.IDs(ctx)
		return figures{"ms": ms(time.Since(began))}, err
	})
}

func verifyTrial(ctx context.Context, t trial) (figures, error) {
	return withRemit(t, atOnce, func(r *remit) (figures, error) {
		ids, err := r.IDs(ctx)
		if err != nil {
			return nil, err
		}
		events := 0
		found, err := cost(func() error {
			for _, id := range ids {
				v, err := audit.Verify(ctx, r.Record(id))
				if err != nil {
					return err
				}
				if events += v.Events; !v.OK {
					return v.Damage.Err()
				}
			}
			return nil
		})
		found["events"] = float64(events)
		return found, err
	})
}
