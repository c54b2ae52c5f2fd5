package importer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
)

func TestALogGivesTheAudit(t *testing.T) {
	h := newHome(t, eventlog.Options{})
	run := h.one(files{"log": logOf(`"id":"a","createdAt":1772442000000,"cwd":"/etc"`, "sail",
		called("c", "skill", `{"name":"gone"}`), answered("c", "no", true),
		called("c", "skill", `{"name":"tides"}`), answered("c", strings.Repeat("a long body ", 200_000), false),
		called("c", "skill", `{"name":"tides"}`), answered("c", "again", false),
		called("d", "skill", `{"name":"knots"}`))}.write(t))

	assert.Equal(t, audit.Completed, run.Status)
	assert.Equal(t, "sail", run.Objective)
	assert.Equal(t, int64(1772442000000), run.Started.UnixMilli())
	assert.Zero(t, run.Workspace)
	assert.Nil(t, run.Root)
	assert.False(t, run.Imported.Partial)
	d := run.Delegations[0]
	assert.Equal(t, []int{4, 1}, []int{d.ToolCalls, d.FailedCalls})
	assert.Equal(t, []string{"tides"}, d.LoadedSkills)
	var outcomes []audit.Outcome
	for _, c := range d.SkillCalls {
		outcomes = append(outcomes, c.Outcome)
	}
	assert.Equal(t, []audit.Outcome{audit.LoadFailed, audit.Loaded, audit.Repeated, audit.Unanswered}, outcomes)
}

func TestALogIsKnownByItsContent(t *testing.T) {
	h := newHome(t, eventlog.Options{})
	log := logOf(`"id":"same"`, "sail")
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	dir := files{"plain.jsonl": log, "packed": string(encoder.EncodeAll([]byte(log), nil)), "other": logOf(`"id":"same"`, "row"), "torn": log + "{"}.write(t)
	then := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	require.NoError(t, os.Chtimes(filepath.Join(dir, "plain.jsonl"), then, then))

	first := h.one(filepath.Join(dir, "plain.jsonl"))
	assert.True(t, then.Equal(first.Started), "a log with no times takes its file's")
	events := h.events(first.ID)
	assert.Equal(t, []Run{{ID: first.ID, Source: filepath.Join(dir, "packed")}}, h.all(filepath.Join(dir, "packed")).Runs)
	assert.Equal(t, events, h.events(first.ID))
	assert.NotEqual(t, first.ID, h.one(filepath.Join(dir, "other")).ID)
	torn := h.one(filepath.Join(dir, "torn")).Imported
	assert.True(t, torn.Partial)
	assert.Contains(t, torn.Notes[0], "D-001: line 6 is torn")
}

// shapes gives each run as its tasks, each after the id of its parent.
func (h *home) shapes(report Report) (all []string) {
	for _, run := range report.Runs {
		var shape []string
		for _, d := range h.view(run.ID).Delegations {
			shape = append(shape, strings.TrimPrefix(d.Parent+">"+d.Task, ">"))
		}
		all = append(all, strings.Join(shape, " "))
	}
	return all
}

func TestSubagentsAreLinkedOnlyWhereThereIsNoDoubt(t *testing.T) {
	h := newHome(t, eventlog.Options{})
	report := h.all(files{
		"a/session.jsonl": logOf(`"id":"top"`, "a"), "a/session.1.jsonl": logOf(childOf("top", "kid"), "a1"), "a/session.2.jsonl": logOf(childOf("kid", "x"), "a2"),
		"b/session.jsonl": logOf(`"id":"top"`, "b"), "b/session.1.jsonl": logOf(childOf("top", "kid"), "b1"), "b/notes.txt": "no log",
		"c/session.jsonl":           logOf(childOf("top", "y"), "doubtful"),
		"d/session.jsonl":           logOf(childOf("absent", "z"), "orphan"),
		"project/one/session.jsonl": logOf(`"id":"top"`, "p"), "project/two/session.jsonl": logOf(childOf("top", "two"), "p1"),
		"project/fork/session.jsonl": logOf(`"id":"f","parentSession":"top","seedLength":0`, "fork"),
		"loop/1.jsonl":               logOf(childOf("m", "n")+`,"createdAt":1`, "n"), "loop/2.jsonl": logOf(childOf("n", "m")+`,"createdAt":2`, "m"),
		"deep/1.jsonl": logOf(`"id":"q","delegationDepth":0`, "q"), "deep/2.jsonl": logOf(childOf("q", "r")+`,"delegationDepth":2`, "too deep"),
	}.write(t))
	assert.ElementsMatch(t, []string{"a D-001>a1 D-002>a2", "b D-001>b1", "doubtful", "orphan", "p D-001>p1", "fork", "n D-001>m", "q", "too deep"}, h.shapes(report))
	assert.Empty(t, report.Refused)
	require.Len(t, report.Warnings, 1)
	assert.Equal(t, "import_parent_ambiguous", fault.Code(report.Warnings[0]))
}

func TestAFamilyDoesNotDependOnItsFilesNames(t *testing.T) {
	h := newHome(t, eventlog.Options{})
	top, one, two := logOf(`"id":"top"`, "top"), logOf(childOf("top", "1"), "one"), logOf(childOf("top", "2"), "two")
	first := h.one(files{"a": top, "b": one, "c": two}.write(t))
	assert.Len(t, first.Delegations, 3)
	assert.Equal(t, first.ID, h.one(files{"z": top, "copy of z": top, "y": one, "x": two, "copy of x": two}.write(t)).ID)
}

func TestOneBadSourceDoesNotStopAFolder(t *testing.T) {
	h := newHome(t, eventlog.Options{})
	outside := files{"log": logOf(`"id":"o"`, "outside")}.write(t)
	dir := files{
		"D-001/agent-profile.json": "{", "D-002": "-> " + outside, "D-003/task.md": "legacy",
		"bad.jsonl": "nonsense\n", "good.jsonl": logOf(`"id":"g"`, "good"), "link.jsonl": "-> " + outside + "/log", "linked": "-> " + outside,
	}.write(t)
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe.jsonl"), 0o600))
	report := h.all(dir)
	assert.Equal(t, []string{"legacy", "good"}, h.shapes(report))
	var codes []string
	for _, err := range report.Refused {
		codes = append(codes, fault.Code(err))
	}
	assert.ElementsMatch(t, []string{"import_invalid", "import_unrecognised", "import_link", "import_link", "import_link"}, codes)

	h.refuses(filepath.Join(dir, "bad.jsonl"), "import_unrecognised")
	h.refuses(filepath.Join(dir, "pipe.jsonl"), "import_unrecognised")
	h.refuses(filepath.Join(dir, "absent"), "file_not_found")
	h.refuses(t.TempDir(), "import_unrecognised")
}

func TestAnImportCutShortIsFinishedByRepeatingIt(t *testing.T) {
	for name, source := range map[string]func(n int) files{
		"logs": func(n int) files {
			return files{"a": logOf(`"id":"top"`, fmt.Sprint("top", n)), "b": logOf(childOf("top", "kid"), "kid")}
		},
		"legacy": func(n int) files {
			return files{"input/skills/tides/SKILL.md": skillFile("tides"), "task.md": fmt.Sprint(n)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			var left int
			var lands bool
			h := newHome(t, eventlog.Options{Intercept: func(commit func() error) error {
				if left--; left != 0 {
					return commit()
				} else if lands {
					return errors.Join(commit(), syscall.ENOSPC)
				}
				return syscall.ENOSPC
			}})
			for n := 0; ; n++ {
				left, lands = n/2+1, n%2 == 1
				_, err := h.try(source(n).write(t))
				if err == nil {
					require.GreaterOrEqual(t, n, 6, "the import was stopped before and after three commits at least")
					return
				}
				require.Equal(t, "disk_full", fault.Code(err))

				moved := source(n).write(t)
				for _, name := range []string{".", "a"} {
					_ = os.Chtimes(filepath.Join(moved, name), time.Unix(9, 0), time.Unix(9, 0)) // only the logs have an "a"
				}
				report := h.all(moved)
				require.Len(t, report.Runs, 1)
				assert.True(t, report.Runs[0].Added)
				assert.Equal(t, audit.Completed, h.view(report.Runs[0].ID).Status)
			}
		})
	}
}

func TestExports(t *testing.T) {
	from, to := newHome(t, eventlog.Options{}), newHome(t, eventlog.Options{})
	run := from.one("../../../fixtures/legacy/D-003")
	var export bytes.Buffer
	_, err := audit.Export(t.Context(), audit.InLog(from.log, run.ID), from.key, time.Now(), &export)
	require.NoError(t, err)
	altered := bytes.Clone(export.Bytes())
	altered[200] ^= 1
	dir := files{"export": export.String(), "cut": export.String()[:export.Len()/2], "altered": string(altered)}.write(t)

	to.refuses(dir+"/cut", "export_invalid")
	to.refuses(dir+"/altered", "export_invalid")
	assert.Equal(t, []Run{{ID: run.ID, Source: dir + "/export", Added: true}}, to.all(dir+"/export").Runs)
	assert.False(t, to.all(dir + "/export").Runs[0].Added)
	sent, got := from.events(run.ID), to.events(run.ID)
	require.Len(t, got, len(sent))
	assert.Equal(t, sent[len(sent)-1].Hash, got[len(got)-1].Hash)
}
