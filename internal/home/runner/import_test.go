package runner_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func importHome(t *testing.T, pairs ...string) *rig {
	env := map[string]string{"REMIT_HOME": t.TempDir()}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	a, err := app.Open(app.Options{Getenv: func(name string) string { return env[name] }})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, a.Close()) })
	return of(t, a)
}

func importOne(t *testing.T, a *rig, path string) (id string, added bool) {
	report, err := a.Import(t.Context(), path)
	require.NoError(t, err)
	require.Len(t, report.Runs, 1)
	return report.Runs[0].ID, len(report.Added) > 0
}

// importRaggedEnd goes on with the V3 fixture's log: an old catalog, and a turn that a crash cut short.
const importRaggedEnd = `{"type":"turn/start"}
{"type":"user/message","data":{"content":"an old list","source":{"kind":"skill-catalog","entries":[{"name":"gone"}]}}}
{"type":"assistant/message","data":{"content":[{"type":"reasoning","text":"hm"},{"type":"tool-call","id":"c1","name":"old.tool","arguments":"{cut"},{"type":"tool-call","id":"c:2","name":"bash"}]}}
{"type":"tool/call","data":{"callId":"c1","name":"old.tool","arguments":"{cut"}}
{"type":"tool/res`

func TestImportedDelegationsResume(t *testing.T) {
	for _, c := range []struct{ name, folder, logEnd, skill, body, remembered string }{
		{"V3", "D-003", "", "security-reporter", "Give each finding a title", "ferry_session lacks Secure"},
		{"V3 after a crash", "D-003", importRaggedEnd, "cookie-flags", "List each cookie", "tool_outcome_unknown"},
		{"V2", "D-004", "", "hello-js-reverse", "Format the script", "fares.min.js"},
	} {
		for _, api := range []string{"openai", "anthropic"} {
			t.Run(c.name+"/"+api, func(t *testing.T) {
				server := modeltest.Start(api, func(req model.Request) (model.Reply, error) {
					if last := req.Messages[len(req.Messages)-1]; last.Role == model.RoleTool {
						return model.Reply{Text: last.Text}, nil
					}
					return model.Reply{Calls: []model.Call{{ID: "c1", Name: "skill", Arguments: `{"name":"` + c.skill + `"}`}}}, nil
				})
				defer server.Close()
				source := t.TempDir()
				require.NoError(t, os.CopyFS(source, os.DirFS("../../../fixtures/legacy/"+c.folder)))
				if c.logEnd != "" {
					log, err := os.ReadFile(filepath.Join(source, "session.jsonl"))
					require.NoError(t, err)
					require.NoError(t, os.WriteFile(filepath.Join(source, "session.jsonl"), append(log, c.logEnd...), 0o644))
				}
				a := importHome(t, server.Env()...)
				id, _ := importOne(t, a, source)

				job, _, err := a.Resume(t.Context(), runner.Resumption{
					Run: id, Delegation: "D-001", Message: "Write it up.", Choices: runner.Choices{Model: api + "/m", Workspace: t.TempDir()},
				})
				require.NoError(t, err)
				require.NoError(t, job.Do(t.Context()))

				require.Empty(t, server.Rejections())
				require.Len(t, server.Requests(), 2)
				sent := server.Requests()[0].Messages
				assert.Equal(t, "Write it up.", sent[len(sent)-1].Text)
				assert.Contains(t, sent[len(sent)-2].Text, "- "+c.skill+": ")
				assert.NotContains(t, sent[len(sent)-2].Text, "ticket-fraud")
				assert.True(t, slices.ContainsFunc(sent, func(m model.Message) bool { return strings.Contains(m.Text, c.remembered) }))

				run, err := a.Run(t.Context(), id)
				require.NoError(t, err)
				assert.Equal(t, audit.Completed, run.Status)
				assert.Contains(t, run.Result, c.body)
				assert.Equal(t, []string{c.skill}, run.Delegations[0].LoadedSkills)
				assert.FileExists(t, filepath.Join(a.Folder(id), "D-001", "legacy", "loaded_skills.md"))
				assert.Equal(t, c.folder == "D-003", slices.Contains(run.Delegations[0].Output.Files, "cookies.txt"))

				replayed, err := audit.Replay(t.Context(), a.Record(id))
				require.NoError(t, err)
				assert.Equal(t, []int{2, 2}, []int{replayed.Requests, replayed.Matched})
				verified, err := audit.Verify(t.Context(), a.Record(id))
				require.NoError(t, err)
				assert.True(t, verified.OK && !verified.Open && verified.Imported, "%+v", verified)

				again, added := importOne(t, a, source)
				assert.Equal(t, id, again)
				assert.False(t, added)
			})
		}
	}
}

func TestImportedLogDoesNotResume(t *testing.T) {
	a := importHome(t)
	id, _ := importOne(t, a, "../../../fixtures/legacy/D-003/session.jsonl")
	_, _, err := a.Resume(t.Context(), runner.Resumption{Run: id, Delegation: "D-001", Message: "Go on."})
	assert.Equal(t, "run_not_resumable", fault.Code(err))
}

func TestImportedBackupPointsToRestore(t *testing.T) {
	a, path := importHome(t), filepath.Join(t.TempDir(), "home.zip")
	_, err := a.Backup(t.Context(), path)
	require.NoError(t, err)
	_, err = a.Import(t.Context(), path)
	require.Equal(t, "file_is_backup", fault.Code(err))
	assert.Contains(t, fault.From(err).Hint, "remit restore")
}

func TestAnExportCannotPassForTheHomesOwnRun(t *testing.T) {
	t.Parallel()
	home, stranger := newRig(t).open(), newRig(t).open()
	ours, err := home.Fingerprint()
	require.NoError(t, err)
	theirs, err := stranger.Fingerprint()
	require.NoError(t, err)
	export := func(events ...event.Data) (id, file string) {
		id, file = uuid.NewString(), filepath.Join(t.TempDir(), "run.zip")
		require.NoError(t, stranger.Log.Session(id, id).Append(t.Context(), events...))
		_, err := stranger.Export(t.Context(), id, file)
		require.NoError(t, err)
		return id, file
	}
	started := event.RunStarted{Objective: "Look.", Agent: "web", Sandbox: "none", Signer: ours}
	_, file := export(started)
	_, err = home.Import(t.Context(), file)
	assert.Equal(t, "signer_mismatch", fault.Code(err))

	started.Signer = theirs
	id, file := export(started)
	_, err = home.Import(t.Context(), file)
	require.NoError(t, err)
	plan, err := home.Plan(t.Context(), runner.Resumption{Run: id})
	require.NoError(t, err)
	assert.True(t, plan.Foreign)
}
