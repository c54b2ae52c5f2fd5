package smoke

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// budget holds for each of a job's two runs.
var budget = []string{"--budget", "tokens=150k", "--budget", "requests=24"}

// A job is one worker's long session, and one run with a root.
type job struct {
	*user
	excuse string // why the last skipped check showed nothing
}

// A check returns what it saw.
type check struct {
	name string
	run  func(*testing.T) string
}

// checks build on those before them.
func (j *job) checks() []check {
	all := []check{{"doctor", j.doctor}, {"kill", j.kill}, {"calls", j.calls}, {"compaction", j.compaction}, {"root", j.root}, {"proof", j.proof}}
	if j.server != nil {
		all = append(all, check{"prompts", j.wholePrompts}, check{"stopped", j.stopped})
	}
	return all
}

type diagnosis struct {
	Part, Found string
	Error       *fault.Error
}

func (j *job) diagnose(t *testing.T) diagnosis {
	t.Helper()
	checks := answer[struct{ Checks []diagnosis }](t, j.user, "doctor").Checks
	i := slices.IndexFunc(checks, func(d diagnosis) bool { return d.Part == "model" })
	require.GreaterOrEqual(t, i, 0, "doctor did not try the model: %+v", checks)
	return checks[i]
}

func (j *job) doctor(t *testing.T) string {
	d := j.diagnose(t)
	require.Nil(t, d.Error)
	if j.server != nil {
		prompts := j.server.prompts(t, j.server.log(t))
		require.NotEmpty(t, prompts, "doctor asked the server nothing")
		require.Contains(t, prompts[len(prompts)-1].text, `{"name": "ping", "arguments"`, "the server never saw the call that doctor vouches for")
	}
	return d.Found
}

func (j *job) stopped(t *testing.T) string {
	j.server.stop()
	d := j.diagnose(t)
	require.NotNil(t, d.Error, "doctor vouches for a stopped server")
	require.Equal(t, "model_unreachable", d.Error.Code)
	return "with the server stopped, doctor says " + d.Error.Code
}

func (j *job) readme(t *testing.T) string {
	t.Helper()
	entries, err := os.ReadDir(j.workspace)
	require.NoError(t, err)
	i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "README") })
	require.GreaterOrEqual(t, i, 0, "%s has no README: name another WORKSPACE", j.workspace)
	return entries[i].Name()
}

func (j *job) task(t *testing.T) string {
	return "Use read_file to read /workspace/" + j.readme(t) + ", and say what the project is."
}

func (j *job) kill(t *testing.T) string {
	asking := func() bool {
		// It fails until the run exists.
		out, _ := j.command(t, "events", "last").Output()
		return strings.Contains(string(out), `"type":"user/message"`)
	}
	if s := j.server; s != nil {
		before := strings.Count(s.log(t), s.began)
		asking = func() bool { return strings.Count(s.log(t), s.began) > before }
	}
	cmd := j.command(t, append([]string{"run", j.task(t), "--agent", "reader"}, budget...)...)
	cmd.Stderr = t.Output()
	ended := background(t, cmd)
	require.True(t, waitFor(ended, asking), "the run ended before it could be killed")
	require.NoError(t, cmd.Process.Kill())
	<-ended

	killed := answer[audit.Run](t, j.user, "show", "last")
	require.Equal(t, audit.Interrupted, killed.Status)
	run := j.complete(t, "resume", killed.ID)
	return fmt.Sprintf("SIGKILL in request %d; resumed, and completed after %d", killed.Usage.Requests+1, run.Usage.Requests)
}

func (j *job) calls(t *testing.T) string {
	name, events := j.readme(t), j.events(t, "last")
	first, _, _ := strings.Cut(strings.TrimSpace(read(t, filepath.Join(j.workspace, name))), "\n")
	require.NotEmpty(t, first, "%s is empty", name)
	results := only[event.ToolResult](t, events)
	i := slices.IndexFunc(results, func(r event.ToolResult) bool { return !r.IsError && strings.Contains(r.Text, strings.TrimSpace(first)) })
	require.GreaterOrEqual(t, i, 0, "no result has the first line of %s: %+v\nreplies: %+v", name, results, only[event.AssistantMessage](t, events))
	return fmt.Sprintf("call %d of %d, not forced, read %s", i+1, len(results), name)
}

// compaction quotes the repository in new turns, so that the session grows whatever the model does.
func (j *job) compaction(t *testing.T) string {
	turns := 0
	for passage := range slices.Chunk([]rune(j.text(t)), j.window/3) {
		turns++
		j.complete(t, "resume", "last", "D-001", "--message", string(passage)+"\n\nSay in one short sentence what the text above is about.")
		events := j.events(t, "last")
		if done := only[event.Compacted](t, events); len(done) > 0 {
			require.Equal(t, event.NearWindow, only[event.Compacting](t, events)[0].Reason, "the server refused a request before Remit compacted")
			require.Empty(t, done[0].Outline, "the model wrote no summary")
			return fmt.Sprintf("in follow-up %d, to a summary of %d bytes, and went on", turns, len(done[0].Summary))
		}
	}
	require.FailNow(t, "the workspace has too little text to fill the window")
	return ""
}

// text joins the visible text files at the top of the workspace.
func (j *job) text(t *testing.T) string {
	t.Helper()
	entries, err := os.ReadDir(j.workspace)
	require.NoError(t, err)
	var all strings.Builder
	for _, e := range entries {
		if e.Type().IsRegular() && !strings.HasPrefix(e.Name(), ".") {
			if text := read(t, filepath.Join(j.workspace, e.Name())); utf8.ValidString(text) {
				all.WriteString(text)
			}
		}
	}
	return all.String()
}

func (j *job) root(t *testing.T) string {
	run := answer[audit.Run](t, j.user, append([]string{"run", "Delegate this task to the agent reader: " + j.task(t)}, budget...)...)
	worked := slices.ContainsFunc(run.Delegations, func(d audit.Delegation) bool { return d.Status == audit.Completed && d.ToolCalls > d.FailedCalls })
	require.NotEmpty(t, run.ID, "no run began: %+v", run.Error)
	saw := fmt.Sprintf("the run %s after %d requests and %d delegations", run.Status, run.Usage.Requests, len(run.Delegations))
	// Of the servers' small model, only Remit's part is demanded.
	if j.server != nil && run.Status == audit.Completed && !worked {
		j.excuse = saw + ", but no worker ran a call"
		t.Skip(j.excuse)
	}
	require.Equal(t, audit.Completed, run.Status, "%s: %+v", saw, run.Error)
	require.True(t, worked, "%s, but no worker ran a call", saw)
	return fmt.Sprintf("%s: %.60q", saw, run.Result)
}
