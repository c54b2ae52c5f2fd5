package runner_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/orchestrator"
)

// blocking is a command that leaves a mark and then waits for the file "go".
var blocking = Call("exec", shell("touch started; until [ -e go ]; do sleep 0.02; done"))

func (r *rig) host(workers int) *host.Host {
	h, err := host.ForServer(r.App, runner.Settings{Workspace: r.workspace, Workers: workers})
	require.NoError(r.t, err)
	r.t.Cleanup(h.Close)
	return h
}

func (r *rig) hosted(h *host.Host, order runner.Request) string {
	taken, err := h.Start(r.t.Context(), by(access.Local, order))
	require.NoError(r.t, err)
	return taken.Run
}

func (r *rig) outputFile(run, delegation, name string) string {
	return filepath.Join(r.Folder(run), delegation, "output", name)
}

func (r *rig) untilBlocked(run, delegation string) {
	require.Eventually(r.t, func() bool {
		_, err := os.Stat(r.outputFile(run, delegation, "started"))
		return err == nil
	}, time.Minute, 5*time.Millisecond)
}

func (r *rig) awaited(run string, delegations ...string) *audit.Run {
	view, err := r.Await(r.t.Context(), run, delegations, nil)
	require.NoError(r.t, err)
	return view
}

func statuses(run *audit.Run) []audit.Status {
	all := []audit.Status{run.Status}
	for _, d := range run.Delegations {
		all = append(all, d.Status)
	}
	return all
}

func said(r *rig, run string, n int) (texts []string) {
	for _, m := range dataOf[event.UserMessage](r, run, r.view(run).Delegations[n].SessionID) {
		texts = append(texts, m.Text)
	}
	return texts
}

func TestMessagesReachAWorkerOnceAndInOrder(t *testing.T) {
	t.Parallel()
	play := Play{"work": {blocking, Say("First."), Say("Second."), Say("Third.")}}
	r := newRig(t).agent("bare").serve("anthropic", play.Reply).open()
	h := r.host(0)
	id := r.hosted(h, runner.Request{Objective: "work", Agent: "bare"})
	r.untilBlocked(id, "D-001")
	for _, text := range []string{"one", "two", "one"} {
		_, err := h.Send(t.Context(), asked(access.Identity{Name: "ci", Role: access.Admin}, runner.Resumption{Run: id, Delegation: "1", Message: text}))
		require.NoError(t, err)
	}
	r.write(r.outputFile(id, "D-001", "go"), "")
	assert.Equal(t, audit.Completed, r.awaited(id).Status)
	assert.Equal(t, []string{"work", "one", "two", "one"}, said(r, id, 0))
	assert.Equal(t, "ci", dataOf[event.DelegationMessage](r, id, id)[0].Actor)
	r.sound(id)
}

func TestCancelEndsOneDelegationAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	play := Play{
		"review": {delegating("bare", "slow", "bare", "queued", "bare", "quick"), Say("Done.")},
		"slow":   {blocking, Say("Went on.")}, "queued": {Say("Ran after all.")}, "quick": {Say("Quick.")},
	}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	h := r.host(1)
	id := r.hosted(h, runner.Request{Objective: "review"})
	r.untilBlocked(id, "D-001")
	for _, d := range []string{"D-002", "D-001"} { // the first has no worker yet
		_, err := r.Cancel(t.Context(), id, d, "ci")
		require.NoError(t, err)
	}
	run := r.awaited(id)
	assert.Equal(t, []audit.Status{audit.Completed, audit.Cancelled, audit.Cancelled, audit.Completed}, statuses(run))
	assert.Equal(t, []string{"started"}, run.Delegations[0].Output.Files)
	assert.Zero(t, run.Delegations[1].Usage.Requests)
	assert.Contains(t, toolResults(r.lastRequest(play, "review"))[0], `"delegation":"D-002","agent":"bare","status":"cancelled"`)
	r.sound(id)

	assert.Equal(t, "Went on.", r.resume(runner.Resumption{Run: id, Delegation: "D-001"}).Delegations[0].Result)
	assert.Contains(t, toolResults(r.lastRequest(play, "slow"))[0], "tool_outcome_unknown")
	assert.Equal(t, "Ran after all.", r.resume(runner.Resumption{Run: id, Delegation: "D-002"}).Delegations[1].Result)
	r.sound(id)
}

func TestTheRootSteersItsBackgroundWork(t *testing.T) {
	t.Parallel()
	play := Play{
		"review": {
			Call("delegate", `{"tasks":[{"agent":"bare","task":"slow"},{"agent":"bare","task":"quick"}],"background":true}`),
			Call("await", `{"delegation":"D-002"}`, "cancel", `{"delegation":"D-001"}`, "await", `{"delegation":"D-009"}`, "message", `{"delegation":"D-002"}`),
			Call("message", `{"delegation":"D-002","text":"More."}`), Say("Done."),
		},
		"slow": {blocking}, "quick": {Say("Quick."), Say("More, then.")},
	}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	run := r.run("review", "")
	assert.Equal(t, []audit.Status{audit.Completed, audit.Cancelled, audit.Completed}, statuses(run))
	assert.Equal(t, "More, then.", run.Delegations[1].Result, "a run waits for work that its root did not")
	results := toolResults(r.lastRequest(play, "review"))
	for i, want := range []string{"D-001, D-002", `"result":"Quick."`, `"status":"cancelled"`, "tool_arguments_invalid", "message_missing", "D-002 has the message"} {
		assert.Contains(t, results[i], want)
	}
	r.sound(run.ID)
}

func TestAStoppedRunIsSealedAndResumes(t *testing.T) {
	t.Parallel()
	play := Play{
		"review": {delegating("bare", "quick", "bare", "slow", "bare", "queued"), Say("Done.")},
		"quick":  {Say("Quick."), Say("An answer.")}, "slow": {blocking, Say("Went on.")}, "queued": {Say("At last.")},
	}
	for _, live := range []bool{true, false} {
		t.Run(fmt.Sprint("live=", live), func(t *testing.T) {
			r := newRig(t).agent("bare").serve("openai", play.Reply).open()
			h := r.host(1)
			id := r.hosted(h, runner.Request{Objective: "review"})
			r.untilBlocked(id, "D-002")
			if !live {
				h.Close()
			}
			run, err := r.Stop(t.Context(), id, "ci")
			require.NoError(t, err)
			stopped := []audit.Status{audit.Cancelled, audit.Completed, audit.Cancelled, audit.Cancelled}
			assert.Equal(t, stopped, statuses(run))
			assert.Equal(t, !live, len(run.Delegations[1].Output.Skipped) == 1, "files that are not stored are named")
			_, err = r.Check(t.Context())
			require.NoError(t, err)
			r.sound(id)

			run = r.resume(runner.Resumption{Run: id, Delegation: "D-001", Message: "A question."})
			assert.Equal(t, "An answer.", run.Delegations[0].Result)
			assert.Equal(t, stopped, statuses(run), "a question for one delegation restarts nothing else")
			assert.Equal(t, 1, run.Root.Usage.Requests)

			run = r.resume(runner.Resumption{Run: id})
			assert.Equal(t, []audit.Status{audit.Completed, audit.Completed, audit.Completed, audit.Completed}, statuses(run))
			assert.Equal(t, []string{"started"}, run.Delegations[1].Output.Files, "and are not lost")
			r.sound(id)
		})
	}
}

func TestWhatIsAskedOfAnInterruptedRunIsKept(t *testing.T) {
	t.Parallel()
	play := Play{"a": {blocking, Say("Heard.")}, "b": {blocking}}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	h := r.host(0)
	id := r.hosted(h, runner.Request{Objective: "outside", Client: "test", Tasks: []orchestrator.Task{{Agent: "bare", Task: "a"}, {Agent: "bare", Task: "b"}}})
	r.untilBlocked(id, "D-001")
	r.untilBlocked(id, "D-002")
	_, err := h.Send(t.Context(), asked(access.Local, runner.Resumption{Run: id, Delegation: "D-001", Message: "before"}))
	require.NoError(t, err)
	h.Close()
	run, err := r.Cancel(t.Context(), id, "D-002", "")
	require.NoError(t, err)
	assert.Equal(t, audit.Interrupted, run.Delegations[1].Status)

	_, err = r.open().host(0).Send(t.Context(), asked(access.Local, runner.Resumption{Run: id, Delegation: "D-001", Message: "after"}))
	require.NoError(t, err)
	run = r.awaited(id)
	assert.Equal(t, []audit.Status{audit.Completed, audit.Completed, audit.Cancelled}, statuses(run))
	assert.Equal(t, []string{"a", "before", "after"}, said(r, id, 0))
	r.sound(id)
}

func TestAnotherProgramPlaysTheRoot(t *testing.T) {
	t.Parallel()
	play := Play{"slow": {blocking, Say("Slow.")}, "quick": {Say("Quick.")}}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	h := r.host(0)
	_, err := h.Start(t.Context(), by(access.Local, runner.Request{Objective: "outside", Client: "test", Tasks: []orchestrator.Task{{Agent: "bare", Task: "quick"}, {Agent: "nobody", Task: "x"}}}))
	assert.Equal(t, "agent_not_found", fault.Code(err))
	ids, _ := r.IDs(t.Context())
	require.Empty(t, ids)

	id := r.hosted(h, runner.Request{Objective: "outside", Client: "test", Tasks: []orchestrator.Task{{Agent: "bare", Task: "slow"}}})
	add := func(run, agent string) ([]string, error) {
		taken, err := h.Send(t.Context(), asked(access.Local, runner.Resumption{Run: run, Tasks: []orchestrator.Task{{Agent: agent, Task: "quick"}}}))
		return taken.Delegations, err
	}
	_, err = add(id, "nobody")
	assert.Equal(t, "agent_not_found", fault.Code(err))
	ids, err = add(id, "bare")
	require.NoError(t, err)
	assert.Equal(t, []audit.Status{audit.Running, audit.Completed}, []audit.Status{r.awaited(id, ids...).Status, r.view(id).Delegations[1].Status})
	r.untilBlocked(id, "D-001")
	r.write(r.outputFile(id, "D-001", "go"), "")
	assert.Equal(t, "D-001 bare: Slow.\n\nD-002 bare: Quick.", r.awaited(id).Result)

	// Some find the run finished, some at work, and some as it finishes.
	var senders sync.WaitGroup
	for i := range 12 {
		senders.Go(func() {
			time.Sleep(time.Duration(i) * 7 * time.Millisecond)
			_, err := add(id, "bare")
			assert.NoError(t, err)
		})
	}
	senders.Wait()
	run := r.awaited(id)
	assert.Len(t, run.Delegations, 14)
	assert.NotContains(t, statuses(run), audit.Starting)
	r.sound(id)

	own := r.run("quick", "bare").ID
	_, err = add(own, "bare")
	assert.Equal(t, "run_has_root", fault.Code(err))
}

func TestAHostResumesWhatWasInterrupted(t *testing.T) {
	t.Parallel()
	waiting := make(chan struct{}, 1)
	r := newRig(t).agent("bare").inProcess(nil)
	r.options.Models = func(model.Settings) (model.Client, error) { return hanging(waiting), nil }
	h := r.open().host(0)
	id := r.hosted(h, runner.Request{Objective: "work", Agent: "bare"})
	<-waiting
	h.Close()
	require.Equal(t, audit.Interrupted, r.view(id).Status)
	file := filepath.Join(t.TempDir(), "open.zip")
	_, err := r.Export(t.Context(), id, file)
	require.NoError(t, err)

	resumed := func(r *rig) (ids []string) {
		require.NoError(t, r.host(0).ResumeInterrupted(t.Context(), func(run string, err error) {
			assert.NoError(t, err)
			ids = append(ids, run)
		}))
		return ids
	}
	assert.Equal(t, []string{id}, resumed(r.inProcess(Play{"work": {Say("Done.")}}.Reply).open()))
	assert.Equal(t, "Done.", r.awaited(id).Result)

	client := newRig(t).open()
	_, err = client.Import(t.Context(), file)
	require.NoError(t, err)
	assert.Empty(t, resumed(client), "another home's run is only read")
}

// hanging is a model that says that it has been asked, and never answers.
type hanging chan struct{}

func (h hanging) Complete(ctx context.Context, _ model.Request) (model.Reply, error) {
	h <- struct{}{}
	<-ctx.Done()
	return model.Reply{}, context.Cause(ctx)
}
