package eventlog

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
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

func inBlocks(t *testing.T, h home, text string) bool {
	for _, b := range h.blocks() {
		content, err := os.ReadFile(b.path)
		require.NoError(t, err)
		if bytes.Contains(content, []byte(text)) {
			return true
		}
	}
	return false
}

func TestAMessageThatWasDeletedButNotOverwrittenIsScrubbed(t *testing.T) {
	dir := t.TempDir()
	l, err := Open(dir, Options{})
	require.NoError(t, err)
	first, run, last := saying(t, l, "before"), saying(t, l, "private one", "private two"), saying(t, l, "after")
	_, err = l.Removals.AddTombstone(t.Context(), Tombstone{Run: run})
	require.NoError(t, err)
	// This is the store of a server that was killed between its two writes.
	require.NoError(t, mark(l.home.shredding()))
	stream, err := l.js.Stream(t.Context(), eventStream)
	require.NoError(t, err)
	require.NoError(t, stream.DeleteMsg(t.Context(), 2))
	erased, err := l.Removals.Erase(t.Context(), bare{})
	require.NoError(t, err)
	require.ErrorContains(t, erased.Unfinished, "a running server cannot erase")
	require.NoError(t, l.Close())
	halfWritten := filepath.Join(l.home.blocksOf(eventStream), "1.blk.tmp")
	require.NoError(t, os.WriteFile(halfWritten, []byte("private two"), 0o600))
	require.True(t, inBlocks(t, l.home, "private"))

	l, err = Open(dir, Options{})
	require.NoError(t, err)
	assert.Nil(t, remove(t, l, run).Unfinished)
	assert.False(t, inBlocks(t, l.home, "private"))
	assert.NoFileExists(t, halfWritten)
	require.NoError(t, l.Close())

	l, err = Open(dir, Options{Thorough: true})
	require.NoError(t, err)
	defer l.Close()
	assert.Empty(t, l.Holder.SetAside(), "an erased record is not damage")
	assert.Equal(t, []string{"before"}, texts(t, l, first, first))
	assert.Equal(t, []string{"after"}, texts(t, l, last, last))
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
	require.NoError(t, os.WriteFile(filepath.Join(l.home.removed(), run), []byte("garbled"), 0o600))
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
	assert.False(t, inBlocks(t, eraser.home, "two chunks"))

	has, err := holding(t, other).HasObject(t.Context(), digest)
	require.NoError(t, err)
	assert.False(t, has, "the other process remembers an erased object")
	_, err = holding(t, other).PutObject(t.Context(), content)
	require.NoError(t, err)
	_, err = eraser.Object(t.Context(), digest)
	assert.NoError(t, err)
}

func TestTheLastRequestOfAKilledErasureCannotStrikeLater(t *testing.T) {
	l := open(t, t.TempDir())
	hold := l.Hold()
	digest, err := hold.PutObject(t.Context(), []byte("wanted again"))
	require.NoError(t, err)
	hold.Release()
	g, err := l.home.openGate()
	require.NoError(t, err)
	require.NoError(t, g.note(1, 1))
	g.close()

	_, err = holding(t, l).PutObject(t.Context(), []byte("wanted again"))
	require.NoError(t, err)
	require.NoError(t, l.delete(t.Context(), objectStream, 1, true))
	_, err = l.Object(t.Context(), digest)
	assert.NoError(t, err)
}
