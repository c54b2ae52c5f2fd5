package runner_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/library/withdrawal"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/model/script"
	"github.com/remit/remit/internal/record/compare"
	"github.com/remit/remit/internal/record/report"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/orchestrator"
)

func (r *rig) fork(f orchestrator.Forking, network bool) *audit.Run {
	job, err := r.Start(r.t.Context(), runner.Request{Fork: &f, Network: network})
	require.NoError(r.t, err)
	return r.finish(job)
}

func (r *rig) compared(first, second string) *compare.Comparison {
	c, err := compare.Runs(r.t.Context(), r.Record(first), r.Record(second))
	require.NoError(r.t, err)
	return c
}

func TestAForkAtEveryStepOfTheDemo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	text, err := os.ReadFile("../../../fixtures/demo/script.yaml")
	require.NoError(t, err)
	undelayed, err := script.Parse("script.yaml", regexp.MustCompile(`delay: \d+`).ReplaceAll(text, []byte("delay: 0")))
	require.NoError(t, err)
	r.options.Models = func(model.Settings) (model.Client, error) { return undelayed, nil }
	job, err := r.open().Demo(t.Context(), access.Local)
	require.NoError(t, err)
	demo := r.finish(job)
	before, _ := history(t, r.Record(demo.ID))
	for _, d := range demo.Delegations {
		replies := dataOf[event.AssistantMessage](r, demo.ID, d.SessionID)
		for at := 1; at <= len(replies); at++ {
			fork := r.fork(orchestrator.Forking{Run: demo.ID, Delegation: d.ID, At: at}, false)
			own := fork.Delegations[0]
			require.Equal(t, []any{audit.Completed, d.Result, d.LoadedSkills, d.Output.Files, len(replies) - at + 1}, []any{fork.Status, own.Result, own.LoadedSkills, own.Output.Files, own.Usage.Requests}, "%s at %d", d.ID, at)
			r.sound(fork.ID)
			inherited, made := 0, 0
			for _, reply := range replies[:at-1] {
				inherited += len(reply.Calls)
			}
			for _, e := range r.events(fork.ID) {
				if e.Type == "tool/call" && e.Seq > fork.Fork.Inherited.Seq {
					made++
				}
			}
			assert.Equal(t, d.ToolCalls-inherited, made, "no earlier call is made again")
			c := r.compared(demo.ID, fork.ID)
			assert.Empty(t, c.Pairs[0].Snapshot)
			assert.Len(t, slices.DeleteFunc(c.Sides[1].Findings, func(f compare.Finding) bool { return !f.Shared }), len(c.Sides[0].Findings))
		}
	}
	after, _ := history(t, r.Record(demo.ID))
	assert.True(t, before == after, "the original is as it was") //nolint:testifylint // too long to show
	assert.Equal(t, "step_not_found", fault.Code(failure(r.Start(t.Context(), runner.Request{Fork: &orchestrator.Forking{Run: demo.ID, Delegation: "1", At: 99}}))))
}

func TestAForkHasTheFilesOfItsMomentAndOutlivesItsParent(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	site := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		reached.Add(1)
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "kd83jfu47sh2Qx91LmZp"})
	})
	probe := shell("echo once >> count; cat count; curl -si " + site.URL)
	play := Play{"work": {Call("skill", named("alpha"), "exec", probe), Call("exec", probe), Say("Done.")}}
	r := newRig(t).agent("reader", "alpha").serve("anthropic", play.Reply)
	r.env["REMIT_SANDBOX"] = "bubblewrap"
	parent := r.open().engaged(fmt.Sprintf("scope: {allow: %q}\nsteps: [{id: a, agent: reader, task: work}]", site.address())).ID
	from := orchestrator.Forking{Run: parent, Delegation: "D-001", At: 2, Message: "Be brief."}

	closed := r.fork(from, false)
	assert.Equal(t, []any{int32(2), 1, 0}, []any{reached.Load(), r.warned("scope_unconfirmed"), closed.Delegations[0].Requests})
	assert.Equal(t, "once\nonce\n", r.read(r.outputFile(closed.ID, "D-001", "count")))
	seen := fmt.Sprint(r.lastRequest(play, "work").Messages)
	assert.Regexp(t, `(?s)Body of alpha.*kd83jfu47sh2Qx91LmZp.*Be brief`, seen)
	part := r.compared(parent, closed.ID).Pairs[0].Parting
	assert.Equal(t, []any{2, "result"}, []any{part.Request, part.In})

	r.write(r.skillFile("alpha"), "---\nname: alpha\ndescription: Better.\n---\nNew body.\n")
	from.Today = true
	assert.Equal(t, "skill_changed", fault.Code(failure(r.Start(t.Context(), runner.Request{Fork: &from}))))
	from.At, from.Message = 1, ""
	today := r.fork(from, true)
	assert.Equal(t, int32(4), reached.Load())
	assert.Contains(t, r.compared(parent, today.ID).Pairs[0].Snapshot[0].Diff, "+description: Better.")

	frozen := r.view(parent).Delegations[0].SkillCalls[0].Revision
	require.NoError(t, failure(r.Withdraw(t.Context(), withdrawal.Withdrawal{Name: "alpha", Revision: frozen})))
	from.Today, from.At = false, 3
	withdrawn := r.fork(from, false)
	assert.NotContains(t, fmt.Sprint(r.lastRequest(play, "work").Messages), "Body of alpha")

	assert.ElementsMatch(t, []string{closed.ID, today.ID, withdrawn.ID}, r.remove(parent).Forks)
	for _, id := range []string{closed.ID, today.ID, withdrawn.ID} {
		r.open().sound(id)
		content := exported(t, r, id)
		out, err := secondVerifier(t, content)
		require.NoError(t, err, out)
		assert.NotContains(t, fmt.Sprintf("%s", unzipped(t, content)), "kd83jfu47sh2Qx91LmZp")
	}
	assert.Empty(t, r.requests(closed.ID, ""), "its parent sent those")
}

func TestWhatIsWithheldIsGoneOrNamedAndCanBeShownLater(t *testing.T) {
	t.Parallel()
	const method, answer = "First count the spoons, and then count them again.", "The order of another customer, with an address."
	site := newSite(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
	play := Play{"work": {
		Call("skill", named("alpha"), "exec", shell(`cp "$SKILLS/alpha/SKILL.md" copy; cat copy`), "exec", shell("curl -s "+site.URL), "exec", shell("seq 7000000 7009000")),
		Call("exec", shell("cat copy"), "report_finding", flaw(claimed{"title": "Orders", "place": site.URL, "evidence": "order of another"})), Say("Done."),
	}}
	r := newRig(t).agent("reader", "alpha").inProcess(play.Reply)
	r.write(r.skillFile("alpha"), "---\nname: alpha\ndescription: Tells how the spoons of a household are counted.\n---\n"+method+"\n")
	r.env["REMIT_SANDBOX"] = "bubblewrap"
	id := r.open().engaged(fmt.Sprintf("scope: {allow: %q}\nsteps: [{id: a, agent: reader, task: work}]", site.address())).ID
	whole, err := verifyExport(t, exported(t, r, id))
	require.NoError(t, err)
	for kind, c := range map[string]struct {
		text   string
		events int // that quote it
	}{"skills": {method, 1}, "bodies": {answer, 0}, "outputs": {"7000001\n7000002", 1}} {
		file := filepath.Join(t.TempDir(), "run.zip")
		v, err := service.Export(t.Context(), r.as(""), service.ExportRequest{RunRef: service.RunRef{Run: id}, Withhold: kind}, file)
		require.NoError(t, err)
		content := []byte(r.read(file))
		m := unzipped(t, content)
		assert.Len(t, v.Quotes, c.events, kind)
		assert.Positive(t, v.Withheld[kind])
		for name, member := range m {
			assert.Equal(t, name == "events.jsonl" && kind == "skills", strings.Contains(string(member), c.text), "%s: %s", kind, name)
		}
		out, err := secondVerifier(t, content)
		require.NoError(t, err, out)
		archive, _ := verifyExport(t, content)
		replayed, err := audit.Replay(t.Context(), archive)
		require.NoError(t, err)
		assert.Equal(t, 3, replayed.Matched, kind)
		_, err = report.Make(t.Context(), archive)
		require.NoError(t, err)

		other := newRig(t).inProcess(play.Reply).open()
		require.NoError(t, failure(other.Import(t.Context(), file)))
		assert.Len(t, other.view(id).Findings, 1)
		other.requireClean(1)
		assert.Equal(t, "value_withheld", fault.Code(failure(other.Start(t.Context(), runner.Request{Fork: &orchestrator.Forking{Run: id, Delegation: "1"}, Choices: runner.Choices{Workspace: other.workspace}}))))

		assert.False(t, archive.Show([]byte(c.text+"!")))
		require.NoError(t, failure(archive.ShowFrom(t.Context(), whole)))
		v, err = audit.Verify(t.Context(), archive)
		require.NoError(t, err)
		assert.Equal(t, []any{true, 0, 0}, []any{v.OK, v.Withheld[kind], v.Unchecked})
	}
}
