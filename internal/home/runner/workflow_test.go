package runner_test

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/engagement"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

// engage starts a run from an engagement, whose objective is "review".
func (r *rig) engage(text string) (*runner.Job, error) {
	file := filepath.Join(filepath.Dir(r.workspace), "engagement.yaml")
	r.write(file, "objective: review\nworkspace: shop\n"+text)
	e, err := engagement.Load(file)
	require.NoError(r.t, err)
	return r.Start(r.t.Context(), runner.Request{File: e})
}

func (r *rig) engaged(text string) *audit.Run {
	job, err := r.engage(text)
	require.NoError(r.t, err)
	return r.finish(job)
}

// underWay starts an engagement in the background. interrupt returns once it has stopped.
func (r *rig) underWay(text string) (id string, interrupt func()) {
	job, err := r.engage(text)
	require.NoError(r.t, err)
	return job.ID(), r.beside(job)
}

func (r *rig) beside(job *runner.Job) (interrupt func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		if err := job.Do(ctx); ctx.Err() == nil {
			assert.NoError(r.t, err)
		}
	})
	interrupt = func() {
		cancel()
		done.Wait()
	}
	r.t.Cleanup(interrupt)
	return interrupt
}

// until returns the first view of a run of which holds is true.
func (r *rig) until(id string, holds func(*audit.Run) bool) (found *audit.Run) {
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	last, _ := r.Await(ctx, id, nil, func(run *audit.Run) {
		if found == nil && holds(run) {
			found = run
			stop()
		}
	})
	require.NotNil(r.t, found, "it ended as %+v", last)
	return found
}

const diamond = `steps:
- {id: report, agent: reader, task: write, needs: [left, right]}
- {id: left, agent: bare, task: left, needs: first}
- {id: right, agent: bare, task: right, needs: first}
- {id: first, agent: bare, task: first}
`

func TestStepsRunSideBySideAndPassTheirWorkOn(t *testing.T) {
	t.Parallel()
	play := Play{
		"first": {Call("write_file", `{"path":"map.txt","content":"the map"}`), Say("First, says $alpha.")},
		"left":  {blocking, Say("Left.")}, "right": {blocking, Call("read_file", `{"path":"/delegations/D-001/map.txt"}`), Say("Right, says $alpha.")},
		"write": {Say("The report.")},
	}
	r := newRig(t).agent("bare").agent("reader", "alpha").serve("anthropic", play.Reply).open()
	id, _ := r.underWay(diamond)
	r.untilBlocked(id, "D-002")
	r.untilBlocked(id, "D-003")
	report := r.view(id).Delegations[3]
	assert.Equal(t, []any{"report", audit.Waiting, "steps: left, right"}, []any{report.Step.ID, report.Status, report.Reason})
	assert.NotEmpty(t, report.Snapshot.Manifest, "it is frozen from the start")
	r.write(r.outputFile(id, "D-002", "go"), "")
	r.write(r.outputFile(id, "D-003", "go"), "")

	run := r.awaited(id)
	assert.Equal(t, "The report.", run.Result)
	assert.Nil(t, run.Root)
	assert.Contains(t, toolResults(r.lastRequest(play, "right"))[1], "the map")
	assert.Contains(t, strings.Join(said(r, id, 3), "\n"), `"step":"right","agent":"bare","status":"completed","result":"Right, says $alpha."`)
	assert.Empty(t, run.Delegations[3].LoadedSkills, "another step's words activate nothing")
	r.sound(id)
}

func TestWhatNeedsAFailureIsSkippedAndRunsOnceItIsMended(t *testing.T) {
	t.Parallel()
	play := Play{"first": {Say("First.")}, "right": {Say("Right.")}, "write": {Say("The report.")}, "tally": {Say("Some."), Say("All.")}}
	r := newRig(t).agent("bare").agent("reader").inProcess(func(req model.Request) (model.Reply, error) { return play.Reply(req) }).open()
	run := r.engaged(diamond + "- {id: tally, agent: bare, task: tally, after: [report]}\n")
	assert.Equal(t, []audit.Status{audit.Failed, audit.Completed, audit.Failed, audit.Completed, audit.Skipped, audit.Completed}, statuses(run))
	assert.Equal(t, "step_failed", run.Error.Code)
	assert.Contains(t, run.Error.Message, `step "left" (D-002)`)
	assert.Equal(t, `it needs the step "left", which did not complete`, run.Delegations[3].Reason)
	r.sound(run.ID)

	play["left"] = []model.Reply{Say("Left.")}
	run = r.resume(runner.Resumption{Run: run.ID})
	assert.Equal(t, "All.", run.Result)
	assert.Equal(t, []int{1, 1}, []int{run.Delegations[0].Usage.Requests, run.Delegations[2].Usage.Requests}, "what had completed is left alone")
	r.sound(run.ID)
}

func TestAWorkflowSurvivesACrashAtEveryAppend(t *testing.T) {
	t.Parallel()
	play := Play{"first": {Say("First.")}, "left": {Say("Left.")}, "right": {Say("Right.")}, "write": {Say("The report.")}}
	f := &fuse{left: -1}
	var sent atomic.Int64
	r := newRig(t).agent("bare").agent("reader").inProcess(func(req model.Request) (model.Reply, error) {
		sent.Add(1)
		return play.Reply(req)
	})
	r.env["REMIT_SANDBOX"], r.options.Log.Intercept = "none", f.intercept
	r.open()
	for n := 0; ; n++ {
		sent.Store(0)
		job, err := r.engage(diamond + "budget: {requests: 6}\n") // a crash can lose those of the two steps that run side by side
		require.NoError(t, err)
		if job.Do(f.set(t.Context(), n, n%2 == 0)) == nil {
			require.Greater(t, n, 20)
			return
		}
		f.set(t.Context(), -1, false)
		run := r.resume(runner.Resumption{Run: job.ID()})
		require.Equal(t, []any{"The report.", 4, 4}, []any{run.Result, len(run.Delegations), run.Usage.Requests - run.Usage.Unmetered}, "crash at append %d", n)
		require.GreaterOrEqual(t, run.Usage.Requests, int(sent.Load()), "each request that was sent counts")
		require.Len(t, said(r, run.ID, 3), 2, "its task, and once what came before")
		r.sound(run.ID)
	}
}

func TestAStopCancelsTheStepsThatWait(t *testing.T) {
	t.Parallel()
	play := Play{"first": {blocking, Say("First.")}, "left": {Say("Left.")}, "right": {Say("Right.")}, "write": {Say("The report.")}}
	r := newRig(t).agent("bare").agent("reader").serve("openai", play.Reply).open()
	id, _ := r.underWay(diamond)
	r.untilBlocked(id, "D-001")
	run, err := r.Stop(t.Context(), id, "")
	require.NoError(t, err)
	assert.Equal(t, []audit.Status{audit.Cancelled, audit.Cancelled, audit.Cancelled, audit.Cancelled, audit.Cancelled}, statuses(run))
	r.sound(id)
	assert.Equal(t, "The report.", r.resume(runner.Resumption{Run: id}).Result)
	assert.Len(t, said(r, id, 1), 2, "a step that was cancelled unstarted still gets its task, once")
	r.sound(id)
}

func TestAnEngagementThatCannotRunWritesNothing(t *testing.T) {
	t.Parallel()
	r := smallRig(t)
	r.env["REMIT_SANDBOX"] = "none"
	for text, want := range map[string]string{
		"steps:\n- {id: a, agent: reader, task: t}\n- {id: b, agent: raeder, task: t}":                        `agent_not_found .*engagement.yaml:5: step "b": .*did you mean "reader"`,
		"steps:\n- {id: a, agent: reader, task: t, skills: [beta]}":                                           `skill_not_found .*engagement.yaml:4`,
		"budget: {delegations: 1}\nsteps: [{id: a, agent: reader, task: t}, {id: b, agent: reader, task: t}]": `budget_exhausted`,
		"budget: {cost: 5}": `price_missing`, "scope: {allow: [shop.example]}": `scope_needs_bubblewrap`,
	} {
		_, err := r.engage(text)
		require.Error(t, err, text)
		assert.Regexp(t, want, fault.Code(err)+" "+fault.From(err).Text())
	}
	ids, err := r.IDs(t.Context())
	require.NoError(t, err)
	assert.Empty(t, ids)
}

func TestOnlyAnEngagementMakesTheWorkspaceWritable(t *testing.T) {
	t.Parallel()
	play := Play{"edit": {Call("exec", shell(`echo x > "$WORKSPACE/new.txt"`)), Say("Done.")}}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	e := &engagement.Engagement{Objective: "edit", Workspace: r.workspace, Rules: event.Rules{Writable: true}}
	job, err := r.Start(t.Context(), runner.Request{File: e, Agent: "bare"})
	require.NoError(t, err)
	id := r.finish(job).ID
	assert.FileExists(t, filepath.Join(r.workspace, "new.txt"))
	drift, err := r.Drift(t.Context(), id, "D-001")
	require.NoError(t, err)
	assert.False(t, drift.Drifted, "the rules in a prompt are not the library's")
}

func TestNoStaleReportOutlastsAMendedStep(t *testing.T) {
	t.Parallel()
	for _, named := range []string{"", "D-001"} {
		play := Play{"work": {Call("glob", `{"pattern":"*"}`)}, "write": {Say("Nothing."), Say("A flaw.")}}
		r := newRig(t).agent("bare").inProcess(func(req model.Request) (model.Reply, error) { return play.Reply(req) }).open()
		run := r.engaged("budget: {requests: 2, reserve: 50%}\nsteps: [{id: a, agent: bare, task: work}, {id: r, agent: reporting, task: write, needs: a}]")
		require.Equal(t, "Nothing.", run.Delegations[1].Result)
		run = r.resume(runner.Resumption{Run: run.ID, Choices: runner.Choices{Budget: []string{"requests=20"}}})
		require.Equal(t, []audit.Status{audit.Failed, audit.Failed, audit.Skipped}, statuses(run))

		play["work"] = append(play["work"], Say("Found one."))
		assert.Equal(t, "A flaw.", r.resume(runner.Resumption{Run: run.ID, Delegation: named}).Result)
		r.sound(run.ID)
	}
}
