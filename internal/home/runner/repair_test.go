package runner_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/record/index"
)

var (
	damages    = flag.Int("damages", 24, "how many faults TestOneFaultCostsNoRun makes")
	damageSeed = flag.Uint64("seed", 1, "the seed of those faults")
)

// keptHome is a closed home with three finished runs, a removed one and a row of a table.
type keptHome struct {
	*rig
	want    map[string]string // each run's events, with their cursors and objects
	removed string
}

func newKeptHome(t *testing.T) keptHome {
	h := keptHome{rig: smallRig(t), want: map[string]string{}}
	for i := range 4 {
		if id := h.run("review", "").ID; i == 1 {
			h.removed = id
		} else {
			h.want[id] = ""
		}
	}
	h.remove(h.removed)
	_, err := eventlog.SetOnce(t.Context(), h.Log.Table("notes"), "key", []byte(`{"says":"this must last"}`))
	require.NoError(t, err)
	for id := range h.want {
		h.want[id] = h.placed(id)
	}
	h.close()
	require.NoError(t, os.RemoveAll(filepath.Join(h.dir, "tmp")))
	return h
}

// placed is a run's history with the cursor of each event.
func (r *rig) placed(run string) string {
	all, err := history(r.t.(*testing.T), r.Record(run))
	require.NoError(r.t, err)
	for _, e := range r.events(run) {
		all += e.Cursor.String() + " "
	}
	return all
}

func (h keptHome) copy(t *testing.T) *rig {
	r := newRig(t).inProcess(smallPlay.Reply)
	require.NoError(t, os.CopyFS(r.dir, os.DirFS(h.dir)))
	r.open().close()
	return r
}

// kinds groups the files of log/ by what they are.
func kinds(t *testing.T, home string) map[string][]string {
	byKind, names := map[string][]string{}, regexp.MustCompile(`[0-9a-f-]{36}|\d+`)
	require.NoError(t, fs.WalkDir(os.DirFS(home), "log", func(path string, entry fs.DirEntry, err error) error {
		if kind := names.ReplaceAllString(path, "N"); err == nil && entry.Type().IsRegular() && path != "log/lock" {
			byKind[kind] = append(byKind[kind], path)
		}
		return err
	}))
	return byKind
}

// harm damages a file in place, and keeps its size and time where it can.
func harm(t *testing.T, random *rand.Rand, path string) (how string) {
	info, err := os.Stat(path)
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	kind := random.IntN(6)
	if len(content) == 0 || kind == 0 {
		require.NoError(t, os.Remove(path))
		return "deleted"
	}
	at := random.IntN(len(content))
	if kind == 1 { // in the header of a record or of a frame
		starts := regexp.MustCompile(`remit\.(events|objects)\.|RMT2`).FindAllIndex(content, -1)
		if at = 0; len(starts) > 0 {
			at = max(0, starts[random.IntN(len(starts))][0]-22)
		}
		at = min(at+random.IntN(130), len(content)-1)
	}
	switch kind {
	case 2:
		content, how = content[:at], fmt.Sprint("cut at ", at)
	case 3:
		at -= at % 512
		clear(content[at:min(at+512, len(content))])
		how = fmt.Sprint("sector zeroed at ", at)
	default:
		bit := random.IntN(8)
		content[at] ^= 1 << bit
		how = fmt.Sprint("bit ", bit, " flipped at ", at)
	}
	require.NoError(t, os.WriteFile(path, content, 0o600))
	require.NoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	return how
}

// age makes a damaged file pass the check at the start, as an old one of a large home does.
func age(t *testing.T, home, path string) {
	var stamps map[string]map[string]int64
	content, err := os.ReadFile(filepath.Join(home, "log", "stamps"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &stamps))
	content, _ = os.ReadFile(filepath.Join(home, path))
	if stamp := stamps[strings.TrimPrefix(path, "log/")]; stamp != nil && stamp["Size"] == int64(len(content)) {
		stamp["Sum"] = int64(crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli)))
	}
	require.NoError(t, os.WriteFile(filepath.Join(home, "log", "stamps"), event.Marshal(stamps), 0o600))
}

func (h keptHome) requireWhole(r *rig) {
	for id, want := range h.want {
		require.True(r.t, want == r.placed(id), "run %s has changed", id) //nolint:testifylint // too long to show
		require.Equal(r.t, "Done.", r.view(id).Result)
	}
	r.requireGone(h.removed)
	row, err := r.Log.Table("notes").Get("key")
	require.NoError(r.t, err)
	require.JSONEq(r.t, `{"says":"this must last"}`, string(row))
}

func (r *rig) warned(code string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, warning := range r.warnings {
		if fault.Code(warning) == code {
			n++
		}
	}
	return n
}

func TestOneFaultCostsNoRun(t *testing.T) {
	t.Parallel()
	h := newKeptHome(t)
	files := kinds(t, h.dir)
	names := slices.Sorted(maps.Keys(files))
	for _, kind := range slices.Clone(names) {
		if strings.HasSuffix(kind, ".blk") || strings.HasSuffix(kind, ".seg") { // they hold nearly all the bytes
			names = append(names, kind, kind)
		}
	}
	require.Contains(t, names, "log/copy/tables/removed/N")
	some := slices.Min(slices.Collect(maps.Keys(h.want)))
	for i := range *damages {
		random := rand.New(rand.NewPCG(*damageSeed, uint64(i)))
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			r, of := h.copy(t), files[names[(i*7+int(*damageSeed))%len(names)]]
			path, state := of[random.IntN(len(of))], []string{"closed", "aged", "served"}[random.IntN(3)]
			if path == "log/stamps" { // which a server takes away
				state = "closed"
			} else if state == "served" {
				server := newRig(t)
				server.env["REMIT_HOME"] = r.dir
				server.open()
			}
			t.Log(path, state, harm(t, random, filepath.Join(r.dir, path)))
			if state == "aged" {
				age(t, r.dir, path)
			}
			if a, err := app.Open(r.options); fault.Code(err) == "format_too_new" { // which no program can tell from the truth
				require.Contains(t, fault.From(err).Hint, "put 2 back")
				r.write(filepath.Join(r.dir, "log", "format"), "2\n")
				r.open()
			} else {
				require.NoError(t, err)
				r.Runner = runner.New(a, runner.Settings{})
			}
			switch random.IntN(5) { // whatever comes first meets it
			case 0:
				summary, err := r.Backup(t.Context(), filepath.Join(r.workspace, "backup.zip"))
				require.NoError(t, err)
				require.Equal(t, len(h.want), summary.Runs)
			case 1:
				_, err := r.Transcript(t.Context(), some, index.Page{From: 1, Limit: 500})
				require.NoError(t, err)
			case 2:
				r.sound(r.run("review", "").ID)
			case 3:
				checked, err := r.Check(t.Context())
				require.NoError(t, err)
				require.True(t, checked.OK, checked.Damage)
			}
			h.requireWhole(r)
			checked, err := r.Check(t.Context())
			require.NoError(t, err)
			require.True(t, checked.OK, checked.Damage)

			// The repair is whole: either side alone now has it all.
			side := []string{"jetstream", "copy"}[random.IntN(2)]
			require.NoError(t, os.Rename(filepath.Join(r.dir, "log", side), filepath.Join(t.TempDir(), side))) // at once, since the home is open
			_, err = r.Check(t.Context())
			require.NoError(t, err, side)
			h.requireWhole(r)
		})
	}
}

func TestASequenceThatLeapsIsRepaired(t *testing.T) {
	t.Parallel()
	h := newKeptHome(t)
	for _, aged := range []bool{false, true} {
		r := h.copy(t)
		content, err := os.ReadFile(filepath.Join(r.dir, eventBlock))
		require.NoError(t, err)
		second := binary.LittleEndian.Uint32(content) &^ (1 << 31)
		content[second+4+5] ^= 1 // adds 2^40
		require.NoError(t, os.WriteFile(filepath.Join(r.dir, eventBlock), content, 0o600))
		if aged {
			age(t, r.dir, eventBlock)
		}
		h.requireWhole(r.open())
	}
}

const eventBlock = "log/jetstream/$G/streams/REMIT_EVENTS/msgs/1.blk"

// flip changes one bit where a file has the text, and keeps its time.
func (r *rig) flip(path, text string) (damaged []byte) {
	path = filepath.Join(r.dir, path)
	info, err := os.Stat(path)
	require.NoError(r.t, err)
	damaged, err = os.ReadFile(path)
	require.NoError(r.t, err)
	damaged[bytes.Index(damaged, []byte(text))] ^= 1
	require.NoError(r.t, os.WriteFile(path, damaged, 0o600))
	require.NoError(r.t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	return damaged
}

// loseCopy is a second fault, after which there is nothing to repair from.
func (r *rig) loseCopy() {
	for _, stream := range []string{"REMIT_EVENTS", "REMIT_OBJECTS"} {
		require.NoError(r.t, os.RemoveAll(filepath.Join(r.dir, "log", "copy", stream)))
	}
}

func TestARepairSaysSoAndKeepsTheDamagedBytes(t *testing.T) {
	t.Parallel()
	h := newKeptHome(t)
	for _, aged := range []bool{false, true} {
		r := h.copy(t)
		key, err := os.ReadFile(filepath.Join(r.dir, "keys", "signing.pem"))
		require.NoError(t, err)
		require.NoError(t, os.Remove(filepath.Join(r.dir, "keys", "signing.pem")))
		damaged := r.flip(eventBlock, "noted")
		if aged {
			age(t, r.dir, eventBlock)
		}
		h.requireWhole(r.open())
		assert.Equal(t, 1, r.warned("log_repaired"))
		assert.NoFileExists(t, filepath.Join(r.dir, "keys", "signing.pem"), "a repair signs nothing")
		r.write(filepath.Join(r.dir, "keys", "signing.pem"), string(key))
		if !aged {
			kept, err := os.ReadFile(r.Log.Holder.SetAside()[0])
			require.NoError(t, err)
			assert.Equal(t, damaged, kept)
		}
		h.requireWhole(r.open())
		assert.Equal(t, 1, r.warned("log_repaired"), "once")
	}
}

func TestTwoFaultsAreReportedByEveryView(t *testing.T) {
	t.Parallel()
	h := newKeptHome(t)
	for name, c := range map[string]struct {
		path, text string
		lost       int
	}{
		"an event":                 {eventBlock, "noted", 1},
		"an object that all share": {"log/jetstream/$G/streams/REMIT_OBJECTS/msgs/1.blk", "Body of alpha", 3},
	} {
		t.Run(name, func(t *testing.T) {
			r := h.copy(t)
			good := filepath.Join(r.workspace, "nightly.zip")
			_, err := r.open().Backup(t.Context(), good)
			require.NoError(t, err)
			before, err := os.ReadFile(good)
			require.NoError(t, err)
			r.close()
			r.flip(c.path, c.text)
			r.loseCopy()

			runs, err := r.open().Runs(t.Context())
			require.NoError(t, err)
			runs = slices.DeleteFunc(runs, func(run *audit.Run) bool { return run.Status == audit.Completed })
			require.GreaterOrEqual(t, len(runs), c.lost)
			for _, run := range runs {
				assert.Equal(t, "log_corrupt", run.Error.Code)
				_, err = r.Run(t.Context(), run.ID)
				assert.ErrorIs(t, err, eventlog.ErrCorrupt)
				_, err = r.Transcript(t.Context(), run.ID, index.Page{From: 1, Limit: 1})
				assert.ErrorIs(t, err, eventlog.ErrCorrupt)
				_, err = r.Export(t.Context(), run.ID, filepath.Join(r.workspace, "export"))
				assert.ErrorIs(t, err, eventlog.ErrCorrupt)
				_, _, err = r.Resume(t.Context(), runner.Resumption{Run: run.ID, Message: "More."})
				assert.ErrorIs(t, err, eventlog.ErrCorrupt)
				assert.NotEmpty(t, r.holdingIn(filepath.Join("runs", run.ID), "log_corrupt"))
			}

			summary, err := r.Backup(t.Context(), good)
			require.NoError(t, err)
			assert.Len(t, summary.Failed, len(runs))
			after, err := os.ReadFile(good)
			require.NoError(t, err)
			assert.Equal(t, before, after, "the good backup stays")
			assert.FileExists(t, summary.File)

			mended := newRig(t).inProcess(smallPlay.Reply).open()
			for _, path := range []string{summary.File, good} {
				summary, err = mended.Restore(t.Context(), path)
				require.NoError(t, err)
				require.Empty(t, summary.Failed)
			}
			for id := range h.want {
				mended.sound(id)
			}
		})
	}
}
