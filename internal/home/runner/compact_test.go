package runner_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

var stepMark = regexp.MustCompile(`step-(\d+)`)

// reached is the last step that a request tells of, which is all that a plodding model remembers.
func reached(req model.Request) (step int) {
	for i := len(req.Messages) - 1; i >= 0 && step == 0; i-- {
		for _, found := range stepMark.FindAllStringSubmatch(fmt.Sprint(req.Messages[i]), -1) {
			n, _ := strconv.Atoi(found[1])
			step = max(step, n)
		}
	}
	return step
}

// plod reads a file for so many steps, and loads a skill on the way.
func plod(req model.Request, steps int) model.Reply {
	switch step := reached(req); {
	case len(req.Tools) == 0:
		return Say(fmt.Sprintf("I reached step-%d.", step))
	case step == steps:
		return Say("Done.")
	case step == 1:
		return Call("skill", `{"name":"beta","at":"step-2"}`, "read_file", `{"path":"/skills/beta/SKILL.md"}`)
	default:
		return Call("read_file", fmt.Sprintf(`{"path":"/workspace/text","at":"step-%d"}`, step+1))
	}
}

func sizeOf(req model.Request) int { return len(event.Marshal(req)) }

func plodder(t *testing.T, settings string, fileBytes int) *rig {
	r := newRig(t).agent("reader", "alpha", "beta").declare("alpha", "allowed-tools: Read")
	r.write(filepath.Join(r.dir, "config.yaml"), settings)
	r.write(filepath.Join(r.workspace, "text"), strings.Repeat("Some words on a line.\n", fileBytes/22))
	return r
}

// keeps checks what no compaction may lose, and what no summary may see.
func keeps(t *testing.T, req model.Request) {
	if len(req.Tools) == 0 {
		assert.NotContains(t, textOf(req), "Body of")
	} else if reached(req) > 1 {
		assert.Regexp(t, `(?s)^These are your skills.*Body of alpha`, req.Messages[0].Text+req.Messages[1].Text)
		assert.Contains(t, textOf(req), "<skill_content name=\"beta\">\nBody of beta")
		assert.Contains(t, textOf(req), "\n/alpha work\n")
		assert.NotContains(t, offered(req), "exec")
	}
}

func TestAThousandStepsInASmallWindowSurviveAKill(t *testing.T) {
	t.Parallel()
	const window = 4000
	r, f, summaries := plodder(t, fmt.Sprint("context_window: ", window), 300), &fuse{left: -1}, 0
	ctx := f.set(t.Context(), -1, false)
	r.options.Log.Intercept = f.intercept
	r.inProcess(func(req model.Request) (model.Reply, error) {
		keeps(t, req)
		assert.Less(t, sizeOf(req), window*4)
		if req.ForSummary {
			if summaries++; summaries == 20 {
				f.mu.Lock()
				f.left, f.after = 0, true // the compaction is stored, and then the process dies
				f.mu.Unlock()
			}
		}
		return plod(req, 1000), nil
	}).open()
	job, err := r.Start(ctx, asking("/alpha work", "reader", runner.Choices{Workspace: r.workspace}))
	require.NoError(t, err)
	require.Error(t, job.Do(ctx))
	f.set(t.Context(), -1, false)
	killed := r.open().view(job.ID())
	require.Equal(t, audit.Interrupted, killed.Status)
	require.Equal(t, 20, killed.Delegations[0].Compactions)

	run := r.resume(runner.Resumption{Run: job.ID()})
	d := run.Delegations[0]
	assert.Equal(t, "Done.", run.Result)
	assert.Equal(t, 1001, d.ToolCalls, "no step is lost or repeated")
	assert.Equal(t, summaries, d.Compactions)
	assert.Less(t, summaries, 125, "a compaction frees room for many steps")
	assert.Equal(t, 1001+summaries, d.Usage.Requests)
	r.sound(run.ID)
}

var errTooLong = errors.New("prompt is too long: it exceeds the maximum context length")

func TestAFullContextIsCompactedForRootAndWorker(t *testing.T) {
	for _, api := range bothAPIs {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			r := plodder(t, "", 1500)
			r.serve(api, func(req model.Request) (model.Reply, error) {
				switch step := reached(req); {
				case sizeOf(req) > 12_000:
					return model.Reply{}, errTooLong
				case len(req.Tools) == 0 || req.Tools[0].Name != "delegate":
					keeps(t, req)
					return plod(req, 14), nil
				case step == 0:
					return Call("delegate", `{"tasks":[{"agent":"reader","task":"/alpha work"}],"at":"step-1"}`), nil
				case step < 8:
					return Call("await", fmt.Sprintf(`{"delegation":"D-001","at":"step-%d%1500s"}`, step+1, "")), nil
				}
				return Say("All done."), nil
			})
			run := r.open().run("lead", "")
			assert.Equal(t, []any{"All done.", "Done.", 8, 15}, []any{run.Result, run.Delegations[0].Result, run.Root.ToolCalls, run.Delegations[0].ToolCalls})
			assert.Positive(t, run.Root.Compactions)
			assert.Positive(t, run.Delegations[0].Compactions)
			assert.Len(t, r.server.Requests(), run.Usage.Requests)
			r.sound(run.ID)
		})
	}
}

func TestCompactionWhenThingsGoWrong(t *testing.T) {
	t.Parallel()
	full := fault.New(model.CodeContextFull, "too long")
	var answer clientFunc
	r := plodder(t, "", 30_000).inProcess(func(req model.Request) (model.Reply, error) { return answer(req) }).open()
	limited := func(summarize clientFunc) clientFunc {
		return func(req model.Request) (model.Reply, error) {
			if req.ForSummary {
				return summarize(req)
			} else if sizeOf(req) > 12_000 {
				return model.Reply{}, full
			}
			return plod(req, 4), nil
		}
	}

	// One result is larger than the context, and the model gives no summary.
	answer = limited(func(model.Request) (model.Reply, error) { return Call("exec", "{}"), nil })
	run := r.run("/alpha work", "reader")
	require.Equal(t, "Done.", run.Result)
	compactions := dataOf[event.Compacted](r, run.ID, run.Delegations[0].SessionID)
	last := compactions[len(compactions)-1]
	assert.Equal(t, model.CodeEmptyReply, last.Outline)
	assert.Contains(t, last.Summary, "call: read_file")
	for _, c := range compactions {
		assert.NotContains(t, c.Summary, "Body of")
	}
	r.sound(run.ID)

	// A server that is down fails the turn, and a resume takes up the compaction.
	answer = limited(func(model.Request) (model.Reply, error) {
		return model.Reply{}, fault.New(model.CodeUnreachable, "down")
	})
	run = r.run("/alpha work", "reader")
	require.Equal(t, model.CodeUnreachable, run.Error.Code)
	answer = limited(func(req model.Request) (model.Reply, error) { return plod(req, 4), nil })
	assert.Equal(t, "Done.", r.resume(runner.Resumption{Run: run.ID}).Result)
	r.sound(run.ID)

	// What no compaction makes fit fails, after a bounded number of tries.
	for steps, requests := range map[int]int{0: 1, 1: 10} {
		asked := 0
		answer = func(req model.Request) (model.Reply, error) {
			if asked++; asked <= steps {
				return plod(req, 4), nil
			}
			return model.Reply{}, full
		}
		run = r.run("/alpha work", "reader")
		assert.Equal(t, model.CodeContextFull, run.Error.Code)
		assert.Equal(t, requests, asked)
		r.sound(run.ID)
	}
}

func TestACrashAtAnyAppendOfActivationAndCompactionResumesAlike(t *testing.T) {
	t.Parallel()
	r, f := plodder(t, "context_window: 4000", 3500), &fuse{left: -1}
	r.options.Log.Intercept = f.intercept
	r.inProcess(func(req model.Request) (model.Reply, error) { return plod(req, 5), nil })
	r.env["REMIT_MODEL"] = "script/@demo" // a path would have another marker in each run
	r.open()
	story := func(run *audit.Run) (lines []string) {
		session := run.Delegations[0].SessionID
		for _, reply := range dataOf[event.AssistantMessage](r, run.ID, session) {
			lines = append(lines, reply.Request)
		}
		return append(append(lines, fmt.Sprint(run.Result, run.Delegations[0].Compactions, len(run.Delegations[0].Narrowings))), timeline(run.Delegations[0])...)
	}
	unbroken := r.run("/alpha work", "reader")
	require.Positive(t, unbroken.Delegations[0].Compactions)
	for n := 0; ; n++ {
		f.set(t.Context(), -1, false)
		job, err := r.Start(t.Context(), asking("/alpha work", "reader", runner.Choices{Workspace: r.workspace}))
		require.NoError(t, err)
		if job.Do(f.set(t.Context(), n, false)) == nil {
			require.Greater(t, n, 12)
			return
		}
		f.set(t.Context(), -1, false)
		require.Equal(t, story(unbroken), story(r.resume(runner.Resumption{Run: job.ID()})), "crash at append %d", n)
	}
}

func TestTheSkillsOfEarlierTurnsGiveWayAndComeBackWhenAskedFor(t *testing.T) {
	t.Parallel()
	names := []string{"one", "two", "three", "four"}
	r := newRig(t).agent("base", names...).variant("small", "base", "context_window: 4000")
	for _, name := range names {
		r.write(r.skillFile(name), fmt.Sprintf("---\nname: %s\ndescription: About it.\n---\nBody of %[1]s.%3500s", name, "End."))
	}
	var last model.Request
	r.inProcess(func(req model.Request) (model.Reply, error) {
		last = req
		assert.Less(t, sizeOf(req), 4000*4)
		return Say("Done."), nil
	}).open()
	run := r.run("$one", "small")
	for _, name := range append(names[1:], "one") {
		run = r.resume(runner.Resumption{Run: run.ID, Message: "$" + name})
		assert.Contains(t, bodiesIn(last), name)
		assert.Contains(t, textOf(last), "\n$"+name+"\n")
	}
	assert.Contains(t, textOf(last), `"two" were taken out`)
	assert.Equal(t, names, run.Delegations[0].LoadedSkills)
	r.sound(run.ID)
}
