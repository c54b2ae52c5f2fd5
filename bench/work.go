package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
)

// The work is the same for every engine. A session is ten agent steps and a last
// reply. An agent step is a reply that asks for a tool, and that tool's result.
const (
	agentSteps  = 10
	resultBytes = 500
	lastReply   = "Done."
)

// asked is called at the start of each request to the model, with the number of steps that are done.
type asked func(ctx context.Context, session string, step int) error

func atOnce(context.Context, string, int) error { return nil }

// engine runs sessions durably.
type engine interface {
	// run takes n new sessions to their end, so many at a time.
	run(ctx context.Context, n, together int) error
	// resume finishes the n sessions that a killed process left.
	resume(ctx context.Context, n int) error
	// settle returns once all that the engine derives from its record is up to date.
	settle(ctx context.Context) error
	close() error
}

// peer is an engine that Remit is compared with.
type peer struct {
	open func(ctx context.Context, t trial, model asked) (engine, error)
	// serve, if set, starts its server on 127.0.0.1, with these programs.
	serve    func(ctx context.Context, dir string) (address string, stop func(), err error)
	programs []string
	// slow keeps it to the first two rounds of the steps.
	slow bool
}

// peers is empty in a build with the tag nopeers, which spares their SDKs.
var peers = map[string]peer{}

func peerNames() []string { return slices.Sorted(maps.Keys(peers)) }

func findPeers(names []string) error {
	for _, name := range names {
		p, known := peers[name]
		if !known {
			return fmt.Errorf("there is no peer %q; this build has %q", name, peerNames())
		}
		for _, program := range p.programs {
			if err := findProgram(program, "put it on PATH, or leave "+name+" out of -peers"); err != nil {
				return err
			}
		}
	}
	return nil
}

func openEngine(ctx context.Context, t trial, model asked) (engine, error) {
	if t.Engine == remitName {
		return openRemit(t, model)
	}
	return peers[t.Engine].open(ctx, t, model)
}

// served gives use a trial in a new folder, while the engine's server runs.
func (b *bench) served(ctx context.Context, t trial, use func(trial) error) (err error) {
	if t.Dir, err = b.folder(); err != nil {
		return err
	}
	if serve := peers[t.Engine].serve; serve != nil {
		var stop func()
		if t.Address, stop, err = serve(ctx, t.Dir); err != nil {
			return fmt.Errorf("start the server of %s: %w", t.Engine, err)
		}
		defer stop()
	}
	return use(t)
}

func peerResult() string { return strings.Repeat("x", resultBytes) }

// barrier holds sessions until all have come, and lets the last one act first.
type barrier struct {
	missing atomic.Int64
	last    func() error
	open    chan struct{}
}

func newBarrier(n int, last func() error) *barrier {
	b := &barrier{last: last, open: make(chan struct{})}
	b.missing.Store(int64(n))
	return b
}

func (b *barrier) wait(ctx context.Context) error {
	if b.missing.Add(-1) == 0 {
		defer close(b.open)
		return b.last()
	}
	select {
	case <-b.open:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
