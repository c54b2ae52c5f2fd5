package runner_test

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

func TestARunGoesOnWhenItsKeyIsMended(t *testing.T) {
	play := Play{
		"review":  {delegating("bare", "read it"), Say("Done.")},
		"read it": {Call("exec", shell("echo once >> log")), Say("Read.")},
	}
	var revoked atomic.Bool
	r := newRig(t).agent("bare").serve("anthropic", func(req model.Request) (model.Reply, error) {
		if _, step := play.Step(req); step == 1 && revoked.Load() {
			return model.Reply{}, Status(401)
		}
		return play.Reply(req)
	}).open()
	revoked.Store(true)
	run := r.run("review", "")
	r.sound(run.ID)
	require.Equal(t, audit.Failed, run.Status)
	assert.Equal(t, "model_auth_failed", run.Error.Code)
	assert.Contains(t, run.Error.Message, "ANTHROPIC_API_KEY")

	revoked.Store(false)
	run = r.resume(runner.Resumption{Run: run.ID})
	r.sound(run.ID)
	assert.Equal(t, audit.Completed, run.Status)
	require.Len(t, run.Delegations, 1)
	assert.Equal(t, "Read.", run.Delegations[0].Result)
	messages := r.lastRequest(play, "review").Messages
	assert.Contains(t, messages[len(messages)-1].Text, `"result":"Read."`, "the root hears of the mended delegation")
	log, err := os.ReadFile(filepath.Join(r.Folder(run.ID), "D-001/output/log"))
	require.NoError(t, err)
	assert.Equal(t, "once\n", string(log))
}

func TestAnUnknownModelCanBeReplaced(t *testing.T) {
	play := Play{"review": {delegating("bare", "read it"), Say("Done.")}, "read it": {Say("Read.")}}
	for name, agent := range map[string]string{"review": "", "read it": "bare"} {
		r := newRig(t).agent("bare").serve("openai", func(req model.Request) (model.Reply, error) {
			if req.Settings.Name != "right" {
				return model.Reply{}, Status(404)
			}
			return play.Reply(req)
		}).open()
		run := r.run(name, agent)
		require.Equal(t, "model_not_found", run.Error.Code)
		run = r.resume(runner.Resumption{Run: run.ID, Choices: runner.Choices{Model: "openai/right"}})
		r.sound(run.ID)
		assert.Equal(t, audit.Completed, run.Status)
		assert.Equal(t, "openai/right", run.Delegations[0].Model)
	}
}

func TestReasoningGoesBackUnchangedAfterAResume(t *testing.T) {
	for api, reasoning := range map[string]model.Reasoning{
		"openai":    {Kind: "reasoning_content"},
		"anthropic": {Kind: "thinking", Text: "Let me see.", Signature: "c2lnbmVk"},
	} {
		first := Call("glob", `{"pattern":"*"}`)
		first.Reasoning = []model.Reasoning{reasoning}
		play := Play{"read it": {first, Say("Read."), Say("Again.")}}
		r := newRig(t).agent("bare").serve(api, play.Reply).open()
		run := r.run("read it", "bare")
		run = r.open().resume(runner.Resumption{Run: run.ID, Delegation: "D-001", Message: "More."})
		r.sound(run.ID)
		assert.Equal(t, "Again.", run.Result)
		assert.Equal(t, first.Reasoning, r.lastRequest(play, "read it").Messages[1].Reasoning)
	}
}

func TestRetriesAreRecordedAndHalfAReplyIsNot(t *testing.T) {
	var asked atomic.Int32
	r := newRig(t).agent("bare").serve("openai", func(model.Request) (model.Reply, error) {
		switch asked.Add(1) {
		case 1:
			return model.Reply{}, Status(429)
		case 2:
			return Say("Half of"), ErrCut
		}
		return Say("Whole."), nil
	}).open()
	run := r.run("read it", "bare")
	r.sound(run.ID)
	session := run.Delegations[0].SessionID
	assert.Equal(t, "Whole.", run.Result)
	assert.Len(t, dataOf[event.AssistantMessage](r, run.ID, session), 1)
	retries := dataOf[event.ModelRetry](r, run.ID, session)
	require.Len(t, retries, 2)
	assert.Equal(t, "model_rate_limited", retries[0].Code)
	assert.Positive(t, retries[0].WaitMS)
}

func TestAnInterruptedRun(t *testing.T) {
	play := Play{
		"review":  {delegating("bare", "read it"), Say("Done.")},
		"read it": {Call("glob", `{"pattern":"*"}`), Say("Read.")},
	}
	ctx, interrupt := context.WithCancel(t.Context())
	var id atomic.Pointer[string]
	r := newRig(t).agent("bare")
	r.inProcess(func(req model.Request) (model.Reply, error) {
		if task, step := play.Step(req); task == "read it" && step == 1 && ctx.Err() == nil {
			_, _, err := r.Resume(ctx, runner.Resumption{Run: *id.Load()})
			assert.Equal(t, "run_busy", fault.Code(err), "a live run cannot be taken over")
			assert.Equal(t, audit.Running, r.view(*id.Load()).Status)
			interrupt()
			return model.Reply{}, ctx.Err()
		}
		return play.Reply(req)
	}).open()
	job, err := r.Start(ctx, asking("review", "", runner.Choices{Workspace: r.workspace}))
	require.NoError(t, err)
	id.Store(new(job.ID()))
	require.ErrorIs(t, job.Do(ctx), context.Canceled)

	run := r.view(job.ID())
	assert.Equal(t, audit.Interrupted, run.Status)
	assert.Equal(t, audit.Interrupted, run.Delegations[0].Status)
	v, err := audit.Verify(t.Context(), r.Record(run.ID))
	require.NoError(t, err)
	assert.True(t, v.OK && v.Open)
	_, _, err = r.Resume(t.Context(), runner.Resumption{Run: run.ID, Message: "More."})
	assert.Equal(t, "turn_unfinished", fault.Code(err))
	_, _, err = r.Resume(t.Context(), runner.Resumption{Run: run.ID, Delegation: "D-001", Choices: runner.Choices{Model: "openai/other"}})
	assert.Equal(t, "turn_unfinished", fault.Code(err))

	require.NoError(t, os.Rename(r.workspace, r.workspace+"-moved"))
	_, _, err = r.Resume(t.Context(), runner.Resumption{Run: run.ID})
	assert.Equal(t, "workspace_not_found", fault.Code(err))
	run = r.resume(runner.Resumption{Run: run.ID, Choices: runner.Choices{Workspace: r.workspace + "-moved"}})
	r.sound(run.ID)
	assert.Equal(t, "Done.", run.Result)
	require.Len(t, r.warnings, 1, "the folder moved, but its content is the same")
	assert.Equal(t, "workspace_changed", fault.Code(r.warnings[0]))
}

func TestAnotherHomesRunChoosesNeitherFolderNorSandbox(t *testing.T) {
	play := Play{"read it": {Say("Read."), Say("Again.")}}
	theirs := newRig(t).agent("bare").inProcess(play.Reply)
	theirs.env["REMIT_SANDBOX"] = "none"
	run := theirs.open().run("read it", "bare")

	ours := newRig(t).inProcess(play.Reply)
	delete(ours.env, "REMIT_SANDBOX")
	ours.open()
	_, err := audit.Import(t.Context(), ours.Log, theirs.Record(run.ID))
	require.NoError(t, err)
	t.Chdir(ours.workspace)
	if anySandbox() == "none" {
		t.Skip("no sandbox works here")
	}
	run = ours.resume(runner.Resumption{Run: run.ID, Message: "More."})
	ours.sound(run.ID)
	assert.Equal(t, anySandbox(), run.Sandbox)
	assert.Equal(t, ours.workspace, run.Workspace.Path)
}

func TestAPlanNamesTheCommandThatACleanStopCutShort(t *testing.T) {
	t.Parallel()
	r := scopedRig(t, Play{"work": {Call("exec", shell("touch started; sleep 600")), Say("Done.")}})
	ctx, interrupt := context.WithCancel(t.Context())
	job, err := r.Start(ctx, asking("work", "bare", runner.Choices{Workspace: r.workspace}))
	require.NoError(t, err)
	done := make(chan error)
	go func() { done <- job.Do(ctx) }()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(r.Folder(job.ID()), "D-001", "output", "started"))
		return err == nil
	}, time.Minute, 10*time.Millisecond)
	interrupt()
	require.ErrorIs(t, <-done, context.Canceled)

	plan, err := r.Plan(t.Context(), runner.Resumption{Run: job.ID()})
	require.NoError(t, err)
	require.Len(t, plan.Steps[0].Unknown, 1)
	assert.Contains(t, plan.Steps[0].Unknown[0].Arguments, "sleep 600")
}
