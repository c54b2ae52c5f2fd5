package runner_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/service"
)

// on opens a home with these settings, whose default model is NAME at a provider's strict server.
func (r *rig) on(provider, name, settings string, reply clientFunc) *rig {
	r.serve(provider, reply).env["REMIT_MODEL"] = provider + "/" + name
	r.write(filepath.Join(r.dir, "config.yaml"), settings)
	return r.agent("bare").open()
}

// sent lists one setting of each request.
func sent[T any](r *rig, setting func(model.Settings) T) (all []T) {
	for _, req := range r.server.Requests() {
		all = append(all, setting(req.Settings))
	}
	return all
}

func outputLimit(s model.Settings) int { return s.MaxOutputTokens }

func TestAKeyIsAllThatAListedModelNeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t).on("anthropic", "claude-opus-5-5", "", Play{"look": {Say("Seen.")}}.Reply)
	run := r.run("look", "bare")
	assert.InDelta(t, (100*4+10*20)/1e6, *run.Usage.Cost, 1e-12)
	assert.Empty(t, r.warnings)
	assert.Equal(t, []event.ModelSettings{{
		Model: "anthropic/claude-opus-5-5", ModelOptions: event.ModelOptions{ContextWindow: 1_000_000}, OutputLimit: 128_000,
		Price:   &event.Price{Input: 4, Output: 20, CacheRead: 0.2, CacheWrite: 5},
		Sources: event.Sources{ContextWindow: "server", OutputLimit: "server", Price: "catalog"},
	}}, dataOf[event.ModelSettings](r, run.ID, run.Delegations[0].SessionID))
}

func TestAnUnknownModelWorksAndSaysWhatIsUnknown(t *testing.T) {
	t.Parallel()
	r := newRig(t).on("openai", "unheard-of", "", Play{"look": {Say("Seen.")}}.Reply)
	run := r.run("look", "bare")
	assert.Equal(t, "Seen.", run.Result)
	assert.Nil(t, run.Usage.Cost)
	require.Len(t, r.warnings, 1)
	assert.Regexp(t, `context window.*its price.*"context_windows" and "prices"`, fault.From(r.warnings[0]).Text())
}

func TestEffortAndOutputLimitHoldForTheRootToo(t *testing.T) {
	t.Parallel()
	play := Play{"lead": {delegating("bare", "look"), delegating("keen", "look"), Say("Led."), Say("Again.")}, "look": {Say("Seen.")}}
	r := newRig(t).agent("bare").variant("keen", "bare", "reasoning_effort: MAX\nmax_output_tokens: 1M").
		on("openai-responses", "gpt-6-astra", "reasoning_effort: High\nmax_output_tokens: 2k\n", play.Reply)
	run := r.run("lead", "")
	r.resume(runner.Resumption{Run: run.ID, Message: "More.", Choices: runner.Choices{Effort: "minimal"}})
	assert.Equal(t, []string{"high", "high", "high", "max", "high", "low"}, sent(r, func(s model.Settings) string { return s.ReasoningEffort }))
	assert.Equal(t, []int{2000, 2000, 2000, 128_000, 2000, 2000}, sent(r, outputLimit))
	require.Len(t, r.warnings, 1)
	assert.ErrorContains(t, r.warnings[0], `has no effort "minimal", so it works at low`)
	r.sound(run.ID)
}

func TestOnlyADefaultOutputLimitIsRaised(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		needs    Needs
		limits   []int
		result   string
	}{
		"once":           {"", 20_000, []int{16384, 65536}, "A long answer."},
		"to the model's": {"", 100_000, []int{16384, 65536, 128_000}, "A long answer."},
		"a user's":       {"max_output_tokens: 500", 501, []int{500, 500}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t).on("anthropic", "claude-opus-5-5", c.settings, func(model.Request) (model.Reply, error) { return Say("A long answer."), c.needs })
			run := r.run("write", "")
			assert.Equal(t, c.limits, sent(r, outputLimit))
			if assert.Equal(t, c.result, run.Result); c.result == "" {
				assert.Equal(t, model.CodeReplyTruncated, run.Error.Code)
				assert.Contains(t, textOf(r.server.Requests()[1]), "Give a much shorter one", "the same request is not sent again")
			}
			r.sound(run.ID)
		})
	}
}

func TestAResumeOnAnotherModelTakesItsWindow(t *testing.T) {
	t.Parallel()
	play := Play{"lead": {delegating("bare", "look"), Say("Led."), Say("Again.")}, "look": {Say("Seen."), Say("Again.")}}
	r := newRig(t).on("ollama", "qwen3", "context_windows: {ollama/qwen3: 8000}", play.Reply)
	run := r.run("lead", "")
	r.resume(runner.Resumption{Run: run.ID, Message: "More.", Choices: runner.Choices{Model: "ollama/llama3.2"}})
	r.resume(runner.Resumption{Run: run.ID, Delegation: "D-001", Message: "More.", Choices: runner.Choices{Model: "ollama/llama3.2"}})
	assert.Equal(t, []int{8000, 8000, 8000, 32768, 32768}, sent(r, func(s model.Settings) int { return s.ContextWindow }))
	r.sound(run.ID)
}

func TestALongSkillIsPagedToFitAWindowThatNobodySet(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("reader", "long")
	r.write(r.skillFile("long"), "---\nname: long\ndescription: Goes on.\n---\n"+strings.Repeat("A line of advice.\n", 2500))
	run := r.on("ollama", "qwen3", "", Play{"$long": {Say("Read.")}}.Reply).run("$long", "reader")
	assert.LessOrEqual(t, dataOf[event.SkillLoaded](r, run.ID, run.Delegations[0].SessionID)[0].Chars, 32768/2, "a page is half of the share")
	r.server.Close()
	drift, err := r.open().Drift(t.Context(), run.ID, "D-001")
	require.NoError(t, err)
	assert.False(t, drift.Drifted)
}

func TestASummaryThatRamblesPastItsLimitIsKept(t *testing.T) {
	t.Parallel()
	r := plodder(t, "", 3500).on("ollama", "llama3.2", "context_window: 4000\nmax_output_tokens: 200", func(req model.Request) (model.Reply, error) {
		reply := plod(req, 5)
		if reply.Usage = nil; len(req.Tools) == 0 {
			return Say(reply.Text + strings.Repeat(" And so on.", 20)), Needs(1000)
		}
		return reply, nil
	})
	run := r.run("/alpha work", "reader")
	assert.Equal(t, "Done.", run.Result)
	first := dataOf[event.Compacted](r, run.ID, run.Delegations[0].SessionID)[0]
	assert.Empty(t, first.Outline)
	assert.Contains(t, first.Summary, "I reached")
}

func TestACallOrAThoughtInTheTextIsNoResult(t *testing.T) {
	t.Parallel()
	replies := []string{
		`<think>Only a thought.</think>`,
		`<tool_call>{"name": "read_file", "arguments": {"path": "app.py"}}</tool_call>`,
		`<tool_call>{"name": "read_file", "argu</tool_call>`,
		"<think>It greets.</think>\n\nIt prints hello.",
	}
	var asked atomic.Int32
	r := newRig(t).on("ollama", "llama3.2", "", func(model.Request) (model.Reply, error) { return Say(replies[asked.Add(1)-1]), nil })
	run := r.run("look", "bare")
	assert.Equal(t, "It prints hello.", run.Result)
	texts, codes := r.resultsOf(run)
	assert.Contains(t, texts[0], "print('hello')")
	assert.Equal(t, []string{"", "tool_arguments_invalid"}, codes)
	stored := dataOf[event.AssistantMessage](r, run.ID, run.Delegations[0].SessionID)
	assert.Equal(t, "It greets.", stored[2].Reasoning[0].Text)
	r.sound(run.ID)
}

func TestEightWorkersStayWithinABudgetOfTokens(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	r := newRig(t).on("openai-responses", "gpt-6-sol", "workers: 8", func(req model.Request) (model.Reply, error) {
		reply := Call("glob", fmt.Sprintf(`{"pattern":"%d"}`, asked.Add(1)))
		reply.Usage.Input = sizeOf(req) / 4
		return reply, Needs(3000)
	})
	run := r.engaged("budget: {tokens: 30k}\n" + sideBySide(8))
	assert.Equal(t, "budget_exhausted", run.Error.Code)
	assert.LessOrEqual(t, run.Usage.Tokens(), 30_000)
	assert.Greater(t, run.Usage.Tokens(), 27_000, "waiting for room wastes none")
	r.sound(run.ID)
}

func TestMoreToolsThanTheAPITakesAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t).serve("deepseek", Play{"sort": {Say("Sorted.")}}.Reply)
	server := r.tracker()
	for i := range 75 {
		addTool(server, fmt.Sprint("tool", i), "Does.", func(context.Context, *mcp.CallToolRequest) string { return "" })
	}
	settings, err := os.ReadFile(filepath.Join(r.dir, "config.yaml"))
	require.NoError(t, err)
	r.write(filepath.Join(r.dir, "config.yaml"), string(settings)+strings.Replace(string(settings), "mcp_servers:\n  tracker", "  twin", 1))
	r.write(filepath.Join(r.dir, "agents", "triage.yaml"), "description: Sorts.\nmcp_servers: [tracker, twin]\n")
	job, err := r.open().Start(t.Context(), asking("sort", "triage", r.supplying("KEY")))
	require.NoError(t, err)
	run := r.finish(job)
	assert.Equal(t, model.CodeTooManyTools, run.Error.Code)
	assert.Regexp(t, `takes 128.*list only the "tools" that it needs`, run.Error.Message)
	assert.Empty(t, append(r.server.Bodies(), r.server.Rejections()...))
}

func TestModelsAreListedWithWhereEachFactIsFrom(t *testing.T) {
	t.Parallel()
	r := newRig(t).on("ollama", "qwen3", "context_windows: {openai/gpt-6-sol: 50k}\nprices: {openai/own: {input: 1, output: 2}}", nil)
	list := func(only string) map[string]service.KnownModel {
		all, err := service.ListModels.Call(t.Context(), r.as(""), service.ModelQuery{Only: only})
		require.NoError(t, err)
		byName := map[string]service.KnownModel{}
		for _, m := range all.Models {
			byName[m.Name] = m
		}
		require.Len(t, byName, len(all.Models))
		return byName
	}
	all := list("")
	assert.True(t, all["ollama/qwen3"].Default)
	assert.Equal(t, model.Count(32768, model.FromServer), all["ollama/qwen3"].ContextWindow)
	assert.Equal(t, model.Count(50_000, model.FromSettings), all["openai/gpt-6-sol"].ContextWindow)
	assert.Equal(t, model.FromCatalog, all["openai/gpt-6-sol"].Price.Source)
	assert.Equal(t, model.FromSettings, all["openai/own"].Price.Source)
	assert.False(t, all["openai/own"].ContextWindow.Known())

	assert.Contains(t, list("Anthropic"), "anthropic/claude-opus-5-5")
	assert.NotContains(t, list("anthropic"), "ollama/qwen3")
	assert.Equal(t, model.Count(131072, model.FromServer), list("ollama/llama3.2")["ollama/llama3.2"].OutputLimit)
	_, err := service.ListModels.Call(t.Context(), r.as(""), service.ModelQuery{Only: "antropic"})
	assert.Contains(t, fault.From(err).Hint, `did you mean "anthropic`)
}
