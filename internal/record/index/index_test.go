package index

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/dev/story"
)

// serving opens a home with its index, until stop is called.
func serving(t *testing.T, home string) (log *eventlog.Log, stop func()) {
	return servingWith(t, home, func(err error) { t.Errorf("a warning: %v", err) })
}

func servingWith(t *testing.T, home string, warn func(error)) (log *eventlog.Log, stop func()) {
	log, err := eventlog.Open(home, eventlog.Options{Warn: warn})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- Serve(ctx, log, home) }()
	return log, func() {
		cancel()
		require.NoError(t, <-done)
		require.NoError(t, log.Close())
	}
}

func TestTheIndexResumesFromItsCursor(t *testing.T) {
	home, s := t.TempDir(), story.New(t)
	path := filepath.Join(home, "runs", story.Run, "D-001", "loaded_skills.md")
	grow := func() (*audit.Run, os.FileInfo) {
		log, stop := serving(t, home)
		defer stop()
		_, err := audit.Import(t.Context(), log, s)
		require.NoError(t, err)
		r, err := NewViews(log).Run(t.Context(), story.Run)
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		return r, info
	}
	s.Call("skill", `{"name":"alpha"}`, "")
	_, first := grow()
	s.Call("exec", `{}`, "")
	_, second := grow()
	assert.True(t, os.SameFile(first, second) && first.ModTime().Equal(second.ModTime()), "a file that does not differ is left alone")

	reader, err := os.Open(path)
	require.NoError(t, err)
	defer reader.Close()
	s.Call("skill", `{"name":"alpha"}`, "")
	s.Complete()
	s.Seal(s.Key)
	kept, third := grow()
	assert.False(t, os.SameFile(second, third), "one that does is replaced, not written over")
	assert.Equal(t, 3, kept.Delegations[0].ToolCalls, "nothing is counted twice")

	store, err := openStore(filepath.Join(home, "index"), false, nil)
	require.NoError(t, err)
	stored, err := store.load(story.Run)
	require.NoError(t, err)
	assert.Equal(t, *kept, stored.Run(), "the rows are on disk")
	require.NoError(t, store.close(false))

	require.NoError(t, os.RemoveAll(filepath.Join(home, "index")))
	rebuilt, _ := grow()
	assert.Equal(t, kept, rebuilt)
}

func TestAnIndexOfAnotherLogIsRebuilt(t *testing.T) {
	home, s := t.TempDir(), story.New(t)
	log, stop := serving(t, home)
	_, err := audit.Import(t.Context(), log, s)
	require.NoError(t, err)
	require.NoError(t, NewViews(log).Sync(t.Context(), story.Run))
	stop()

	require.NoError(t, os.RemoveAll(filepath.Join(home, "log")))
	log, stop = serving(t, home)
	defer stop()
	runs, err := NewViews(log).Runs(t.Context())
	require.NoError(t, err)
	assert.Empty(t, runs)
}

func TestAnIndexThatFailsSaysSo(t *testing.T) {
	for says, damage := range map[string]func(index string) error{
		"rebuilt from the log": func(index string) error {
			manifests, _ := filepath.Glob(filepath.Join(index, "MANIFEST-*"))
			return os.Remove(manifests[len(manifests)-1])
		},
		"kept in memory": func(index string) error { return errors.Join(os.RemoveAll(index), os.WriteFile(index, nil, 0o600)) },
	} {
		home := t.TempDir()
		log, stop := serving(t, home)
		_, err := audit.Import(t.Context(), log, story.New(t))
		require.NoError(t, err)
		require.NoError(t, NewViews(log).Sync(t.Context(), story.Run))
		stop()

		require.NoError(t, damage(filepath.Join(home, "index")))
		warnings := make(chan error, 10)
		log, stop = servingWith(t, home, func(err error) { warnings <- err })
		_, err = NewViews(log).Run(t.Context(), story.Run)
		stop()
		require.NoError(t, err)
		require.Len(t, warnings, 1)
		assert.ErrorContains(t, <-warnings, says)
	}
}

func TestAReaderDoesNotWaitForAWriterOfFiles(t *testing.T) {
	home := t.TempDir()
	log, err := eventlog.Open(home, eventlog.Options{})
	require.NoError(t, err)
	defer log.Close()
	_, err = audit.Import(t.Context(), log, story.New(t))
	require.NoError(t, err)
	x := newIndex(log, home, func(err error) { t.Error(err) })
	defer x.folders.lock(story.Run)() // as a writer that is unpacking a large snapshot holds it
	for _, op := range []string{opIDs, opLook, opLocate} {
		_, err := x.reply(t.Context(), question{Op: op, Run: story.Run})
		require.NoError(t, err, op)
	}
	require.NoError(t, x.store.close(false))
}
