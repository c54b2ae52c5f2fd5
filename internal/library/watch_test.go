package library

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type told struct {
	catalog *Catalog
	Notice
}

// watch runs w until the test ends, and returns what it tells after its first listing.
func watch(t *testing.T, w *watcher) <-chan told {
	ctx, stop := context.WithCancel(t.Context())
	notices, done := make(chan told, 16), make(chan error)
	w.each = func(c *Catalog, n Notice) error {
		notices <- told{c, n}
		return nil
	}
	go func() { done <- w.run(ctx) }()
	t.Cleanup(func() {
		stop()
		assert.ErrorIs(t, <-done, context.Canceled)
	})
	require.Equal(t, NoticeListed, (<-notices).Type)
	return notices
}

func TestPollingAloneFindsEveryKindOfChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHome(t, files{"skills/knots/SKILL.md": skillText("knots"), "skills/knots/deep/down/file": "1"})
		notices := watch(t, &watcher{library: h.open("work"), poll: pollInterval})
		next := func() told {
			time.Sleep(2 * time.Second) // of the test's own clock
			synctest.Wait()
			require.Len(t, notices, 1)
			return <-notices
		}

		h.write("user/.claude/skills/tides/SKILL.md", skillText("tides"))
		h.write("skills/knots/deep/down/file", "2")
		n := next()
		encoded, err := json.Marshal(n.Notice)
		require.NoError(t, err)
		assert.JSONEq(t, fmt.Sprintf(`{"type":"skills.changed","skills":%d,"added":["tides"],"changed":["knots"]}`, n.catalog.active()), string(encoded))

		h.write("agents/hand.yaml", "description: d\ntemperature: 1\nskill_use: {activation: false}")
		require.NoError(t, os.RemoveAll(h.path("user/.claude")))
		good := next()
		assert.Equal(t, []string{"hand"}, good.Agents)
		assert.Equal(t, []string{"tides"}, good.Removed)

		h.write("config.yaml", "skills: {disable: [knots]}")
		n = next()
		assert.Equal(t, NoticeFailed, n.Type)
		refused(t, n.Error, "yaml_invalid", `did you mean "disabled"?`)
		assert.Equal(t, good.catalog.skillStates(), n.catalog.skillStates(), "the last good catalog")

		h.write("config.yaml", "skills: {disabled: [knots]}")
		assert.Equal(t, []string{"knots"}, next().Changed)

		_, _, err = h.open("elsewhere").Reload(t.Context())
		require.NoError(t, err)
		assert.True(t, next().Forced)

		time.Sleep(time.Minute)
		assert.Empty(t, notices, "nothing has changed")
	})
}

func TestEventsAloneFindAChange(t *testing.T) {
	events, err := fsnotify.NewWatcher()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, events.Close()) })
	h := newHome(t, files{"skills/knots/SKILL.md": skillText("knots"), "in/tides/SKILL.md": skillText("tides")})
	notices := watch(t, &watcher{library: h.open("work"), events: events, poll: time.Hour})

	_, err = h.open("work").Install(t.Context(), h.path("in/tides"), InstallOptions{})
	require.NoError(t, err)
	assert.Equal(t, []string{"tides"}, (<-notices).Added)
	h.write("skills/tides/notes.md", "a folder that was not there at the start")
	assert.Equal(t, []string{"tides"}, (<-notices).Changed)
}

func TestABurstOfEventsIsWaitedOutButNotForEver(t *testing.T) {
	for burst, want := range map[int]time.Duration{3: 300*time.Millisecond + debounce, 100: pollInterval + 100*time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			w := &watcher{events: &fsnotify.Watcher{Events: make(chan fsnotify.Event, burst)}}
			var sender sync.WaitGroup
			defer sender.Wait()
			sender.Go(func() {
				for range burst {
					time.Sleep(100 * time.Millisecond)
					w.events.Events <- fsnotify.Event{}
				}
			})
			began := time.Now()
			require.NoError(t, w.wait(t.Context(), pollInterval-time.Millisecond))
			assert.Equal(t, want, time.Since(began))
		})
	}
}
