package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

var (
	delegations = flag.Int("delegations", 30, "the fewest delegations that TestFaults runs")
	rounds      = flag.Int("rounds", 1, "how many times it causes each kind of fault")
	lease       = flag.Duration("lease", 4*time.Second, "its cluster's lease")
	seed        = flag.Uint64("seed", 1, "the seed of its choices")
)

const tasksPerRun = 5

// TestFaults keeps a cluster at work while it breaks one part after another. Its commands run
// with no sandbox, so that each can note that it ran in a file that no worker's death takes away.
func TestFaults(t *testing.T) {
	if t.Parallel(); !isolated(t) {
		return
	}
	w := newNetwork(t)
	l := startLab(t, settings{slots: 2, lease: *lease, sandbox: "none"}, w.place)
	p, ledger := startProbes(t, l), filepath.Join(l.dir, "ledger")
	effect := func(n int) string { return execCall(fmt.Sprintf(`echo "effect%d $PWD" >> %s; sleep 0.7`, n, ledger)) }
	model := l.script(t, tasksPerRun, effect(1), effect(2))

	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(*rounds)*(2*time.Minute+15**lease)+time.Duration(*delegations)*2*time.Second)
	defer cancel()
	var calm atomic.Bool
	var begun atomic.Int64
	var clients errgroup.Group
	var runs sync.Map
	for range 2 {
		clients.Go(func() error {
			for !calm.Load() || begun.Load() < int64(*delegations) {
				begun.Add(tasksPerRun)
				id, err := l.begin(ctx, model)
				if err != nil {
					return err
				}
				runs.Store(id, true)
				if run, err := l.until(ctx, id, ended); err != nil || run.Status != audit.Completed {
					return fmt.Errorf("run %s: %w: %s", id, err, event.Marshal(run))
				}
			}
			return nil
		})
	}
	(&breaker{t, l, w, rand.New(rand.NewPCG(*seed, 0))}).cause(*rounds)
	calm.Store(true)
	require.NoError(t, clients.Wait())
	p.stop()

	final, calls := map[string]bool{}, map[string]string{}
	counts := map[string]int{}
	require.NoError(t, l.awaitWorkers(t.Context(), len(l.workers)))
	readAll(t, p.logs[0], func(e event.Event) {
		final[e.Hash] = true
		counts[string(e.Type)]++
		noteCall(t, calls, e)
	})
	p.check(t, final)
	requireNothingRanTwice(t, ledger, calls, counts)
	runs.Range(func(id, _ any) bool {
		var v audit.Verification
		require.NoError(t, l.insist(t.Context(), "GET", fmt.Sprint("/runs/", id, "/verify"), "", nil, &v))
		return assert.True(t, v.OK && !v.Open, "%+v", v)
	})
	for _, server := range l.servers { // against its own marks
		out, err := l.command(t.Context(), server, "check").CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	assert.Equal(t, int(begun.Load()), counts["delegation/completed"], "each once")
	assert.Equal(t, int(begun.Load())/tasksPerRun+len(p.runs), counts["run/started"])
	moved := counts["agent/mounted"] - counts["delegation/completed"]
	assert.Positive(t, moved, "the faults hit work")
	t.Logf("%d delegations in %d runs, all verified. %d runs and %d delegations were taken over. Commands: %d ran and have their result, %d with an unknown outcome, %d not started.",
		counts["delegation/completed"], counts["run/completed"], counts["run/resumed"], moved, counts[""], counts["tool_outcome_unknown"], counts["tool_not_started"])
}

func readAll(t *testing.T, log *eventlog.Log, each func(event.Event)) {
	_, err := log.Scan(t.Context(), "", 0, func(c eventlog.Commit) error {
		events, err := c.Events()
		for _, e := range events {
			each(e)
		}
		return err
	})
	require.NoError(t, err)
}

// noteCall keeps the code of each command's result, under its session and its mark.
func noteCall(t *testing.T, calls map[string]string, e event.Event) {
	var data struct{ Name, Arguments, Code string }
	if !strings.HasPrefix(string(e.Type), "tool/") {
		return
	}
	require.NoError(t, json.Unmarshal(e.Data, &data))
	if data.Name == "exec" {
		calls[e.Session] = regexp.MustCompile(`effect\d`).FindString(data.Arguments)
	} else if mark := calls[e.Session]; mark != "" {
		require.NotContains(t, calls, e.Session+" "+mark, "a second call")
		calls[e.Session+" "+mark] = data.Code
		delete(calls, e.Session)
	}
}

func requireNothingRanTwice(t *testing.T, ledger string, calls map[string]string, counts map[string]int) {
	text, err := os.ReadFile(ledger)
	require.NoError(t, err)
	ran := map[string]int{}
	for line := range strings.Lines(string(text)) {
		mark, folder, _ := strings.Cut(strings.TrimSpace(line), " ")
		call := filepath.Base(filepath.Dir(folder))[:36] + " " + mark // a turn's folder is named by its session
		require.Contains(t, calls, call, "it ran, and the log does not have its call")
		ran[call]++
	}
	for call, code := range calls {
		allowed := map[string][]int{"": {1}, "tool_outcome_unknown": {0, 1}, "tool_not_started": {0}}[code]
		require.Contains(t, allowed, ran[call], "times that %s ran, with the code %q", call, code)
		counts[code]++
	}
	require.Len(t, calls, 2*counts["delegation/completed"])
}

// breaker causes one fault at a time, mends it, and lets the cluster work for a moment.
type breaker struct {
	*testing.T
	lab     *lab
	network *network
	random  *rand.Rand
}

func (b *breaker) cause(rounds int) {
	past := *lease + 2*time.Second
	faults := []func(){
		func() { b.restart(b.any(b.lab.workers), 2*time.Second) },
		func() { b.restart(b.any(b.lab.servers), past) },
		func() { b.restart(b.leader(), 5*time.Second) },
		func() { b.pause(b.any(b.lab.workers), past) },
		func() { b.part(max(past, 10*time.Second), b.leader(), b.any(b.lab.servers), b.any(b.lab.workers)) },
	}
	for round := range rounds {
		if round == 1 { // what the short test has no time for
			faults = append(faults,
				func() { b.pause(b.any(b.lab.servers), past) },
				func() { b.part(past, b.any(b.lab.workers)) },
				func() { b.withoutQuorum(past) })
		}
		for _, i := range b.random.Perm(len(faults)) {
			b.awaitWork()
			faults[i]()
		}
	}
}

func (b *breaker) any(nodes []*node) *node { return nodes[b.random.IntN(len(nodes))] }

// awaitWork returns once a command has run, so that each fault finds the cluster busy.
func (b *breaker) awaitWork() {
	size := func() int {
		text, _ := os.ReadFile(filepath.Join(b.lab.dir, "ledger"))
		return bytes.Count(text, []byte("\n"))
	}
	before := size()
	require.Eventually(b, func() bool { return size() >= before+8 }, 3*time.Minute, 20*time.Millisecond, "work does not go on")
}

func (b *breaker) restart(n *node, after time.Duration) {
	b.Log("kill", n.name)
	n.kill()
	time.Sleep(after)
	require.NoError(b, n.start())
}

func (b *breaker) pause(n *node, d time.Duration) {
	b.Log("pause", n.name)
	require.NoError(b, n.cmd.Process.Signal(syscall.SIGSTOP))
	time.Sleep(d)
	require.NoError(b, n.cmd.Process.Signal(syscall.SIGCONT))
}

func (b *breaker) part(d time.Duration, nodes ...*node) {
	for _, n := range nodes {
		b.Log("cut off", n.name)
	}
	b.network.move("apart", nodes...)
	time.Sleep(d)
	b.network.move("main", nodes...)
}

func (b *breaker) withoutQuorum(d time.Duration) {
	first := b.random.IntN(3)
	one, other := b.lab.nats[first], b.lab.nats[(first+1)%3]
	b.Log("kill", one.name)
	one.kill()
	b.restart(other, d)
	require.NoError(b, one.start())
}

// leader is the NATS server that leads the stream of events.
func (b *breaker) leader() (found *node) {
	require.Eventually(b, func() bool {
		for _, n := range b.lab.nats {
			if leads(n) {
				found = n
			}
		}
		return found != nil
	}, time.Minute, 200*time.Millisecond)
	return found
}

func leads(n *node) bool {
	type stream struct {
		Name    string
		Cluster struct{ Leader string }
	}
	var jsz struct {
		Accounts []struct {
			Streams []stream `json:"stream_detail"`
		} `json:"account_details"`
	}
	resp, err := direct.Get("http://" + n.address(2) + "/jsz?streams=true")
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(&jsz) == nil && len(jsz.Accounts) > 0 &&
		slices.ContainsFunc(jsz.Accounts[0].Streams, func(s stream) bool { return s.Name == "REMIT_EVENTS" && s.Cluster.Leader == n.name })
}
