package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const trialVariable = "REMIT_BENCH_TRIAL"

// trial is one process's work.
type trial struct {
	Kind    string
	Engine  string
	Dir     string // its own folder
	Address string // of the engine's server, if it has one
	Proxy   string // that leads there
	Program string
	Effects bool // the tool has them
	Size    int
	Rounds  int
	Shapes  string
	Length  time.Duration
	Rate    float64
	Profile string
}

// figures are what a trial found, by name.
type figures map[string]float64

var trials = map[string]func(context.Context, trial) (figures, error){
	"steps": stepsTrial, "commits": commitsTrial, "freeze": freezeTrial, "crash": crashTrial, "restart": restartTrial,
	"fill": fillTrial, "rebuild": rebuildTrial, "verify": verifyTrial, "fleet": fleetTrial, "steady": steadyTrial,
	"delegations": manyDelegations, "session-steps": manySteps, "skills": manySkills, "runs": manyRuns,
	"load": loadTrial, "home": homeTrial, "long": longTrial,
}

// try runs t in a new process.
func (b *bench) try(ctx context.Context, t trial) (figures, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if b.profiles != "" {
		t.Profile = filepath.Join(b.profiles, fmt.Sprintf("%s-%s-%d-%t", t.Kind, t.Engine, t.Size, t.Effects))
	}
	encoded, _ := json.Marshal(t) // it holds only strings and numbers
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), trialVariable+"="+string(encoded)), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("the trial %s %s: %w", t.Kind, t.Engine, err)
	}
	var found figures
	return found, json.Unmarshal(out, &found)
}

// afresh runs t in a new folder. The folder stays until the end, since deleting it would slow the next trial.
func (b *bench) afresh(ctx context.Context, t trial) (_ figures, err error) {
	if t.Dir, err = b.folder(); err != nil {
		return nil, err
	}
	return b.try(ctx, t)
}

// folder first has the disk finish what earlier trials left it to write.
func (b *bench) folder() (string, error) {
	if err := syncDisk(b.dir); err != nil {
		return "", err
	}
	return os.MkdirTemp(b.dir, "")
}

func syncDisk(path string) error { return command("sync", "-f", path) }

func command(name string, args ...string) error { return finish(exec.Command(name, args...)) }

func finish(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return nil
}

func findProgram(name, hint string) error {
	if _, err := exec.LookPath(name); err != nil {
		return fmt.Errorf("%w; %s", err, hint)
	}
	return nil
}

// beTrial is the other side of try.
func beTrial(ctx context.Context) (err error) {
	var t trial
	if err := json.Unmarshal([]byte(os.Getenv(trialVariable)), &t); err != nil {
		return err
	}
	if t.Profile != "" {
		stop, err := profile(t.Profile)
		if err != nil {
			return err
		}
		defer stop()
	}
	found, err := trials[t.Kind](ctx, t)
	if err != nil {
		return err
	}
	found["peak MiB"] = memory("VmHWM")
	return json.NewEncoder(os.Stdout).Encode(found)
}

func profile(path string) (stop func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	cpu, err := os.Create(path + ".cpu.prof")
	if err != nil {
		return nil, err
	}
	allocs, err := os.Create(path + ".allocs.prof")
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		if err := errors.Join(pprof.Lookup("allocs").WriteTo(allocs, 0), allocs.Close(), cpu.Close()); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
		}
	}, pprof.StartCPUProfile(cpu)
}

// memory is one of the kernel's figures for this process, in MiB.
func memory(name string) float64 {
	kib, _ := strconv.ParseFloat(strings.TrimSuffix(procField("/proc/self/status", name), " kB"), 64)
	return kib / 1024
}

func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// cost runs work, and says what it took.
func cost(work func() error) (figures, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began, cpu := time.Now(), cpuTime()
	err := work()
	took := figures{"ms": ms(time.Since(began)), "CPU ms": ms(cpuTime() - cpu)}
	runtime.ReadMemStats(&after)
	took["allocated MiB"] = float64(after.TotalAlloc-before.TotalAlloc) / (1 << 20)
	return took, err
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }
