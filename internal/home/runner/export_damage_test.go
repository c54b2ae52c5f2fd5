package runner_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

var smallPlay = Play{
	"review":  {delegating("reader", "read it"), Say("Done."), Say("Done again.")},
	"read it": {Call("skill", named("alpha"), "write_file", `{"path":"note","content":"noted"}`), Say("Read.")},
}

func smallRig(t *testing.T) *rig {
	return newRig(t).agent("reader", "alpha").inProcess(smallPlay.Reply).open()
}

// history is all of a run's events and objects, or the error that reading them gave.
func history(t *testing.T, record audit.Record) (string, error) {
	var all bytes.Buffer
	err := record.Events(t.Context(), func(e event.Event) error {
		all.Write(e.Line())
		for _, digest := range e.Objects {
			content, err := record.Object(t.Context(), digest)
			if all.Write(content); err != nil {
				return err
			}
		}
		return nil
	})
	return all.String(), err
}

// spoil flips a bit of content, or cuts its tail.
func spoil(random *rand.Rand, content []byte) (spoiled []byte, how string) {
	at := random.IntN(len(content))
	if random.IntN(4) == 0 {
		return content[:at], fmt.Sprint("cut at ", at)
	}
	spoiled = bytes.Clone(content)
	spoiled[at] ^= 1 << random.IntN(8)
	return spoiled, fmt.Sprint("flipped at ", at)
}

func exported(t *testing.T, r *rig, run string) []byte {
	path := filepath.Join(t.TempDir(), "run.zip")
	_, err := r.Export(t.Context(), run, path)
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

// verifyExport returns what is wrong with an export.
func verifyExport(t *testing.T, content []byte) (*audit.Archive, error) {
	archive, err := audit.OpenArchive(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	v, err := audit.Verify(t.Context(), archive)
	if err != nil {
		return archive, err
	}
	return archive, v.Damage.Err()
}

func TestDamageToAnExportIsReportedOrHarmless(t *testing.T) {
	t.Parallel()
	r := smallRig(t)
	id := r.run("review", "").ID
	want, _ := history(t, r.Record(id))
	content, random, reported := exported(t, r, id), rand.New(rand.NewPCG(4, 4)), 0
	for range 600 {
		spoiled, how := spoil(random, content)
		archive, err := verifyExport(t, spoiled)
		if err != nil {
			require.Contains(t, []string{"export_invalid", "export_too_large", "log_corrupt"}, fault.Code(err), "%s: %v", how, err)
			reported++
			continue
		}
		got, err := history(t, archive)
		require.NoError(t, err, how)
		require.True(t, want == got, how) //nolint:testifylint // too long to show
	}
	assert.Greater(t, reported, 450)
}

type members map[string][]byte

func unzipped(t *testing.T, content []byte) members {
	reader, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	all := members{}
	for _, f := range reader.File {
		member, err := f.Open()
		require.NoError(t, err)
		all[f.Name], err = io.ReadAll(member)
		require.NoError(t, err)
	}
	return all
}

func (m members) zipped(t *testing.T) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(m)) {
		member, err := archive.Create(name)
		require.NoError(t, err)
		_, err = member.Write(m[name])
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.Bytes()
}

func (m members) anObject() string { return slices.Max(slices.Collect(maps.Keys(m))) }

func (m members) editEvents(edit func(lines [][]byte) [][]byte) {
	m["events.jsonl"] = bytes.Join(edit(slices.Collect(bytes.Lines(m["events.jsonl"]))), nil)
}

// alterations are made by someone who can repack an export but not sign it.
var alterations = map[string]struct {
	alter func(members)
	want  string
}{
	"last event cut":  {func(m members) { m.editEvents(func(l [][]byte) [][]byte { return l[:len(l)-1] }) }, "it is missing"},
	"last events cut": {func(m members) { m.editEvents(func(l [][]byte) [][]byte { return l[:len(l)-8] }) }, "it is missing"},
	"event removed":   {func(m members) { m.editEvents(func(l [][]byte) [][]byte { return slices.Delete(l, 3, 4) }) }, "events.jsonl is not the one"},
	"event edited": {func(m members) {
		m["events.jsonl"] = bytes.Replace(m["events.jsonl"], []byte("review"), []byte("revise"), 1)
	}, "events.jsonl:1: its bytes do not match"},
	"torn last line":  {func(m members) { m["events.jsonl"] = m["events.jsonl"][:len(m["events.jsonl"])-9] }, "cut short"},
	"endless line":    {func(m members) { m["events.jsonl"] = make([]byte, 3<<20) }, "longer than any event"},
	"object removed":  {func(m members) { delete(m, m.anObject()) }, "is missing"},
	"object edited":   {func(m members) { m[m.anObject()] = []byte("other") }, "does not match its digest"},
	"object smuggled": {func(m members) { m["objects/"+event.Digest([]byte("x"))] = []byte("x") }, "no event names"},
	"escaping path":   {func(m members) { m["../../outside"] = nil }, "no part of an export"},
	"index edited":    {func(m members) { m["export.json"] = append([]byte(" "), m["export.json"]...) }, "is not the signature"},
	"unsigned":        {func(m members) { delete(m, "export.sig") }, "export.sig is missing"},
}

func TestAlteredExportsAreRefusedAndImportNothing(t *testing.T) {
	r, empty := smallRig(t), newRig(t).open()
	content := exported(t, r, r.run("review", "").ID)
	_, err := verifyExport(t, unzipped(t, content).zipped(t))
	require.NoError(t, err, "repacking alone changes nothing")
	for name, c := range alterations {
		m := unzipped(t, content)
		c.alter(m)
		archive, err := verifyExport(t, m.zipped(t))
		assert.ErrorContains(t, err, c.want, name)
		if archive != nil {
			_, err = audit.Import(t.Context(), empty.Log, archive)
			assert.Error(t, err, name)
		}
	}
	ids, err := empty.IDs(t.Context())
	require.NoError(t, err)
	assert.Empty(t, ids)
}

func TestAnOversizedExportIsRefusedUnread(t *testing.T) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "objects/" + event.Digest(nil), Method: zip.Deflate, UncompressedSize64: 512<<20 + 1})
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	_, err = verifyExport(t, out.Bytes())
	assert.Equal(t, "export_too_large", fault.Code(err))
}

func TestAnImportThatIsCutShortIsMarkedAndCanBeFinished(t *testing.T) {
	source := smallRig(t)
	id := source.run("review", "").ID
	want, _ := history(t, source.Record(id))
	f, r := &fuse{}, newRig(t)
	r.options.Log.Intercept = f.intercept
	r.open()
	_, err := audit.Import(f.set(t.Context(), 3, true), r.Log, source.Record(id))
	require.Error(t, err)
	_, err = r.Run(t.Context(), id)
	assert.Equal(t, "import_incomplete", fault.Code(err))
	_, _, err = r.Resume(t.Context(), runner.Resumption{Run: id})
	assert.Equal(t, "import_incomplete", fault.Code(err))

	added, err := audit.Import(f.set(t.Context(), -1, false), r.Log, source.Record(id))
	require.NoError(t, err)
	assert.Positive(t, added)
	got, _ := history(t, r.Record(id))
	assert.Equal(t, want, got)
	assert.Equal(t, source.view(id), r.view(id))
	added, err = audit.Import(t.Context(), r.Log, source.Record(id))
	require.NoError(t, err)
	assert.Zero(t, added)

	// Two homes that each go on with the run have different histories.
	source.resume(runner.Resumption{Run: id, Message: "This way."})
	r.inProcess(smallPlay.Reply).open().resume(runner.Resumption{Run: id, Message: "That way.", Choices: runner.Choices{Workspace: r.workspace}})
	_, err = audit.Import(t.Context(), r.Log, source.Record(id))
	assert.Equal(t, "import_conflict", fault.Code(err))
	r.sound(id)
}
