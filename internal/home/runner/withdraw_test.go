package runner_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/library/withdrawal"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

func TestAWithdrawalReachesADelegationAtWork(t *testing.T) {
	t.Parallel()
	play := Play{"go": {
		Call("skill", named("top"), "skill", `{"name":"bad","resource":"more.md"}`, "read_file", `{"path":"/skills/bad/more.md"}`),
		Call("exec", shell("touch ran")), // it is withdrawn while the model writes this
		Call("exec", shell(`ls "$SKILLS"`), "skill", named("bad"), "describe_skill", `{"query":"+"}`), Say("Done."),
	}}
	r := newRig(t).agent("reader", "top", "bad").needs("top", "{skills: [bad]}").declare("bad", "allowed-tools: Bash Read").bundled("bad", "more.md", "More of it.")
	r.serve("anthropic", func(req model.Request) (model.Reply, error) {
		if _, step := play.Step(req); step == 1 {
			other, err := app.Open(r.options) // as another command would
			if assert.NoError(t, err) {
				_, err = of(t, other).Withdraw(t.Context(), withdrawal.Withdrawal{Name: "bad", Reason: "Unsafe."})
				assert.NoError(t, err)
				assert.NoError(t, other.Close())
			}
		}
		return play.Reply(req)
	})
	run := r.open().run("go", "reader")

	requests := r.server.Requests()
	assert.Equal(t, []string{"bad", "top"}, bodiesIn(requests[1]))
	for _, req := range requests[2:] {
		assert.Equal(t, []string{"top"}, bodiesIn(req))
		assert.NotRegexp(t, "More of it|About bad", textOf(req))
		assert.Equal(t, offered(requests[1]), offered(req), "a withdrawal gives no tool back")
	}
	texts, codes := r.resultsOf(run)
	assert.Contains(t, texts[0], "Body of bad", "history is unchanged")
	assert.Equal(t, []string{"", "", "", "skill_withdrawn", "", "skill_withdrawn", ""}, codes)
	assert.NoFileExists(t, filepath.Join(r.Folder(run.ID), "D-001/output/ran"))
	assert.Contains(t, texts[4], "top")
	assert.NotContains(t, texts[4], "bad")
	assert.Equal(t, []string{
		"top model loaded", "bad dependency loaded", "bad model read", "bad withdrawn", "bad model failed skill_withdrawn",
	}, timeline(run.Delegations[0]))
	r.sound(run.ID)
}

func TestAWithdrawalOutlastsSleepAndABackupUntilItIsUndone(t *testing.T) {
	t.Parallel()
	load := Call("skill", named("bad"))
	play := Play{"$bad": {Say("One."), load, Say("Two."), load, Say("Three.")}}
	r := newRig(t).agent("reader", "bad").serve("openai", play.Reply).open()
	run := r.run("$bad", "reader")
	frozen := run.Delegations[0].SkillCalls[0].Revision
	r.declare("bad", "license: MIT")

	change, err := r.Withdraw(t.Context(), withdrawal.Withdrawal{Name: "bad", Revision: frozen[:8], Actor: "ana"})
	require.NoError(t, err)
	assert.Equal(t, frozen, change.Revision, "a revision that only a snapshot has can be named")
	assert.Equal(t, "One.", r.run("$bad", "reader").Result, "another revision is not affected")
	file := filepath.Join(t.TempDir(), "backup.zip")
	_, err = r.Backup(t.Context(), file)
	require.NoError(t, err)
	r.close()
	require.NoError(t, os.RemoveAll(filepath.Join(r.dir, "log")))
	_, err = r.open().Restore(t.Context(), file)
	require.NoError(t, err)
	all, err := r.Withdrawals()
	require.NoError(t, err)
	assert.Equal(t, []withdrawal.Withdrawal{change.Withdrawal}, all)

	// A record that cannot be read forbids all the same.
	r.write(filepath.Join(r.dir, "log/withdrawn", frozen), "garbage")
	r.resume(runner.Resumption{Run: run.ID, Message: "Go on."})
	assert.Empty(t, bodiesIn(r.lastRequest(play, "$bad")))
	assert.Equal(t, "skill_withdrawn", r.resume(runner.Resumption{Run: run.ID, Message: "/bad once more"}).Error.Code)

	_, err = r.Reinstate("bad", frozen)
	require.NoError(t, err)
	run = r.resume(runner.Resumption{Run: run.ID})
	assert.Equal(t, []string{"bad"}, bodiesIn(r.lastRequest(play, "$bad")))
	assert.Equal(t, []string{
		"bad mention loaded", "bad withdrawn", "bad model failed skill_withdrawn", "bad slash failed skill_withdrawn",
		"bad reinstated", "bad slash loaded", "bad model repeated",
	}, timeline(run.Delegations[0]))
	r.sound(run.ID)

	for code, w := range map[string]withdrawal.Withdrawal{
		"skill_not_found": {Name: "absent"}, "revision_invalid": {Name: "bad", Revision: "xyz"}, "revision_not_found": {Name: "bad", Revision: "0000000000"},
	} {
		_, err := r.Withdraw(t.Context(), w)
		assert.Equal(t, code, fault.Code(err))
	}
}
