package runner_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

var guardedPlay = Play{"work": {
	Call("exec", shell("echo free >> ran"), "exec", shell("echo  'guarded' >> ran"), "exec", shell("echo guarded again >> ran")), Say("Done."),
}}

const guarded = "approvals: [{command: echo guarded}]\nsteps: [{id: s, agent: bare, task: work}]\n"

func (r *rig) asked(id string, n int) audit.Approval {
	run := r.until(id, func(run *audit.Run) bool { return len(run.Delegations[0].Approvals) == n })
	assert.Equal(r.t, []any{audit.Waiting, "approval", audit.Waiting}, []any{run.Status, run.Reason, run.Delegations[0].Status})
	return run.Delegations[0].Approvals[n-1]
}

func (r *rig) ran(id string) string {
	text, _ := os.ReadFile(r.outputFile(id, "D-001", "ran"))
	return string(text)
}

func TestACallWaitsForItsApproval(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").serve("anthropic", guardedPlay.Reply).open()
	id, _ := r.underWay(guarded)
	first := r.asked(id, 1)
	assert.Equal(t, "free\n", r.ran(id))
	_, err := r.Decide(t.Context(), id, runner.Decision{Approved: true, Actor: "lead"})
	require.NoError(t, err)

	second := r.asked(id, 2)
	_, err = r.Decide(t.Context(), id, runner.Decision{Request: fmt.Sprint("D-001:", first.Request), Approved: true})
	assert.Equal(t, "approval_not_pending", fault.Code(err), "an answer is for one request only")
	assert.Contains(t, fault.From(err).Hint, fmt.Sprint("D-001:", second.Request))
	_, err = r.Decide(t.Context(), id, runner.Decision{Request: "1", Reason: "Not on a Friday.", Actor: "client"})
	require.NoError(t, err)

	all := r.awaited(id).Delegations[0].Approvals
	assert.Equal(t, []any{audit.Approved, "lead", audit.Denied, "client"}, []any{all[0].Verdict, all[0].Actor, all[1].Verdict, all[1].Actor})
	assert.Equal(t, "free\nguarded\n", r.ran(id))
	assert.Regexp(t, "approval_denied.*Not on a Friday", toolResults(r.lastRequest(guardedPlay, "work"))[2])
	r.sound(id)
}

func TestARequestIsDeniedWhenItsTimeIsUp(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").serve("openai", guardedPlay.Reply).open()
	run := r.engaged("approvals: {timeout: 20ms, require: [{command: echo guarded}]}\nsteps: [{id: s, agent: bare, task: work}]\n")
	assert.Equal(t, audit.TimedOut, run.Delegations[0].Approvals[1].Verdict)
	assert.Equal(t, "free\n", r.ran(run.ID))
}

func TestARequestIsStillPendingAfterACrash(t *testing.T) {
	t.Parallel()
	f := &fuse{left: -1}
	r := newRig(t).agent("bare").serve("openai", guardedPlay.Reply)
	r.options.Log.Intercept = f.intercept
	crash := func(interrupt func()) {
		f.set(t.Context(), 0, false) // it can store nothing more, as if it had been killed
		interrupt()
		f.set(t.Context(), -1, false)
		r.open()
	}
	resume := func(id string) func() {
		job, _, err := r.Resume(t.Context(), runner.Resumption{Run: id})
		require.NoError(t, err)
		return r.beside(job)
	}
	id, interrupt := r.open().underWay(guarded)
	first := r.asked(id, 1)
	crash(interrupt)
	assert.Equal(t, &first, r.view(id).Delegations[0].PendingApproval())
	plan, err := r.Plan(t.Context(), runner.Resumption{Run: id})
	require.NoError(t, err)
	assert.Len(t, plan.Steps[0].Held, 1)

	interrupt = resume(id)
	assert.Equal(t, first, r.asked(id, 1))
	crash(interrupt)
	_, err = r.Decide(t.Context(), id, runner.Decision{Approved: true})
	require.NoError(t, err, "it can be answered while no process has the run")
	resume(id)
	assert.Equal(t, audit.Completed, r.awaited(id).Status)
	assert.Equal(t, "free\nguarded\n", r.ran(id))
	assert.Contains(t, toolResults(r.lastRequest(guardedPlay, "work"))[2], "tool_not_started")
	r.sound(id)
}
