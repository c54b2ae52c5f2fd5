package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/skill/bundle"
)

func (r *rig) read(path string) string {
	content, err := os.ReadFile(path)
	require.NoError(r.t, err)
	return string(content)
}

func TestEachCallStoresOnlyWhatItChanged(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").inProcess(Play{"work": {
		Call("exec", shell("seq 50000 > big; echo one > note; mkdir d; echo x > d/gone")),
		Call("exec", shell("ls; touch big")),
		Call("exec", shell("echo two > note; rm -r d")),
		// The same size and the same time, at once.
		Call("exec", shell("cp -p note was; echo TWO > note; touch -r was note; rm was; chmod +x big")),
		Say("Done."),
	}}.Reply).open()
	run := r.run("work", "bare")
	saved := dataOf[event.OutputSaved](r, run.ID, run.Delegations[0].SessionID)
	require.Len(t, saved, 3)
	assert.Equal(t, event.OutputSaved{Bundle: saved[1].Bundle, Changed: []string{"note"}, Removed: []string{"d/gone"}}, saved[1])
	second, err := r.Log.Object(t.Context(), saved[1].Bundle)
	require.NoError(t, err)
	assert.Less(t, len(second), 200)

	files, err := r.Output(t.Context(), run.ID, "D-001")
	require.NoError(t, err)
	onDisk, err := bundle.ReadDir(r.outputFile(run.ID, "D-001", ""), bundle.Options{MaxBytes: 1 << 20, MaxFiles: 10})
	require.NoError(t, err)
	assert.Equal(t, onDisk.Revision(), files.Revision())
	r.sound(run.ID)
}

func TestAReportIsNotCrowdedOut(t *testing.T) {
	t.Parallel()
	play := Play{"work": {
		Call("exec", shell("mkdir -p node_modules/a; cd node_modules/a; seq 12000 | xargs touch")),
		Call("exec", shell("mkdir -p z/deep; echo found | tee report.md > z/deep/proof")), Say("Done."),
	}}
	r := newRig(t).agent("bare").serve("openai", play.Reply).open()
	run := r.run("work", "bare")
	out := run.Delegations[0].Output
	assert.Subset(t, out.Files, []string{"report.md", "z/deep/proof"})
	assert.Len(t, out.Files, 10_000)
	require.Len(t, out.Skipped, 1)
	const said = "2002 files of node_modules/"
	assert.Contains(t, out.Skipped[0], said)
	assert.Contains(t, toolResults(r.lastRequest(play, "work"))[0], "files of node_modules/")
	assert.Contains(t, r.read(filepath.Join(r.Folder(run.ID), "D-001", "result.md")), said)
	assert.Contains(t, fmt.Sprint(r.reportOf(run.ID).NotCovered), said)
}

func TestAnEditOfAnOutputIsKept(t *testing.T) {
	t.Parallel()
	r := newRig(t).agent("bare").inProcess(Play{"work": {
		Call("exec", shell("echo draft | tee report.md > lost")), Say("Done."), Call("exec", shell("true")), Say("Again."),
	}}.Reply).open()
	id := r.run("work", "bare").ID
	report, lost := r.outputFile(id, "D-001", "report.md"), r.outputFile(id, "D-001", "lost")
	r.write(report, "final\n")
	require.NoError(t, os.Remove(lost))
	checked, err := r.Check(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{report}, checked.Edited)
	assert.Equal(t, "draft\n", r.read(lost))

	r.resume(runner.Resumption{Run: id, Message: "More."})
	assert.Equal(t, "final\n", r.read(report))
	files, err := r.Output(t.Context(), id, "D-001")
	require.NoError(t, err)
	assert.Equal(t, "final\n", string(files[1].Content), "the next turn records what it was given")
}

func TestABackupInTheMiddleOfATurnHasItsOutput(t *testing.T) {
	t.Parallel()
	play := Play{"work": {Call("exec", shell("seq 3 > scan.txt")), blocking, Call("exec", shell("cat scan.txt")), Say("Done.")}}
	r := newRig(t).agent("bare").inProcess(play.Reply).open()
	id, interrupt := r.underWay(sideBySide(1))
	r.untilBlocked(id, "D-001")
	path := filepath.Join(t.TempDir(), "backup.zip")
	_, err := r.Backup(t.Context(), path)
	interrupt()
	require.NoError(t, err)

	restored := newRig(t).inProcess(play.Reply).open()
	_, err = restored.Restore(t.Context(), path)
	require.NoError(t, err)
	before := len(restored.events(id))
	_, _, err = restored.Resume(t.Context(), runner.Resumption{Run: id})
	require.Equal(t, "run_copied", fault.Code(err))
	assert.Len(t, restored.events(id), before)
	run := restored.resume(runner.Resumption{Run: id, Force: true})
	results := dataOf[event.ToolResult](restored, id, run.Delegations[0].SessionID)
	assert.Equal(t, "1\n2\n3\n", results[len(results)-1].Text)
	restored.sound(id)
}

func TestAChangedKeyIsNoticedBeforeItSigns(t *testing.T) {
	t.Parallel()
	r := smallRig(t)
	id := r.run("review", "").ID
	path, backup := filepath.Join(r.dir, "keys", "signing.pem"), filepath.Join(t.TempDir(), "backup.zip")
	_, err := r.Backup(t.Context(), backup)
	require.NoError(t, err)
	pem := []byte(r.read(path))
	pem[70] = map[bool]byte{true: 'B', false: 'A'}[pem[70] == 'A']
	r.write(path, string(pem))

	_, err = r.Start(t.Context(), asking("review", "", runner.Choices{Workspace: r.workspace}))
	assert.ErrorContains(t, err, "signing.pem has changed")
	_, err = r.Export(t.Context(), id, filepath.Join(t.TempDir(), "run.zip"))
	assert.Equal(t, "key_invalid", fault.Code(err))
	_, err = r.Check(t.Context())
	assert.Equal(t, "key_invalid", fault.Code(err))

	_, err = r.Restore(t.Context(), backup)
	require.NoError(t, err)
	r.sound(r.resume(runner.Resumption{Run: id, Message: "More."}).ID)
}
