package runner_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

// endless never finishes a task, but for "write". Each reply costs 110 tokens, if it is metered.
func endless(requests *atomic.Int64, metered bool) clientFunc {
	return func(req model.Request) (model.Reply, error) {
		requests.Add(1)
		reply := Call("glob", fmt.Sprintf(`{"pattern":"%d"}`, len(req.Messages)))
		for _, m := range req.Messages {
			if m.Text == "write" || (len(req.Messages) > 200 && req.Agent != "root") {
				reply = Say("Written.")
			}
		}
		if !metered {
			reply.Usage = nil
		}
		return reply, nil
	}
}

func sideBySide(n int) string {
	var steps strings.Builder
	steps.WriteString("steps:\n")
	for i := range n {
		fmt.Fprintf(&steps, "- {id: s%d, agent: bare, task: work}\n", i)
	}
	return steps.String()
}

func TestWorkersShareABudgetThatOutlastsAResume(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	r := newRig(t).agent("bare").inProcess(endless(&requests, true)).open()
	run := r.engaged("budget: {requests: 50}\n" + sideBySide(8))
	assert.EqualValues(t, 50, requests.Load())
	assert.Equal(t, "budget_exhausted", run.Error.Code)
	r.sound(run.ID)

	stored := len(r.open().events(run.ID))
	_, _, err := r.Resume(t.Context(), runner.Resumption{Run: run.ID})
	assert.Equal(t, "budget_exhausted", fault.Code(err), "a resume gets no fresh budget")
	for _, spent := range []string{"requests=20", "requests=50", "tokens=1", "time=1ms"} {
		_, _, err := r.Resume(t.Context(), runner.Resumption{Run: run.ID, Choices: runner.Choices{Budget: []string{spent}}})
		assert.ErrorContains(t, err, "has already spent", spent)
	}
	assert.Len(t, r.events(run.ID), stored)
	run = r.resume(runner.Resumption{Run: run.ID, Choices: runner.Choices{Budget: []string{"requests=70"}}})
	assert.Equal(t, []int{70, 70, 70}, []int{int(requests.Load()), run.Usage.Requests, run.Rules.Budget.Requests})
	r.sound(run.ID)
}

func TestEachLimitStopsTheWork(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		budget  string
		metered bool
		holds   func(*audit.Run) bool
	}{
		{"{tokens: 9000}", true, func(r *audit.Run) bool { return r.Usage.Tokens() > 4000 && r.Usage.Tokens() <= 9000+2*10 }},
		{"{tokens: 30k}", false, func(r *audit.Run) bool {
			return r.Usage.Estimated > 20_000 && r.Usage.Estimated < 30_100 && r.Usage.Cost == nil
		}},
		{"{cost: 0.01}", true, func(r *audit.Run) bool { return *r.Usage.Cost > 0.005 && *r.Usage.Cost <= 0.0101 }},
		{"{per_delegation: {requests: 3}}", true, func(r *audit.Run) bool { return r.Delegations[0].Usage.Requests == 3 && r.Usage.Requests == 6 }},
	} {
		var requests atomic.Int64
		r := newRig(t).agent("bare").inProcess(endless(&requests, c.metered))
		r.env["REMIT_MODEL"] = "openai/priced"
		r.write(filepath.Join(r.dir, "config.yaml"), "prices:\n  openai/priced: {input: 1, output: 5}\n")
		run := r.open().engaged("budget: " + c.budget + "\n" + sideBySide(2))
		require.NotNil(t, run.Error, c.budget)
		assert.Equal(t, "budget_exhausted", run.Error.Code, c.budget)
		assert.True(t, c.holds(run), "%s: %+v", c.budget, run.Usage)
		r.sound(run.ID)
	}
}

func TestTimeEndsACommandThatIsRunning(t *testing.T) {
	t.Parallel()
	for _, budget := range []string{"{time: 500ms}", "{per_delegation: {time: 500ms}}"} {
		r := newRig(t).agent("bare").serve("openai", Play{"work": {blocking, Say("Went on.")}}.Reply).open()
		run := r.engaged("budget: " + budget + "\n" + sideBySide(1))
		assert.Equal(t, "budget_exhausted", run.Delegations[0].Error.Code)
		r.sound(run.ID)
		// The time that was used is remembered.
		_, _, err := r.Resume(t.Context(), runner.Resumption{Run: run.ID})
		assert.Equal(t, "budget_exhausted", fault.Code(err))

		r.write(r.outputFile(run.ID, "D-001", "go"), "")
		r.server.Close()
		r.inProcess(func(model.Request) (model.Reply, error) { return Say("Went on."), nil }).open()
		assert.Equal(t, "Went on.", r.resume(runner.Resumption{Run: run.ID, Choices: runner.Choices{Budget: []string{"time=1h", "per_delegation.time=1h"}}}).Result)
	}
}

func TestTheReserveGetsTheReportWritten(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	r := newRig(t).agent("bare").inProcess(endless(&requests, true)).open()
	run := r.engaged("budget: {requests: 20}\n" + sideBySide(2) + "- {id: next, agent: bare, task: work, needs: s0}\n- {id: report, agent: reporting, task: write, needs: [s1, next]}\n")
	assert.Equal(t, []audit.Status{audit.Failed, audit.Failed, audit.Failed, audit.Skipped, audit.Completed}, statuses(run))
	assert.EqualValues(t, 18+1, requests.Load())
	assert.Contains(t, run.Delegations[0].Error.Message, "kept for the report")
}

func TestARootKeepsItsLastWordAndIsToldOfARaisedBudget(t *testing.T) {
	t.Parallel()
	play := Play{
		"review": {delegating("bare", "a", "bare", "a", "bare", "a"), delegating("bare", "a"), Say("Partly."), Say("Wholly.")},
		"a":      {Call("glob", `{"pattern":"1"}`), Call("glob", `{"pattern":"2"}`), Call("glob", `{"pattern":"3"}`), Say("A.")},
	}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	run := r.engaged("budget: {requests: 6, reserve: 25%, delegations: 2}\n")
	assert.Contains(t, toolResults(r.lastRequest(play, "review"))[0], "budget of 2 delegations has room for 2 more, not for 3")
	assert.Equal(t, []any{"Partly.", "budget_exhausted"}, []any{run.Result, run.Delegations[0].Error.Code})

	run = r.resume(runner.Resumption{Run: run.ID, Choices: runner.Choices{Budget: []string{"requests=20"}}})
	assert.Equal(t, []string{"Wholly.", "A."}, []string{run.Result, run.Delegations[0].Result})
	r.sound(run.ID)
}

func TestRetriesCountAsRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").serve("openai", func(model.Request) (model.Reply, error) { return Say(""), nil }).open()
	run := r.engaged("budget: {requests: 1}\n" + sideBySide(1))
	assert.Equal(t, []any{"budget_exhausted", 1, 1}, []any{run.Error.Code, run.Usage.Requests, len(r.server.Requests())})
	r.sound(run.ID)
}
