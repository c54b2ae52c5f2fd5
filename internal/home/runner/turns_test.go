package runner_test

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/orchestrator"
)

func TestAFollowUpThatFailsLeavesTheFirstResult(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").inProcess(Play{"look": {Say("Seen.")}}.Reply).open()
	run := r.resume(runner.Resumption{Run: r.run("look", "bare").ID, Message: "And now?"})
	assert.Equal(t, []any{audit.Failed, "Seen.", "Seen."}, []any{run.Status, run.Result, run.Delegations[0].Result})
	for _, turns := range [][]audit.Turn{run.Turns, run.Delegations[0].Turns} {
		require.Len(t, turns, 2)
		assert.Equal(t, []any{"look", "Seen.", "And now?", "", run.Error}, []any{turns[0].Question, turns[0].Result, turns[1].Question, turns[1].Result, turns[1].Error})
	}
	result, err := os.ReadFile(filepath.Join(r.Folder(run.ID), "D-001", "result.md"))
	require.NoError(t, err)
	assert.Regexp(t, `^Seen.\n\nIn a later turn, D-001 failed`, string(result))
	assert.Equal(t, "run_at_rest", run.Actions["stop"].Code)
	assert.True(t, run.Actions["resume"].Possible)
}

func TestAStopThatMeetsALargeBatchLeavesItWhole(t *testing.T) {
	t.Parallel()
	var tasks []string
	for i := range 1000 {
		tasks = append(tasks, "bare", fmt.Sprint(i, strings.Repeat(".", 700)))
	}
	var id string
	asked, appends := false, 0
	r := newRig(t).agent("bare").inProcess(func(model.Request) (model.Reply, error) {
		asked = true
		return delegating(tasks...), nil
	})
	r.options.Log.Intercept = func(commit func() error) error {
		err := commit()
		if asked && appends < 2 {
			if appends++; appends == 2 { // the root's call, and then the first message with reservations
				other, failed := app.Open(app.Options{Getenv: r.options.Getenv})
				if assert.NoError(t, failed) {
					o, _ := runner.New(other, runner.Settings{}).Steering(t.Context(), id)
					assert.NoError(t, o.Stop(t.Context(), id, ""))
					assert.NoError(t, other.Close())
				}
			}
		}
		return err
	}
	job, err := r.open().Start(t.Context(), asking("lead", "", runner.Choices{Workspace: r.workspace}))
	require.NoError(t, err)
	id = job.ID()
	run := r.finish(job)
	assert.Equal(t, audit.Cancelled, run.Status)
	assert.Len(t, dataOf[event.DelegationReserved](r, id, id), 1000)
	assert.Equal(t, tasks[1999], run.Delegations[999].Task)
	r.sound(id)
}

func TestADamagedSessionDoesNotKeepARunFromObeying(t *testing.T) {
	for _, live := range []bool{true, false} {
		t.Run(fmt.Sprint("live=", live), func(t *testing.T) {
			t.Parallel()
			r := newRig(t).agent("bare").serve("openai", Play{"work": {blocking}}.Reply).open()
			id, interrupt := r.underWay(sideBySide(3))
			for _, d := range []string{"D-001", "D-002", "D-003"} {
				r.untilBlocked(id, d)
			}
			session := r.view(id).Delegations[0].SessionID
			if !live {
				interrupt()
			}
			// A mark past its last event says that the session has lost its tail.
			r.loseTail(id, session)
			_, err := r.Run(t.Context(), id)
			require.Equal(t, "log_corrupt", fault.Code(err))

			assert.Equal(t, "scope_missing", fault.Code(failure(r.Narrow(t.Context(), id, orchestrator.Narrowing{Until: "now"}, event.Author{}))))
			_, err = r.Cancel(t.Context(), id, "D-002", "")
			require.NoError(t, err)
			run, err := r.Stop(t.Context(), id, "")
			require.NoError(t, err)
			assert.Equal(t, "log_corrupt", run.Error.Code)
			assert.Equal(t, audit.Cancelled, run.Delegations[1].Status)
			assert.Equal(t, audit.Cancelled, run.Delegations[2].Status)
			assert.Equal(t, "run_at_rest", run.Actions["stop"].Code)
		})
	}
}

func (r *rig) loseTail(run, session string) {
	line := fmt.Sprintf("%s 1000 %s", session, strings.Repeat("0", 64))
	marks, err := os.OpenFile(filepath.Join(r.dir, "log", "marks", run), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(r.t, err)
	defer marks.Close()
	_, err = fmt.Fprintf(marks, "%s %08x\n", line, crc32.ChecksumIEEE([]byte(line)))
	require.NoError(r.t, err)
}
