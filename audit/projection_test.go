package audit

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
)

func TestTheAuditOfLoads(t *testing.T) {
	s := newStory(t)
	s.call("skill", `{"name":"alpha"}`, "skill_revision_mismatch")
	s.call("exec", `{"name":"not-a-load"}`, "")
	s.call("skill", `{"name":"alpha"}`, "", event.SkillLoaded{Name: "alpha", Revision: "abc", Invocation: event.InvokedByModel})
	s.call("skill", `{"name":"alpha"}`, "")
	s.call("skill", `{"name":"a|b`+"`"+`\n# Loaded"}`, "skill_not_found")
	s.call("skill", `{"name":`, "tool_arguments_invalid")
	s.add(storyChild, event.ToolCall{CallID: "same", Name: "skill", Arguments: `{"name":"beta"}`})

	p := newProjection(storyRun)
	for _, e := range s.events {
		_, err := p.apply(e, nil)
		require.NoError(t, err)
	}
	r := p.Run()
	d := &r.Delegations[0]
	assert.Equal(t, []string{"alpha"}, d.LoadedSkills)
	assert.Equal(t, [2]int{7, 3}, [2]int{d.ToolCalls, d.FailedCalls})
	assert.Equal(t, strings.ReplaceAll(`# Loaded skills: D-001 ('web')

Skills 1 loaded, of 1 granted.

- 'alpha', revision 'abc'

## Every call

| Time (UTC) | Event | Skill | Outcome |
|---|---|---|---|
| 2026-01-02 12:00:04 | 2 | 'alpha' | failed: 'skill_revision_mismatch' |
| 2026-01-02 12:00:08 | 6 | 'alpha' | loaded |
| 2026-01-02 12:00:11 | 9 | 'alpha' | repeated |
| 2026-01-02 12:00:13 | 11 | '"a\x7cb\x60\n# Loaded"' | failed: 'skill_not_found' |
| 2026-01-02 12:00:15 | 13 | '""' | failed: 'tool_arguments_invalid' |
| 2026-01-02 12:00:17 | 15 | 'beta' | unanswered |
`, "'", "`"), string(loadedSkills(&r, d)))
}

// serving opens a home with its index, until stop is called.
func serving(t *testing.T, home string) (log *eventlog.Log, stop func()) {
	return servingWith(t, home, func(err error) { t.Errorf("a warning: %v", err) })
}

func servingWith(t *testing.T, home string, warn func(error)) (log *eventlog.Log, stop func()) {
	log, err := eventlog.Open(home, eventlog.Options{})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- Serve(ctx, log, home, warn) }()
	return log, func() {
		cancel()
		require.NoError(t, <-done)
		require.NoError(t, log.Close())
	}
}

func TestTheIndexResumesFromItsCursor(t *testing.T) {
	home, s := t.TempDir(), newStory(t)
	path := filepath.Join(home, "runs", storyRun, "D-001", "loaded_skills.md")
	grow := func() (*Run, os.FileInfo) {
		log, stop := serving(t, home)
		defer stop()
		_, err := Import(t.Context(), log, s)
		require.NoError(t, err)
		r, err := NewViews(log).Run(t.Context(), storyRun)
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		return r, info
	}
	s.call("skill", `{"name":"alpha"}`, "")
	_, first := grow()
	s.call("exec", `{}`, "")
	_, second := grow()
	assert.True(t, os.SameFile(first, second) && first.ModTime().Equal(second.ModTime()), "a file that does not differ is left alone")

	reader, err := os.Open(path)
	require.NoError(t, err)
	defer reader.Close()
	s.call("skill", `{"name":"alpha"}`, "")
	s.complete()
	s.seal(s.key)
	kept, third := grow()
	assert.False(t, os.SameFile(second, third), "one that does is replaced, not written over")
	assert.Equal(t, 3, kept.Delegations[0].ToolCalls, "nothing is counted twice")

	store, err := openStore(filepath.Join(home, "index"), false, nil)
	require.NoError(t, err)
	stored, err := store.load(storyRun)
	require.NoError(t, err)
	assert.Equal(t, *kept, stored.Run(), "the rows are on disk")
	require.NoError(t, store.close(false))

	require.NoError(t, os.RemoveAll(filepath.Join(home, "index")))
	rebuilt, _ := grow()
	assert.Equal(t, kept, rebuilt)
}

func TestAnIndexOfAnotherLogIsRebuilt(t *testing.T) {
	home, s := t.TempDir(), newStory(t)
	log, stop := serving(t, home)
	_, err := Import(t.Context(), log, s)
	require.NoError(t, err)
	require.NoError(t, NewViews(log).Sync(t.Context(), storyRun))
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
		_, err := Import(t.Context(), log, newStory(t))
		require.NoError(t, err)
		require.NoError(t, NewViews(log).Sync(t.Context(), storyRun))
		stop()

		require.NoError(t, damage(filepath.Join(home, "index")))
		warnings := make(chan error, 10)
		log, stop = servingWith(t, home, func(err error) { warnings <- err })
		_, err = NewViews(log).Run(t.Context(), storyRun)
		stop()
		require.NoError(t, err)
		require.Len(t, warnings, 1)
		assert.ErrorContains(t, <-warnings, says)
	}
}
