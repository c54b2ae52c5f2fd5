package runner_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/sandbox"
)

var bothAPIs = []string{"openai", "anthropic"}

func TestMainJobOverBothAPIs(t *testing.T) {
	repository, err := filepath.Abs("../../..")
	require.NoError(t, err)
	play := Play{
		"review": {delegating("reader", "read it", "bare", "idle"), Say("All done.")},
		"read it": {
			Call("skill", named("alpha"), "skill", named("beta")),
			Call("exec", shell(`head -1 "$WORKSPACE/go.mod"; ls "$SKILLS"`), "skill", named("alpha")),
			Call("grep", `{"pattern":"^package eventlog$","path":"/workspace/eventlog/log.go"}`, "write_file", `{"path":"notes.md","content":"noted"}`),
			Say("Read."),
		},
		"idle": {Say("Idled.")},
	}
	for _, api := range bothAPIs {
		t.Run(api, func(t *testing.T) {
			r := newRig(t).agent("other", "beta").agent("reader", "alpha", "gamma").agent("bare").serve(api, play.Reply).open()
			r.workspace = repository
			run := r.run("review", "")
			r.sound(run.ID)
			require.Equal(t, audit.Completed, run.Status)
			assert.Equal(t, "All done.", run.Result)
			assert.Equal(t, audit.Usage{Requests: 7, Usage: event.Usage{Input: 700, Output: 70}}, run.Usage)
			assert.False(t, run.Scripted)

			root := r.lastRequest(play, "review")
			assert.Equal(t, []string{"delegate", "await", "message", "cancel", "coverage"}, offered(root))
			assert.Contains(t, root.System, "- reader: The reader agent.")
			assert.NotContains(t, string(event.Marshal(root)), "alpha", "the root has no catalog")
			assert.JSONEq(t, `[{"delegation":"D-001","agent":"reader","status":"completed","result":"Read.","output":"/delegations/D-001"},
				{"delegation":"D-002","agent":"bare","status":"completed","result":"Idled."}]`, toolResults(root)[0])

			reader := r.lastRequest(play, "read it")
			assert.Equal(t, []string{"skill", "describe_skill", "review_skill_package", "report_finding", "note_coverage", "exec", "read_file", "write_file", "str_replace", "glob", "grep"}, offered(reader))
			assert.Contains(t, reader.Messages[0].Text, "<available_skills>\n- alpha: About alpha.\n- gamma: About gamma.\n</available_skills>")
			results := toolResults(reader)
			assert.Equal(t, "<skill_content name=\"alpha\">\nBody of alpha.\n\n</skill_content>", results[0])
			assert.Contains(t, results[1], "skill_not_found", "beta is in the library but not in the grant")
			assert.Equal(t, "module github.com/remit/remit\nalpha", strings.TrimSpace(results[2]), "a command sees only what is loaded")
			assert.Contains(t, results[3], "already loaded")
			assert.Contains(t, results[4], "package eventlog")
			assert.NotContains(t, string(event.Marshal(reader)), r.dir)
			assert.NotContains(t, string(event.Marshal(reader)), "Body of gamma")

			assert.Len(t, r.lastRequest(play, "idle").Messages, 1, "an empty grant has no catalog")
			empty, err := os.ReadFile(filepath.Join(r.Folder(run.ID), "D-002/snapshot/manifest.json"))
			require.NoError(t, err)
			assert.JSONEq(t, `{"schemaVersion":1,"delegationId":"D-002","agentId":"bare","skills":[]}`, string(empty))

			assert.Equal(t, []string{"alpha"}, run.Delegations[0].LoadedSkills)
			for _, e := range r.events(run.ID) {
				assert.NotContains(t, string(e.Line()), "Body of", "no event holds a skill's body")
				assert.NotContains(t, string(e.Line()), Key)
			}
		})
	}
}

func TestDispatchOrder(t *testing.T) {
	play := Play{"review": {delegating("reader", "read it"), Say("Done.")}, "read it": {Say("Read.")}}
	r := newRig(t).agent("reader", "alpha")
	var seen audit.Run
	r.serve("openai", func(req model.Request) (model.Reply, error) {
		if task, _ := play.Step(req); task == "read it" {
			files, _ := filepath.Glob(filepath.Join(r.dir, "runs/*/run.json"))
			content, _ := os.ReadFile(files[0])
			assert.NoError(t, json.Unmarshal(content, &seen))
		}
		return play.Reply(req)
	}).open()
	run := r.run("review", "")

	child := run.Delegations[0].SessionID
	require.NoError(t, uuid.Validate(child))
	require.Len(t, seen.Delegations, 1)
	assert.Equal(t, child, seen.Delegations[0].SessionID, "run.json names the session before its first request")
	var order []string
	for _, e := range r.events(run.ID) {
		if e.Session != run.Root.SessionID && e.Type != "delegation/active" {
			order = append(order, string(e.Type))
		}
	}
	assert.Equal(t, strings.Fields(`run/started delegation/reserved delegation/frozen agent/created session/claimed agent/mounted
		user/message user/message assistant/message turn/ended delegation/completed run/completed run/sealed`), order)
	assert.Len(t, dataOf[event.DelegationActive](r, run.ID, run.ID), 1)
	catalog := dataOf[event.UserMessage](r, run.ID, child)[0]
	assert.Equal(t, event.Source{Kind: "skill-catalog", Entries: []event.CatalogEntry{{Name: "alpha", Description: "About alpha."}}}, catalog.Source)
}

func TestLibraryChangesReachOnlyLaterDelegations(t *testing.T) {
	play := Play{
		"review": {delegating("reader", "early"), delegating("reader", "late"), Say("Done.")},
		"early":  {Call("skill", named("alpha"), "skill", named("beta")), Say("Read.")},
		"late":   {Call("skill", named("alpha"), "skill", named("beta")), Say("Read.")},
	}
	r := newRig(t).agent("reader", "alpha", "beta")
	r.serve("openai", func(req model.Request) (model.Reply, error) {
		if task, step := play.Step(req); task == "early" && step == 0 {
			r.agent("reader", "alpha")
			r.write(r.skillFile("alpha"), "---\nname: alpha\ndescription: New.\n---\nEdited.\n")
			assert.NoError(t, os.RemoveAll(filepath.Dir(r.skillFile("beta"))))
		}
		return play.Reply(req)
	}).open()
	r.sound(r.run("review", "").ID)

	early, late := toolResults(r.lastRequest(play, "early")), toolResults(r.lastRequest(play, "late"))
	assert.Contains(t, early[0], "Body of alpha.")
	assert.Contains(t, early[1], "Body of beta.")
	assert.Contains(t, late[0], "Edited.")
	assert.Contains(t, late[1], "skill_not_found")
}

func TestChangedFrozenFilesFailTheLoad(t *testing.T) {
	for name, change := range map[string]func(dir string) error{
		"edited": func(dir string) error {
			path := filepath.Join(dir, "SKILL.md")
			_ = os.Chmod(path, 0o644)
			return os.WriteFile(path, []byte("---\nname: alpha\ndescription: About alpha.\n---\nBody of omega.\n"), 0o644)
		},
		"added to": func(dir string) error { return os.WriteFile(filepath.Join(dir, "extra.sh"), nil, 0o644) },
		"run bit":  func(dir string) error { return os.Chmod(filepath.Join(dir, "SKILL.md"), 0o755) },
		"removed":  os.RemoveAll,
		"linked out": func(dir string) error {
			_ = os.Rename(dir, dir+"-moved")
			return os.Symlink(dir+"-moved", dir)
		},
	} {
		t.Run(name, func(t *testing.T) {
			play := Play{"read it": {Call("skill", named("alpha")), Call("skill", named("alpha")), Say("Read.")}}
			r := newRig(t).agent("reader", "alpha")
			r.serve("openai", func(req model.Request) (model.Reply, error) {
				if _, step := play.Step(req); step == 0 {
					dirs, _ := filepath.Glob(filepath.Join(r.dir, "runs/*/D-001/snapshot/alpha.skill"))
					assert.NoError(t, change(dirs[0]))
				}
				return play.Reply(req)
			}).open()
			run := r.run("read it", "reader")
			r.sound(run.ID)

			results := toolResults(r.lastRequest(play, "read it"))
			assert.Contains(t, results[0], "skill_revision_mismatch")
			assert.NotContains(t, results[0], r.dir)
			assert.Contains(t, results[1], "Body of alpha.", "the log has the original")
			assert.Equal(t, "skill_revision_mismatch", dataOf[event.SkillLoadFailed](r, run.ID, run.Delegations[0].SessionID)[0].Code)
		})
	}
}

func TestWorkersRunSideBySideUpToTheLimit(t *testing.T) {
	const limit, tasks = 3, 9
	play := Play{}
	var batch []string
	for i := range tasks {
		batch = append(batch, "bare", fmt.Sprint("task ", i))
		play[fmt.Sprint("task ", i)] = []model.Reply{Say(fmt.Sprint("result ", i))}
	}
	play["review"] = []model.Reply{delegating(batch...), Say("Done.")}
	var arrived, inside, most atomic.Int32
	var full sync.WaitGroup // the first three can only finish together
	full.Add(limit)
	r := newRig(t).agent("bare").serve("openai", func(req model.Request) (model.Reply, error) {
		if task, _ := play.Step(req); task != "review" {
			if n := inside.Add(1); n > limit {
				most.Store(n)
			}
			defer inside.Add(-1)
			if arrived.Add(1) <= limit {
				full.Done()
				full.Wait()
			}
		}
		return play.Reply(req)
	})
	r.env["REMIT_WORKERS"] = fmt.Sprint(limit)
	run := r.open().run("review", "")
	assert.Zero(t, most.Load(), "more than the limit at once")
	require.Len(t, run.Delegations, tasks)
	for i, d := range run.Delegations {
		assert.Equal(t, fmt.Sprint("result ", i), d.Result)
	}
}

func TestBadCallsGetErrorResults(t *testing.T) {
	for _, api := range bothAPIs {
		t.Run(api, func(t *testing.T) {
			play := Play{
				"review": {Call("exec", shell("id"), "skill", named("alpha"), "delegate", `{"tasks":[]}`), delegating("reader", "read it"), Say("Done.")},
				"read it": {
					Call("exec", `{"command": "echo cut sh`, "teleport", `{}`, "skill", `["alpha"]`, "skill", ``, "delegate", `{}`),
					Call("skill", named("../../../skills/alpha"), "skill", named("alpha")),
					Say("Read."),
				},
			}
			r := newRig(t).agent("reader", "alpha").serve(api, play.Reply).open()
			run := r.run("review", "")
			r.sound(run.ID)
			codes := func(session string) (codes []string) {
				for _, result := range dataOf[event.ToolResult](r, run.ID, session) {
					assert.Contains(t, result.Text, result.Code)
					codes = append(codes, result.Code)
				}
				return codes
			}
			assert.Equal(t, []string{"tool_not_found", "tool_not_found", "tool_arguments_invalid", ""}, codes(run.Root.SessionID))
			assert.Equal(t, []string{
				"tool_arguments_invalid", "tool_not_found", "tool_arguments_invalid", "tool_arguments_invalid", "tool_not_found", "skill_not_found", "",
			}, codes(run.Delegations[0].SessionID))
			assert.Equal(t, []string{"alpha"}, run.Delegations[0].LoadedSkills)
		})
	}
}

func TestARepeatedCallIsWarnedOfAndThenStopped(t *testing.T) {
	play := Play{
		"review": {delegating("bare", "loop", "bare", "idle"), Say("One of two.")},
		"loop":   slices.Repeat([]model.Reply{Call("glob", `{"pattern":"*"}`)}, 50),
		"idle":   {Say("Idled.")},
	}
	r := newRig(t).agent("bare").serve("anthropic", play.Reply).open()
	run := r.run("review", "")
	r.sound(run.ID)
	assert.Equal(t, audit.Completed, run.Status, "one failed delegation does not fail the run")
	assert.Equal(t, "tool_call_loop", run.Delegations[0].Error.Code)
	assert.Equal(t, 8, run.Delegations[0].ToolCalls)
	assert.Contains(t, string(event.Marshal(r.lastRequest(play, "loop"))), "You keep repeating")
	assert.Contains(t, toolResults(r.lastRequest(play, "review"))[0], "tool_call_loop")
	assert.Equal(t, run.Delegations[0].SessionID, dataOf[event.DelegationFailed](r, run.ID, run.ID)[0].AttemptedSessionID)
}

func TestLargeAndBinaryTextSurvives(t *testing.T) {
	big := strings.Repeat("0123456789é\"\\<", 150_000)
	play := Play{"read it": {
		Call("write_file", string(event.Marshal(map[string]string{"path": "big.txt", "content": big}))),
		Call("exec", shell(`cat big.txt; printf '\377\376'`)),
		Say(big),
	}}
	r := newRig(t).agent("bare").inProcess(play.Reply).open()
	run := r.run("read it", "bare")
	r.sound(run.ID)
	assert.True(t, big == run.Result, "the result changed") //nolint:testifylint // a diff of megabytes helps nobody
	stored, err := r.Log.Object(t.Context(), dataOf[event.ToolResult](r, run.ID, run.Delegations[0].SessionID)[1].Output)
	require.NoError(t, err)
	assert.Equal(t, event.Digest([]byte(big+"\xff\xfe")), event.Digest(stored))
}

func TestLaterDelegationsReadEarlierOutput(t *testing.T) {
	play := Play{
		"review": {delegating("bare", "write"), delegating("bare", "read"), Say("Done.")},
		"write":  {Call("exec", shell(`mkdir sub; echo found > sub/a.txt; ln -s /etc/hostname link; mkfifo pipe`)), Say("Written.")},
		"read":   {Call("exec", shell(`cd "$DELEGATIONS" && find . ! -type d`), "read_file", `{"path":"/delegations/D-001/sub/a.txt"}`), Say("Read.")},
	}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	run := r.run("review", "")
	results := toolResults(r.lastRequest(play, "read"))
	assert.Equal(t, "./D-001/sub/a.txt", strings.TrimSpace(results[0]))
	assert.Contains(t, results[1], "found")
	assert.Equal(t, []string{"link is a symlink", "pipe is not a regular file"}, run.Delegations[0].Output.Skipped)
}

// The sandbox's own tests try each guard in depth. This one shows that a real run has them on.
func TestARunsCommandsAreConfined(t *testing.T) {
	for _, kind := range []string{"bubblewrap", "landlock", "none"} {
		t.Run(kind, func(t *testing.T) {
			if _, err := sandbox.New(t.Context(), kind, sandbox.Limits{}); err != nil && os.Getenv("CI") != "true" {
				t.Skip(err)
			}
			r := newRig(t).agent("reader", "alpha", "gamma")
			r.write(filepath.Join(r.env["HOME"], "notes"), "private")
			play := Play{}
			r.serve("openai", play.Reply)
			address := strings.Replace(strings.Split(r.env["OPENAI_BASE_URL"], "/")[2], ":", "/", 1)
			attempts := []string{
				`echo x >> "$WORKSPACE/app.py"`,
				`chmod u+w "$SKILLS/alpha/SKILL.md" && echo x >> "$SKILLS/alpha/SKILL.md"`,
				`cat ` + r.dir + `/runs/*/D-001/snapshot/gamma.skill/SKILL.md`,
				`cd ` + r.dir + `/runs/*/D-001/snapshot && echo x > planted`,
				`cat ` + r.dir + `/keys/signing.pem`,
				`cat ` + r.env["HOME"] + `/notes`,
				`bash -c 'echo > /dev/tcp/` + address + `'`,
			}
			calls := []string{"skill", named("alpha"), "exec", shell("env")}
			for _, attempt := range attempts {
				calls = append(calls, "exec", shell(attempt))
			}
			play["try"] = []model.Reply{Call(calls...), Say("Tried.")}
			r.env["REMIT_SANDBOX"] = kind
			t.Setenv("OPENAI_API_KEY", Key)
			run := r.open().run("try", "reader")

			assert.Equal(t, kind, run.Delegations[0].Sandbox)
			results := dataOf[event.ToolResult](r, run.ID, run.Delegations[0].SessionID)
			assert.Contains(t, results[1].Text, "WORKSPACE=")
			assert.NotContains(t, results[1].Text, Key)
			for i, attempt := range attempts {
				assert.Equal(t, kind != "none", results[i+2].IsError, "%s: %s", attempt, results[i+2].Text)
			}
		})
	}
}
