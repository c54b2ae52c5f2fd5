// Command bench measures Remit against other durable engines, against the disk,
// and against itself at a tenth of the size. docs/performance.md has the figures.
//
// Each trial is a process of its own, on new files. Those that are compared take
// turns, and a ratio is always of two trials of the same round.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is what the command was asked for.
type bench struct {
	dir, remit, shapes, profiles string
	peers                        []string
	rounds, events, runs, agents int
	length                       time.Duration
	rate                         float64
}

type measure struct {
	name, about string
	take        func(*bench, context.Context) error
}

var measures = []measure{
	{"steps", "Agent steps a second, beside the peers", (*bench).steps},
	{"commits", "Commits of one session, beside fdatasync", (*bench).commits},
	{"freeze", "Freezing a grant seen before, beside cp -r and sync -f", (*bench).freeze},
	{"recover", "From a restart after kill -9 to 100 sessions finished", (*bench).recovery},
	{"large", "Cold resume, rebuilding the index and verifying, in a large home", (*bench).large},
	{"fleet", "Many delegations at once, with ten seconds for each reply", (*bench).fleet},
	{"workspace", "Start and grep in 100,000 files, beside git status and ripgrep", (*bench).workspace},
	{"gateway", "HTTPS requests, all stored, beside mitmproxy", (*bench).gateway},
	{"long", "An operator's commands and a finding, in a run ten times as long", (*bench).long},
	{"home", "ls and rm in a home of many runs", (*bench).home},
	{"prompt", "What is added to a worker's first request", (*bench).prompt},
	{"scale", "Ten times the delegations, steps, skills and runs", (*bench).scale},
	{"steady", "Steady load; taken only when it is named", (*bench).steady},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	run := takeMeasures
	if os.Getenv(trialVariable) != "" {
		run = beTrial
	}
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func takeMeasures(ctx context.Context) (err error) {
	var b bench
	flag.StringVar(&b.dir, "dir", os.TempDir(), "a `folder` on the disk to measure")
	flag.StringVar(&b.remit, "remit", "remit", "the `program` whose commands are timed")
	flag.StringVar(&b.shapes, "shapes", "", "a `file` of bundle shapes: a header, then name, files, bytes, largest file and executables, parted by tabs")
	flag.StringVar(&b.profiles, "profiles", "", "a `folder` for each trial's CPU and allocation profiles")
	flag.IntVar(&b.rounds, "rounds", 5, "trials of each kind; the long measures take two or three at most")
	flag.IntVar(&b.events, "events", 1_000_000, "events in the large home")
	flag.IntVar(&b.runs, "runs", 10_000, "runs in the home of many")
	flag.IntVar(&b.agents, "agents", 10_000, "delegations at once, in ten runs")
	flag.DurationVar(&b.length, "length", time.Hour, "of the steady load")
	flag.Float64Var(&b.rate, "rate", 50, "agent steps a second of the steady load")
	names := flag.String("peers", strings.Join(peerNames(), ","), "the peers to run")
	flag.Usage = usage
	flag.Parse()

	b.peers = strings.FieldsFunc(*names, func(r rune) bool { return r == ',' })
	chosen, err := b.choose(flag.Args())
	if err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(b.dir, "remit-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := os.Chmod(b.dir, 0o711); err != nil { // PostgreSQL may run as another user
		return err
	}
	fmt.Printf("%d cores of %s, %s. Medians, with the least and the most of up to %d rounds.\n", runtime.NumCPU(), cmp.Or(procField("/proc/cpuinfo", "model name"), runtime.GOARCH), runtime.Version(), b.rounds)
	for _, m := range chosen {
		fmt.Printf("\n%s: %s\n", m.name, m.about)
		began := time.Now()
		if err := m.take(&b, ctx); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		fmt.Printf("  (%.0f s)\n", time.Since(began).Seconds())
	}
	return nil
}

// choose refuses at once what would otherwise fail minutes later.
func (b *bench) choose(names []string) (chosen []measure, err error) {
	if min(b.rounds, b.events, b.runs, b.agents/fleetRuns) < 1 || b.rate <= 0 || b.length <= 0 {
		return nil, errors.New("-rounds, -events, -runs, -agents, -rate and -length must be above zero")
	}
	for _, name := range names {
		i := slices.IndexFunc(measures, func(m measure) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no measure %q; -help lists them, and flags come first", name)
		}
		chosen = append(chosen, measures[i])
	}
	if chosen == nil {
		chosen = measures[:len(measures)-1]
	}
	for _, m := range chosen {
		switch m.name {
		case "steps", "recover":
			err = findPeers(b.peers)
		case "freeze":
			_, err = readShapes(b.shapes)
		case "workspace":
			err = errors.Join(findProgram("rg", "install ripgrep"), findProgram("git", "install it"))
		case "gateway":
			err = findProgram("mitmdump", "install mitmproxy")
		}
		if slices.Contains([]string{"large", "workspace", "gateway", "long", "home", "prompt"}, m.name) {
			err = errors.Join(err, findProgram(b.remit, `build it with "./task build", and name it with -remit`))
		}
		if err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: bench [flags] [measure...]\n\nMeasures:\n")
	for _, m := range measures {
		fmt.Fprintf(os.Stderr, "  %-9s %s\n", m.name, m.about)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}
