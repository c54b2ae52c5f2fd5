package runner_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
	"github.com/remit/remit/internal/record/backup"
	"github.com/remit/remit/internal/record/index"
)

// Every text of the private run has this word. No part of it occurs elsewhere,
// so a compressor leaves its first use in each block as it is.
const private = "ZqXjWvKy"

var removalPlay = Play{
	"review " + private: {delegating("insider", "dig "+private), Say("Verdict " + private)},
	"dig " + private: {
		Call("skill", named("alpha"), "skill", named("own"), "write_file", `{"path":"note","content":"Note `+private+`"}`),
		Call("exec", shell("yes Output"+private+" | head -c 600000")),
		Say(strings.Repeat("Long "+private, 6000)),
	},
	"review":  smallPlay["review"],
	"read it": append(smallPlay["read it"], Call("skill", `{"name":"alpha","resource":"SKILL.md"}`), Say("Read again.")),
}

// twoClients has a run to keep and then the private one. They share the skill
// alpha; the other skill of the private one has since left the library.
func twoClients(t *testing.T) (r *rig, kept, unwanted string) {
	r = newRig(t).agent("reader", "alpha").agent("insider", "alpha", "own").inProcess(removalPlay.Reply)
	r.write(r.skillFile("own"), "---\nname: own\ndescription: About "+private+".\n---\nMethod "+private+".\n")
	kept = r.open().run("review", "").ID
	run := r.run("review "+private, "")
	require.Equal(t, []string{"alpha", "own"}, run.Delegations[0].LoadedSkills)
	require.NoError(t, os.RemoveAll(filepath.Dir(r.skillFile("own"))))
	r.agent("insider", "alpha")
	return r, kept, run.ID
}

func (r *rig) copied() *rig {
	other := newRig(r.t).inProcess(removalPlay.Reply)
	require.NoError(r.t, os.CopyFS(other.dir, os.DirFS(r.dir)))
	return other
}

func (r *rig) holding(text string) []string { return r.holdingIn(".", text) }

// holdingIn lists the files in a folder of the home that have the text, compressed or not.
func (r *rig) holdingIn(dir, text string) (paths []string) {
	require.NoError(r.t, fs.WalkDir(os.DirFS(r.dir), dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(filepath.Join(r.dir, path)); bytes.Contains(inflated(path, content), []byte(text)) {
				paths = append(paths, path)
			}
		}
		return nil // a live index drops files as it goes
	}))
	return paths
}

var unzstd, _ = zstd.NewReader(nil)

// inflated adds to a segment of the second copy what its frames hold.
func inflated(path string, content []byte) []byte {
	for rest := content; filepath.Ext(path) == ".seg" && len(rest) > 28; {
		end := min(len(rest), 28+int(binary.BigEndian.Uint32(rest[4:])))
		content, _ = unzstd.DecodeAll(rest[28:end], slices.Clip(content))
		rest = rest[end:]
	}
	return content
}

func (r *rig) remove(run string) *index.Removal {
	removal, err := r.Remove(r.t.Context(), run, "ci")
	require.NoError(r.t, err)
	return removal
}

func (r *rig) requireGone(run string) {
	_, err := r.Run(r.t.Context(), run)
	require.ErrorIs(r.t, err, eventlog.ErrRemoved)
	_, err = audit.Verify(r.t.Context(), r.Record(run))
	require.ErrorIs(r.t, err, eventlog.ErrRemoved)
	ids, err := r.IDs(r.t.Context())
	require.NoError(r.t, err)
	require.NotContains(r.t, ids, run)
}

func (r *rig) requireClean(runs int) {
	checked, err := r.Check(r.t.Context())
	require.NoError(r.t, err)
	require.True(r.t, checked.OK, checked.Damage)
	require.Equal(r.t, runs, checked.Runs)
	require.Empty(r.t, checked.SetAside)
	require.Empty(r.t, r.holding(private))
}

func TestARemovedRunIsInNoFile(t *testing.T) {
	t.Parallel()
	r, kept, unwanted := twoClients(t)
	r.open()
	r.write(filepath.Join(r.dir, "tmp", "runs", unwanted, "left by a kill"), private)
	r.write(filepath.Join(r.dir, "cache", "bundles", ".evicted-1", "entry", "SKILL.md"), private)
	before := strings.Join(r.holding(private), " ")
	for _, place := range []string{"REMIT_EVENTS", "REMIT_OBJECTS", "copy/REMIT_EVENTS", "copy/REMIT_OBJECTS", ".sst", "cache/bundles", "output/note"} {
		require.Contains(t, before, place)
	}
	events := r.events(unwanted)
	tables, _ := filepath.Glob(filepath.Join(r.dir, "index", "*.sst"))
	require.NoError(t, os.Link(tables[0], filepath.Join(r.workspace, "table"))) // so that no new file takes its inode
	table, err := os.Stat(tables[0])
	require.NoError(t, err)

	removal := r.remove(unwanted)
	assert.Nil(t, removal.Erased.Unfinished)
	assert.Equal(t, events[len(events)-1].Head(), removal.Tombstone.Head)
	assert.Empty(t, r.holding(private))
	if now, err := os.Stat(tables[0]); err == nil {
		assert.False(t, os.SameFile(table, now), "a table of the old index is left")
	}
	r.requireGone(unwanted)
	_, err = r.Remove(t.Context(), unwanted, "")
	assert.Regexp(t, `was removed at \S+ by the token "ci"; its last hash was `+removal.Tombstone.Head.Hash, err)
	_, _, err = r.Resume(t.Context(), runner.Resumption{Run: unwanted, Message: "More."})
	assert.ErrorIs(t, err, eventlog.ErrRemoved)

	// The newest commit has gone, and the index must neither stall nor start over at each start.
	r.view(kept)
	r.close()
	witness := filepath.Join(r.dir, "index", "witness")
	r.write(witness, "")
	r.open().requireClean(1)
	assert.FileExists(t, witness)
	for _, path := range r.holding(unwanted) {
		assert.Regexp(t, "/removed/"+unwanted+"$|^index/", path)
	}

	r.close()
	for _, derived := range []string{"index", "runs", "cache", "tmp", "skills"} {
		require.NoError(t, os.RemoveAll(filepath.Join(r.dir, derived)))
	}
	r.open().sound(kept)
	resumed := r.resume(runner.Resumption{Run: kept, Delegation: "D-001", Message: "Again."})
	assert.Equal(t, "Read again.", resumed.Delegations[0].Result)
	assert.Zero(t, resumed.Delegations[0].FailedCalls)
	r.sound(kept)
}

func TestARunAtWorkIsNotRemoved(t *testing.T) {
	t.Parallel()
	r := smallRig(t)
	job, err := r.Start(t.Context(), asking("review", "", runner.Choices{Workspace: r.workspace}))
	require.NoError(t, err)
	_, err = r.Remove(t.Context(), job.ID(), "")
	assert.Equal(t, "run_busy", fault.Code(err))
	r.sound(r.finish(job).ID)
}

func TestARemovalThatIsCutShortIsFinished(t *testing.T) {
	t.Parallel()
	original, kept, unwanted := twoClients(t)
	commits := 0
	_, err := original.Log.Scan(t.Context(), unwanted, 0, func(eventlog.Commit) error {
		commits++
		return nil
	})
	require.NoError(t, err)
	original.close()
	for writes := 1; ; writes++ {
		if writes > 4 && writes < commits+2 {
			continue // after the tombstone and two steps come the commits, and the middle ones are all alike
		}
		r, left := original.copied(), writes
		r.options.Log.Intercept = func(write func() error) error {
			if left--; left < 0 {
				return errCrash
			}
			return write()
		}
		_, err := r.open().Remove(t.Context(), unwanted, "")
		if err == nil {
			require.Greater(t, writes, commits+8)
			return
		}
		require.ErrorContains(t, err, errCrash.Error())
		r.options.Log.Intercept = nil
		r.open().requireGone(unwanted)
		if writes%2 == 0 {
			r.remove(unwanted)
			require.Empty(t, r.holding(private))
		}
		r.requireClean(1)
		r.sound(kept)
		r.close()
	}
}

func TestRunsAndImportsBesideARemovalLoseNoObject(t *testing.T) {
	t.Parallel()
	elsewhere, r := smallRig(t), smallRig(t)
	other := newRig(t).inProcess(smallPlay.Reply)
	other.env["REMIT_HOME"] = r.dir
	other.open()
	// Each round removes the only user of the objects that the next run needs.
	last := other.run("review", "").ID
	for round := range 6 {
		next := elsewhere.run("review", "").ID
		var removing sync.WaitGroup
		removing.Go(func() {
			_, err := r.Remove(t.Context(), last, "")
			assert.NoError(t, err)
		})
		if round < 2 {
			removing.Wait()
		}
		if round%2 == 0 {
			next = other.run("review", "").ID
		} else {
			_, err := audit.Import(t.Context(), other.Log, elsewhere.Record(next))
			require.NoError(t, err)
		}
		removing.Wait()
		r.sound(next)
		last = next
	}
}

func TestDamageAndRemoval(t *testing.T) {
	t.Parallel()
	original, kept, unwanted := twoClients(t)
	original.close()
	damagedAt := func(text string) *rig {
		r := original.copied()
		r.flip(eventBlock, text)
		r.loseCopy()
		require.NotEmpty(t, r.open().Log.Holder.SetAside())
		return r
	}

	r := damagedAt("Note " + private)
	removal := r.remove(unwanted)
	assert.NotEmpty(t, removal.Erased.SetAside)
	assert.NotEmpty(t, removal.Tombstone.Head.Hash)
	r.requireClean(1)
	r.sound(kept)

	r = damagedAt("noted")
	erased := r.remove(unwanted).Erased
	assert.ErrorContains(t, erased.Unfinished, fmt.Sprintf("run %.8s is damaged", kept))
	assert.Zero(t, erased.Objects)
	r.requireGone(unwanted)
	for _, path := range r.holding(private) {
		assert.Contains(t, path, "REMIT_OBJECTS")
	}
	assert.ElementsMatch(t, []string{kept, unwanted}, r.remove(kept).Erased.Runs)
	r.open().requireClean(0)
	r.sound(r.run("review", "").ID)
}

func TestNoCopyBringsARemovedRunBack(t *testing.T) {
	t.Parallel()
	r, kept, unwanted := twoClients(t)
	export, older, newer := filepath.Join(r.workspace, "export"), filepath.Join(r.workspace, "older"), filepath.Join(r.workspace, "newer")
	_, err := r.Export(t.Context(), unwanted, export)
	require.NoError(t, err)
	_, err = r.Backup(t.Context(), older)
	require.NoError(t, err)
	r.remove(unwanted)
	_, err = r.Backup(t.Context(), newer)
	require.NoError(t, err)
	_, err = r.Import(t.Context(), export)
	assert.ErrorIs(t, err, eventlog.ErrRemoved)
	r.requireClean(1)

	for _, order := range [][]string{{older, newer}, {newer, older}} {
		restored := newRig(t).open()
		var summary *backup.Summary
		for _, backup := range order {
			summary, err = restored.Restore(t.Context(), backup)
			require.NoError(t, err)
		}
		assert.Equal(t, []string{unwanted}, summary.Removed)
		assert.Empty(t, restored.holding(private))
		assert.EqualError(t, restored.Log.Removed(unwanted), r.Log.Removed(unwanted).Error())
		restored.sound(kept)
	}
}
