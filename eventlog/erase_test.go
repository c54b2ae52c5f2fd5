package eventlog

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/eventlog/internal/segment"
)

// bare is a log with nothing above it.
type bare struct{}

func (bare) Forget(context.Context, []string) error               { return nil }
func (bare) Needs(context.Context, event.Event) ([]string, error) { return nil, nil }
func (bare) Prune(func(string) bool) error                        { return nil }

func saying(t *testing.T, l *Log, lines ...string) string {
	run := uuid.NewString()
	s := l.Session(run, run)
	for _, line := range lines {
		require.NoError(t, s.Append(t.Context(), says(line)))
	}
	return run
}

func remove(t *testing.T, l *Log, run string) Erasure {
	_, err := l.Removals.AddTombstone(t.Context(), Tombstone{Run: run})
	require.NoError(t, err)
	erased, err := l.Removals.Erase(t.Context(), bare{})
	require.NoError(t, err)
	return erased
}

// stored reports whether the blocks or the second copy have the text.
func stored(t *testing.T, h home, text string) (found bool) {
	for _, stream := range storedStreams {
		for _, path := range h.blocks(stream) {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			found = found || bytes.Contains(content, []byte(text))
		}
		second := secondCopy{folder: h.path("log", copyFolder)}
		require.NoError(t, second.each(stream, func(string) bool { return true }, func(m segment.Message) error {
			found = found || bytes.Contains(m.Data, []byte(text))
			return nil
		}))
	}
	return found
}

func TestAnErasureOverwritesInPlaceWhatItKnows(t *testing.T) {
	for _, known := range []bool{true, false} {
		dir := t.TempDir()
		l := open(t, dir)
		first, run, last := saying(t, l, "before"), saying(t, l, "private one", "private two"), saying(t, l, "after")
		l.Secure(t.Context())
		// An erasure that was killed has deleted one, and has not overwritten it.
		require.NoError(t, l.delete(t.Context(), eventStream, 2, false))
		block := l.home.blocks(eventStream)[0]
		if !known {
			rewrite(t, block, func(content []byte) []byte {
				return bytes.Replace(content, []byte("private two"), []byte("private 2!!"), 1)
			})
		}
		require.NoError(t, os.Link(block, filepath.Join(dir, "block")))
		require.True(t, stored(t, l.home, "private"))

		_, err := l.Removals.AddTombstone(t.Context(), Tombstone{Run: run, Head: event.Head{Seq: 2}})
		require.NoError(t, err)
		erased, err := l.Removals.Erase(t.Context(), bare{})
		require.NoError(t, err)
		assert.Nil(t, erased.Unfinished)
		assert.False(t, stored(t, l.home, "private"))
		was, _ := os.Stat(filepath.Join(dir, "block"))
		is, _ := os.Stat(block)
		assert.Equal(t, known, os.SameFile(was, is), "the blocks of this release of the server are %s", knownBlocks)
		require.NoError(t, l.Close())

		require.NoError(t, os.RemoveAll(filepath.Join(filepath.Dir(block), "index.db")))
		require.NoError(t, os.RemoveAll(l.home.stampsFile()))
		l, err = Open(dir, Options{Warn: func(err error) { assert.NoError(t, err, "an erased record is not damage") }})
		require.NoError(t, err)
		assert.Equal(t, []string{"before"}, texts(t, l, first, first))
		assert.Equal(t, []string{"after"}, texts(t, l, last, last))
		require.NoError(t, l.Close())
	}
}

func TestNoWriterBringsARemovedRunBack(t *testing.T) {
	l := open(t, t.TempDir())
	run := saying(t, l, "one")
	writer := l.Session(run, run)
	_, err := writer.Read(t.Context())
	require.NoError(t, err)
	remove(t, l, run)
	for _, s := range []*Session{writer, l.Session(run, run), l.Session(run, uuid.NewString())} {
		assert.ErrorIs(t, s.Append(t.Context(), says("two")), ErrRemoved)
	}
	require.NoError(t, os.WriteFile(l.home.path("log", removedTable, run), []byte("garbled"), 0o600))
	_, err = l.Leases.Take(t.Context(), run)
	assert.ErrorIs(t, err, ErrRemoved)
}

func TestAHeldObjectIsSparedAndAnErasedOneIsStoredAnew(t *testing.T) {
	dir := t.TempDir()
	eraser, other := open(t, dir), open(t, dir)
	content := bytes.Repeat([]byte("two chunks "), 60_000)
	hold := other.Hold()
	digest, err := hold.PutObject(t.Context(), content)
	require.NoError(t, err)
	assert.Zero(t, remove(t, eraser, saying(t, eraser, "one")).Objects)
	hold.Release()
	assert.Equal(t, 1, remove(t, eraser, saying(t, eraser, "two")).Objects)
	assert.False(t, stored(t, eraser.home, "two chunks"))

	has, err := holding(t, other).HasObject(t.Context(), digest)
	require.NoError(t, err)
	assert.False(t, has, "the other process remembers an erased object")
	_, err = holding(t, other).PutObject(t.Context(), content)
	require.NoError(t, err)
	_, err = eraser.Object(t.Context(), digest)
	assert.NoError(t, err)
}

func TestAnErasureKeepsWhatOthersUseWhateverTheCopyLacks(t *testing.T) {
	for name, harm := range map[string]func(path string){
		"nothing":   func(string) {},
		"a segment": func(path string) { require.NoError(t, os.Remove(path)) },
		"a frame":   func(path string) { rewrite(t, path, func(b []byte) []byte { b[len(b)/2] ^= 1; return b }) },
	} {
		l, large := open(t, t.TempDir()), func(word string) string { return strings.Repeat(word, 100_000) }
		kept, run := saying(t, l, large("kept ")), saying(t, l, large("private "))
		l.Secure(t.Context())
		harm((&secondCopy{folder: l.home.path("log", copyFolder)}).of(eventStream).Path(1))
		later := saying(t, l, large("later "))

		erased := remove(t, l, run)
		assert.Equal(t, 1, erased.Objects, name)
		assert.Nil(t, erased.Unfinished, name)
		assert.False(t, stored(t, l.home, "private"), name)
		assert.Equal(t, []string{large("kept ")}, texts(t, l, kept, kept), name)
		assert.Equal(t, []string{large("later ")}, texts(t, l, later, later), name)
	}
}
