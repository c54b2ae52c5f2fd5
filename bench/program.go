package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// played is a run of the real program, against a model server on loopback.
type played struct {
	// waits has the time until the first request, and then from each request until the next.
	waits   sample
	results []string // of the calls
	first   model.Request
}

// play answers a run's requests with calls, and then with a last reply.
func play(ctx context.Context, program, dir string, calls []model.Reply, args ...string) (p played, err error) {
	var mu sync.Mutex
	var last time.Time
	server := modeltest.Start("openai", func(req model.Request) (model.Reply, error) {
		mu.Lock()
		defer mu.Unlock()
		step := len(p.waits)
		p.waits, last = append(p.waits, ms(time.Since(last))), time.Now()
		if step == 0 {
			p.first = req
		} else {
			p.results = append(p.results, req.Messages[len(req.Messages)-1].Text)
		}
		if step < len(calls) {
			return calls[step], nil
		}
		return modeltest.Say(lastReply), nil
	})
	defer server.Close()
	cmd := in(ctx, program, dir, args...)
	cmd.Env = append(cmd.Env, append(server.Env(), "REMIT_MODEL=openai/bench")...)
	mu.Lock()
	last = time.Now()
	mu.Unlock()
	if err = finish(cmd); err == nil && len(p.waits) <= len(calls) {
		err = errors.New("the run ended before its script did")
	}
	return p, err
}

// in is a command of the real program, for the home in dir.
func in(ctx context.Context, program, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "REMIT_HOME=" + homeIn(dir)}
	return cmd
}

// timed returns the milliseconds that a command takes.
func timed(cmd *exec.Cmd) (float64, error) {
	began := time.Now()
	err := finish(cmd)
	return ms(time.Since(began)), err
}
