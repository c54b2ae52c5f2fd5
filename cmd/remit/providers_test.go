package main

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// sentRequest is a body as it was on the wire, but for its cache marks, which move to the end.
type sentRequest struct {
	System, Instructions, Tools any
	Messages, Input             []any
}

func (r sentRequest) beginsWith(earlier sentRequest) bool {
	before, now := slices.Concat(earlier.Messages, earlier.Input), slices.Concat(r.Messages, r.Input)
	return len(now) > len(before) && bytes.Equal(
		event.Marshal([]any{earlier.System, earlier.Instructions, earlier.Tools, before}), event.Marshal([]any{r.System, r.Instructions, r.Tools, now[:len(before)]}))
}

func TestAHundredThoughtfulStepsOnEachProvider(t *testing.T) {
	const steps = 100
	for _, pair := range [][2]string{
		{"anthropic/claude-opus-5-5", "claude-sonnet-5-5"},
		{"bedrock/us.anthropic.claude-opus-5-5", "us.anthropic.claude-sonnet-5-5"},
		{"vertex/claude-opus-5-5", "gemini-3.8-flash"},
		{"openrouter/anthropic/claude-opus-5.5", "openai/gpt-6.1-sol"},
		{"openai-responses/gpt-6-sol", "gpt-6-astra"},
		{"azure/gpt-6-sol", "gpt-6-luna"},
		{"gemini/gemini-3.8-flash", "gemini-3.7-flash"},
		{"deepseek/deepseek-v4-pro", "deepseek-flash"},
		{"ollama/qwen3", "llama3.2"},
		{"openai/unheard-of", "another"},
	} {
		provider, _, _ := strings.Cut(pair[0], "/")
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			var u *user
			var asked atomic.Int32
			u = newUser(t, provider, func(req model.Request) (model.Reply, error) {
				if len(req.Tools) == 0 {
					return modeltest.Say("I have been reading."), nil
				}
				step := int(asked.Add(1))
				reply := modeltest.Call("read_file", fmt.Sprintf(`{"path":"text","limit":%d}`, 100+step))
				switch {
				case step == 3:
					reply = modeltest.Call("skill", `{"name":"unsafe"}`)
				case step == 6:
					reply = modeltest.Call("skill", `{"name":"only-reads"}`)
				case step == 9:
					assert.Zero(t, u.start("skills", "withdraw", "unsafe", "--reason", "It misleads.").status())
				case step >= steps:
					reply = modeltest.Say("Done.")
				}
				offersExec := slices.ContainsFunc(req.Tools, func(tool model.Tool) bool { return tool.Name == "exec" })
				assert.Equal(t, step <= 6, offersExec, "step %d", step)
				reply.Usage = nil // so that the conversation's own size counts
				return modeltest.Think(reply, fmt.Sprint("Thought ", step)), nil
			})
			write(t, filepath.Join(u.workspace, "text"), strings.Repeat("Some words on a line.\n", 10))
			write(t, filepath.Join(u.home, "config.yaml"), "context_window: 12000\n")
			write(t, filepath.Join(u.home, "agents", "reader.yaml"), "description: Reads.\nskills: [unsafe, only-reads]\n")
			write(t, filepath.Join(u.home, "skills", "unsafe", "SKILL.md"), "---\nname: unsafe\ndescription: Is withdrawn.\n---\nGuess.\n")
			write(t, filepath.Join(u.home, "skills", "only-reads", "SKILL.md"), "---\nname: only-reads\ndescription: Narrows.\nallowed-tools: Read\n---\nRead.\n")
			require.Equal(t, "Done.\n", u.succeed("run", "Read on.", "--agent", "reader", "--model", pair[0]))

			var sent []sentRequest
			for _, body := range u.server.Bodies() {
				if r := parse[sentRequest](t, strings.ReplaceAll(body, `,"cache_control":{"type":"ephemeral"}`, "")); r.Tools != nil {
					sent = append(sent, r)
				}
			}
			require.Len(t, sent, steps)
			step, changed, changes := 0, event.Type(""), map[event.Type]int{}
			for line := range strings.Lines(u.succeed("events", "last", "--json")) {
				switch e := parse[event.Event](t, line); e.Type {
				case "tools/narrowed", "skill/withdrawn", "context/compacted":
					changed = e.Type
					changes[e.Type]++
				case "assistant/message":
					if step > 0 {
						assert.Equal(t, changed == "", sent[step].beginsWith(sent[step-1]), "request %d, after %s", step+1, cmp.Or(changed, "no change"))
					}
					step, changed = step+1, ""
				}
			}
			assert.Len(t, changes, 3)
			assert.Less(t, changes["context/compacted"], 5)

			assert.Equal(t, "Done.\n", u.succeed("resume", "last", "--message", "Once more.", "--model", provider+"/"+pair[1]))
			assert.Contains(t, u.server.Requests()[len(u.server.Requests())-1].Settings.Name, pair[1])
			assert.Empty(t, u.server.Rejections())
			assert.Contains(t, u.succeed("replay", "last"), fmt.Sprintf("%d of %[1]d requests rebuilt exactly", len(u.server.Requests())))
		})
	}
}

// The first release wrote the home. A scripted Claude thought at each step, and then refused
// a request: in one run after a compaction, and in the other after a narrowing.
func TestARunThatFormat1LeftStuckOnAThoughtResumes(t *testing.T) {
	t.Parallel()
	u := newUser(t, "anthropic", func(model.Request) (model.Reply, error) {
		return modeltest.Think(modeltest.Say("Done."), "At last."), nil
	})
	tar(t, "-xzf", doctest.Path(t, "fixtures/format1-stuck/home.tar.gz"), "--no-same-owner", "-C", filepath.Dir(u.home))
	runs := parse[[]audit.Run](t, u.succeed("ls", "--json"))
	require.Len(t, runs, 2)
	for _, run := range runs {
		require.Contains(t, run.Error.Message, "signature")
		old := parse[audit.Replayed](t, u.succeed("replay", run.ID, "--json"))
		assert.Equal(t, "Done.\n", u.succeed("resume", run.ID, "--workspace", u.workspace))
		now := parse[audit.Replayed](t, u.succeed("replay", run.ID, "--json"))
		assert.Equal(t, []int{old.Requests + 1, old.Requests + 1}, []int{now.Requests, now.Matched})
		assert.Equal(t, old.Steps, now.Steps[:len(old.Steps)])
	}
	assert.Empty(t, u.server.Rejections())
	u.succeed("check")
}

func TestARunResumesOnceItsSettingIsMended(t *testing.T) {
	t.Parallel()
	u := newUser(t, "azure", modeltest.Play{"look": {modeltest.Say("Seen.")}}.Reply)
	right := u.env
	u.env = append(slices.Clone(right), "AZURE_OPENAI_API_KEY=stale")
	p := u.start("run", "look", "--agent", "web", "--model", "azure/"+modeltest.Missing)
	assert.Equal(t, 1, p.status())
	assert.Regexp(t, `AZURE_OPENAI_API_KEY`, &p.stderr)

	u.env = right
	p = u.start("resume", "last")
	assert.Equal(t, 1, p.status())
	assert.Regexp(t, `--model takes azure/ and the name of a deployment`, &p.stderr)
	assert.NotContains(t, u.succeed("events", "last", "--json"), "model/retry")
	assert.Equal(t, "Seen.\n", u.succeed("resume", "last", "--model", "azure/gpt-6-sol"))
}

func TestARequestThatAKillCutsOffStillCounts(t *testing.T) {
	t.Parallel()
	arrived := make(chan struct{})
	u := newUser(t, "openai", func(model.Request) (model.Reply, error) {
		arrived <- struct{}{}
		<-t.Context().Done()
		return modeltest.Say("Too late."), nil
	})
	args := []string{"run", "look", "--agent", "web", "--budget", "requests=2"}
	for range 2 {
		p := u.start(args...)
		<-arrived
		require.NoError(t, p.Process.Kill())
		p.status()
		args = []string{"resume", "last"}
	}
	for range 3 {
		p := u.start(args...)
		assert.Equal(t, 1, p.status())
		assert.Contains(t, p.stderr.String(), "budget_exhausted")
	}
	assert.Len(t, u.server.Requests(), 2)
}
