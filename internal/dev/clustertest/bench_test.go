package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
)

// BenchmarkTakeover is the time from a worker's SIGKILL until another has claimed its delegation, with the default lease.
func BenchmarkTakeover(b *testing.B) {
	l := startLab(b, settings{slots: 1}, onLoopback)
	model, longest := l.script(b, 1, "{delay: 1h, say: Late.}"), time.Duration(0)
	for b.Loop() {
		b.StopTimer()
		id, err := l.begin(b.Context(), model)
		require.NoError(b, err)
		run, err := l.until(b.Context(), id, func(run *audit.Run) bool { return len(run.Delegations) > 0 && run.Delegations[0].Worker != "" })
		require.NoError(b, err)
		victim := l.workers[slices.IndexFunc(l.workers, func(n *node) bool { return n.name == run.Delegations[0].Worker })]
		time.Sleep(rand.N(time.Second)) // anywhere between two heartbeats

		b.StartTimer()
		killed := time.Now()
		victim.kill()
		_, err = l.until(b.Context(), id, func(run *audit.Run) bool { return run.Delegations[0].Worker != victim.name })
		longest = max(longest, time.Since(killed))
		b.StopTimer()

		require.NoError(b, errors.Join(err, l.insist(b.Context(), "POST", "/runs/"+id+"/stop", "", nil, &struct{}{}), victim.start()))
		b.StartTimer()
	}
	b.ReportMetric(longest.Seconds(), "s-longest")
}

// BenchmarkWorkers gives three workers, and then one, the same run, whose model takes half a second for each of a delegation's three replies.
func BenchmarkWorkers(b *testing.B) {
	const delegations = 144
	l := startLab(b, settings{slots: 8}, onLoopback)
	look := func(n int) string {
		return fmt.Sprintf("{delay: 500ms, calls: [{tool: glob, args: {pattern: '%d'}}]}", n)
	}
	model := l.script(b, delegations, look(1), look(2), "{delay: 500ms, say: Done.}")
	took := map[int]time.Duration{}
	for b.Loop() {
		for _, workers := range []int{3, 1} {
			for _, n := range l.workers[1:] {
				if workers == 1 {
					require.NoError(b, errors.Join(n.cmd.Process.Signal(syscall.SIGTERM), n.cmd.Wait()))
					n.cmd = nil
				} else if n.cmd == nil {
					require.NoError(b, n.start())
				}
			}
			require.NoError(b, l.awaitWorkers(b.Context(), workers))
			id, err := l.begin(b.Context(), model)
			require.NoError(b, err)
			run, err := l.until(b.Context(), id, func(run *audit.Run) bool { time.Sleep(400 * time.Millisecond); return ended(run) })
			require.NoError(b, err)
			require.Equal(b, audit.Completed, run.Status)
			took[workers] += run.Ended.Sub(run.Started)
		}
	}
	b.ReportMetric(delegations*float64(b.N)/took[1].Seconds(), "delegations/s-one")
	b.ReportMetric(delegations*float64(b.N)/took[3].Seconds(), "delegations/s-three")
	b.ReportMetric(took[1].Seconds()/took[3].Seconds(), "times")
}

// BenchmarkCost is what each kind of node spends on 600 delegations at once, of ten steps with a second for each reply.
func BenchmarkCost(b *testing.B) {
	const delegations, steps = 600, 10
	l := startLab(b, settings{slots: delegations / 3}, onLoopback)
	var replies []string
	for i := range steps - 1 {
		replies = append(replies, fmt.Sprintf("{delay: 1s, say: %s, calls: [{tool: glob, args: {pattern: '%d'}}]}", strings.Repeat("x", 500), i))
	}
	model := l.script(b, delegations, replies...)
	for b.Loop() {
		id, err := l.begin(b.Context(), model)
		require.NoError(b, err)
		run, err := l.until(b.Context(), id, func(run *audit.Run) bool { time.Sleep(2 * time.Second); return ended(run) })
		require.NoError(b, err)
		require.Equal(b, audit.Completed, run.Status)
	}
	all := float64(b.N * delegations * steps)
	var stored int64
	require.NoError(b, filepath.WalkDir(l.nats[0].home, func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && strings.Contains(path, "/streams/") && strings.HasSuffix(path, ".blk") {
			stored += info.Size()
		}
		return nil
	}))
	b.ReportMetric(float64(stored)/all, "B/step")
	for kind, nodes := range map[string][]*node{"nats": l.nats, "server": l.servers, "worker": l.workers} {
		var cpu time.Duration
		var peak int64
		for _, n := range nodes {
			cmd := n.cmd
			n.kill()
			cpu, peak = cpu+cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		}
		b.ReportMetric(cpu.Seconds()*1000/all, kind+"s-cpu-ms/step")
		b.ReportMetric(float64(peak)/1024, kind+"-peak-MiB")
	}
}
