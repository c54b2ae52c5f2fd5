package eventlog

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
)

// together commits the sessions as one group, in their order, and returns their errors.
func together(t *testing.T, l *Log, sessions ...*Session) []error {
	g, errs := l.backend.(inHome).groups[eventStream], make([]error, len(sessions))
	require.True(t, g.lead(&write{}))
	var all sync.WaitGroup
	for i, s := range sessions {
		all.Go(func() { errs[i] = s.Append(t.Context(), says(fmt.Sprint("writer ", i))) })
		require.Eventually(t, func() bool {
			g.mu.Lock()
			defer g.mu.Unlock()
			return len(g.waiting) == i+1
		}, time.Minute, 100*time.Microsecond)
	}
	l.drain(eventStream, g, g.take())
	all.Wait()
	return errs
}

func newRuns(l *Log, n int) (sessions []*Session) {
	for range n {
		run := uuid.NewString()
		sessions = append(sessions, l.Session(run, run))
	}
	return sessions
}

func TestAGroupIsOneBatchAndEachWriterLearnsItsPlace(t *testing.T) {
	l := open(t, t.TempDir())
	sessions := newRuns(l, batchCostOnDisk)
	assert.Equal(t, make([]error, len(sessions)), together(t, l, sessions...))
	for i, s := range sessions {
		commit, _, err := l.CommitAt(t.Context(), s.Position())
		require.NoError(t, err)
		assert.Equal(t, s.id, commit.Session)
		assert.Equal(t, fmt.Sprint(i+1), commit.header.Get(batchPlaceHeader))
		require.NoError(t, s.Append(t.Context(), says("more")))
		assert.Equal(t, []string{fmt.Sprint("writer ", i), "more"}, texts(t, l, s.run, s.id))
	}
}

func TestAConflictInAGroupFailsOnlyItsWriter(t *testing.T) {
	l := open(t, t.TempDir())
	taken := saying(t, l, "first")
	sessions := newRuns(l, batchCostOnDisk)
	errs := together(t, l, append(sessions, l.Session(taken, taken), l.Session(sessions[0].run, sessions[0].id))...)
	assert.Equal(t, append(make([]error, len(sessions)), ErrConflict, ErrConflict), errs)
	assert.Equal(t, []string{"first"}, texts(t, l, taken, taken))
	for i, s := range sessions {
		assert.Equal(t, []string{fmt.Sprint("writer ", i)}, texts(t, l, s.run, s.id))
	}
}

func TestErasingTheEndOfABatchLeavesASoundHome(t *testing.T) {
	dir := t.TempDir()
	l, err := Open(dir, Options{})
	require.NoError(t, err)
	sessions := newRuns(l, batchCostOnDisk)
	together(t, l, sessions...)
	staged, _ := os.Readlink(l.home.staging(eventStream))
	assert.Nil(t, remove(t, l, sessions[len(sessions)-1].run).Unfinished)
	require.NoError(t, l.Close())
	assert.NoDirExists(t, staged)

	l = open(t, dir)
	assert.Empty(t, l.host.complaint())
	assert.False(t, stored(t, l.home, fmt.Sprint("writer ", len(sessions)-1)))
	assert.Equal(t, []string{"writer 0"}, texts(t, l, sessions[0].run, sessions[0].id))
}

func TestStagingNeverUsesOrDeletesAFolderThatItDidNotMake(t *testing.T) {
	l, other := open(t, t.TempDir()), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(other, "file"), nil, 0o600))
	require.NoError(t, os.Symlink(other, l.home.staging(eventStream)))
	require.NoError(t, l.home.clearStaging())
	assert.FileExists(t, filepath.Join(other, "file"))

	require.NoError(t, os.Symlink(other, l.home.staging(eventStream)))
	l.home.stageInMemory(eventStream)
	target, _ := os.Readlink(l.home.staging(eventStream))
	assert.NotEqual(t, other, target)
}

const crowd = 24

// crowdWrites has each of a crowd of sessions count aloud for as long as goOn allows.
func crowdWrites(t *testing.T, l *Log, run string, goOn func() bool) map[string][]string {
	var mu sync.Mutex
	var all sync.WaitGroup
	said := map[string][]string{}
	for range crowd {
		all.Go(func() {
			s := l.Session(run, uuid.NewString())
			for n := 0; goOn() && assert.NoError(t, s.Append(t.Context(), says(fmt.Sprint(n)))); n++ {
				mu.Lock()
				said[s.id] = append(said[s.id], fmt.Sprint(n))
				mu.Unlock()
			}
		})
	}
	all.Wait()
	return said
}

func TestGroupsAndFollowersLoseAndRepeatNothingWhenTheHolderIsKilled(t *testing.T) {
	if dir := os.Getenv("HOLD_HOME"); dir != "" {
		l := open(t, dir)
		fmt.Println("holding")
		crowdWrites(t, l, os.Getenv("HOLD_RUN"), func() bool { return true })
	}
	dir, theirs, ours := t.TempDir(), uuid.NewString(), uuid.NewString()
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), "HOLD_HOME="+dir, "HOLD_RUN="+theirs)
	out, err := holder.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, holder.Start())
	require.True(t, bufio.NewScanner(out).Scan())
	l := open(t, dir)

	following, stop := context.WithCancel(t.Context())
	var follower sync.WaitGroup
	var followed, written atomic.Int64
	follower.Go(func() {
		heads := map[string]event.Head{}
		assert.ErrorIs(t, l.Follow(following, ours, 0, func(c Commit) error {
			events, err := c.Events()
			if err == nil {
				err, heads[c.Session] = events[0].Follows(heads[c.Session]), events[0].Head()
			}
			followed.Add(1)
			return err
		}, event.UserMessage{}.Type()), context.Canceled)
	})
	const total = 20 * crowd
	said := crowdWrites(t, l, ours, func() bool {
		n := written.Add(1)
		if n == total/2 {
			assert.NoError(t, holder.Process.Kill())
		}
		return n <= total
	})
	require.Error(t, holder.Wait())
	assert.Eventually(t, func() bool { return followed.Load() == total }, time.Minute, time.Millisecond)
	stop()
	follower.Wait()

	for session, want := range said {
		assert.Equal(t, want, texts(t, l, ours, session))
	}
	acknowledged, err := l.Acknowledged(theirs)
	require.NoError(t, err)
	assert.NotEmpty(t, acknowledged)
	assert.NoError(t, l.ReadRun(t.Context(), theirs, func(event.Event) error { return nil }))
}
