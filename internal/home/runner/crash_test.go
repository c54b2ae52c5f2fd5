package runner_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

var errCrash = errors.New("crash")

// fuse lets a number of appends through, and then nothing, as if the process had died.
type fuse struct {
	mu     sync.Mutex
	left   int  // negative for no crash
	after  bool // the last append lands, but is never acknowledged
	blown  bool
	cancel context.CancelFunc
}

func (f *fuse) set(ctx context.Context, left int, after bool) context.Context {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.left, f.after, f.blown = left, after, false
	ctx, f.cancel = context.WithCancel(ctx)
	return ctx
}

func (f *fuse) intercept(commit func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blown {
		return errCrash
	}
	if f.left--; f.left != -1 {
		return commit()
	}
	if f.after {
		if err := commit(); err != nil {
			return err
		}
	}
	f.blown = true
	f.cancel()
	return errCrash
}

// crashPlay has two batches of workers, the second in the background, whose steps mix calls with and without effects.
func crashPlay(random *rand.Rand) Play {
	play := Play{"review": {delegating("reader", "a", "reader", "b", "bare", "c"),
		Call("delegate", `{"tasks":[{"agent":"reader","task":"d"}],"background":true}`, "await", `{"delegation":"D-004"}`),
		Call("message", `{"delegation":"D-004","text":"And?"}`, "await", `{"delegation":"D-004"}`), Say("Done.")}}
	for _, task := range []string{"a", "b", "c", "d"} {
		effect := func(n int) []string { return []string{"exec", shell(fmt.Sprintf("echo %s%d >> ran", task, n))} }
		steps := [][]string{
			{"skill", named("alpha"), "skill", named("absent")},
			append(append(effect(1), "skill", named("beta")), "write_file", `{"path":"note","content":"x"}`),
			{"read_file", `{"path":"/workspace/app.py"}`},
		}
		random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		for _, calls := range steps[:2+random.IntN(2)] {
			play[task] = append(play[task], Call(calls...))
		}
		play[task] = append(play[task], Say("Result of "+task))
	}
	play["b"] = append(play["b"], Call("exec", shell("echo b2 >> ran")), Say("Second result of b"))
	play["d"] = append(play["d"], Say("Second result of d"))
	return play
}

// outcome is what must not depend on crashes.
type outcome struct {
	Status      audit.Status
	Result      string
	Delegations []string
	Calls       []string
	results     []event.ToolResult
}

func outcomeOf(r *rig, run *audit.Run) (o outcome) {
	o.Status, o.Result = run.Status, run.Result
	sessions := []string{run.Root.SessionID}
	for _, d := range run.Delegations {
		o.Delegations = append(o.Delegations, fmt.Sprint(d.ID, d.AgentID, d.Task, d.Status, d.Result, d.LoadedSkills, len(d.SkillCalls), d.Usage))
		sessions = append(sessions, d.SessionID)
	}
	events := r.events(run.ID)
	for i, session := range sessions {
		var ran []byte
		if i > 0 {
			ran, _ = os.ReadFile(filepath.Join(r.Folder(run.ID), event.DelegationID(i), "output", "ran"))
		}
		calls, results := decoded[event.ToolCall](r, events, session), decoded[event.ToolResult](r, events, session)
		require.Len(r.t, results, len(calls))
		for j, call := range calls {
			o.Calls, o.results = append(o.Calls, call.Name+call.Arguments), append(o.results, results[j])
			if call.Name == "exec" {
				allowed := map[string][]int{"": {1}, "tool_outcome_unknown": {0, 1}, "tool_not_started": {0}}[results[j].Code]
				require.Contains(r.t, allowed, strings.Count(string(ran), strings.Fields(call.Arguments)[1]), "times that %s ran", call.Arguments)
			}
		}
	}
	return o
}

func TestCrashAtEveryAppend(t *testing.T) {
	for seed, after := range []bool{false, true} {
		t.Run(fmt.Sprintf("after=%v", after), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 2))
			play, f := crashPlay(random), &fuse{left: -1}
			r := newRig(t).agent("reader", "alpha", "beta").agent("bare").serve(bothAPIs[seed], play.Reply)
			r.options.Log.Intercept, r.options.Sandbox = f.intercept, new("") // one probe of the sandbox for all its runs
			r.open()
			coldResume := func(id string) runner.Resumption {
				return runner.Resumption{Run: id, Delegation: "D-002", Message: "More."}
			}
			unbroken := outcomeOf(r, r.resume(coldResume(r.run("review", "").ID)))
			require.Equal(t, "Done.", unbroken.Result)

			marked := map[string]int{}
			for n := 0; ; n++ {
				// One life of the process: the run, and then a cold resume of it.
				var id string
				live := func(ctx context.Context) error {
					for {
						job, err := nextJob(ctx, r, &id, coldResume)
						if job == nil {
							return err
						}
						if err := job.Do(ctx); err != nil {
							return err
						}
					}
				}
				if live(f.set(t.Context(), n, after)) == nil {
					require.Greater(t, n, 50, "the run has fewer appends than it should")
					break
				}
				_ = live(f.set(t.Context(), random.IntN(12), random.IntN(2) == 0)) // and a crash in the recovery
				require.NoError(t, live(f.set(t.Context(), -1, false)), "crash at append %d", n)

				r.sound(id)
				got := outcomeOf(r, r.view(id))
				for i, result := range got.results {
					if result.Code == "tool_outcome_unknown" || result.Code == "tool_not_started" {
						require.Regexp(t, "^(exec|write_file)", got.Calls[i], "only a call with effects is left unfinished")
						marked[result.Code]++
					} else if !strings.Contains(result.Text, `"agent"`) { // a report says whether there is output
						require.Equal(t, unbroken.results[i].Text, result.Text, "crash at append %d", n)
					}
				}
				got.results = unbroken.results
				require.Equal(t, unbroken, got, "crash at append %d", n)
			}
			require.Positive(t, marked["tool_outcome_unknown"])
			require.Positive(t, marked["tool_not_started"])
		})
	}
}

// nextJob does what an operator would after looking at the run. It returns nil when all is done.
func nextJob(ctx context.Context, r *rig, id *string, coldResume func(string) runner.Resumption) (*runner.Job, error) {
	if *id == "" {
		before, _ := r.IDs(r.t.Context())
		job, err := runner.New(r.App, runner.Settings{Workers: 2}).Start(ctx, asking("review", "", runner.Choices{Workspace: r.workspace}))
		if now, _ := r.IDs(r.t.Context()); len(now) > len(before) {
			*id = now[0]
		}
		return job, err
	}
	resumption := runner.Resumption{Run: *id}
	if run := r.view(*id); run.Status == audit.Completed && run.Delegations[1].Result == "Result of b" {
		resumption = coldResume(*id)
	} else if run.Status != audit.Completed {
		require.Equal(r.t, audit.Interrupted, run.Status)
	}
	job, _, err := r.Resume(ctx, resumption)
	return job, err
}
