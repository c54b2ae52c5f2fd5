package eventlog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheTailIsWhatTheStreamHas(t *testing.T) {
	dir := t.TempDir()
	holder := open(t, dir)
	same := func(when string) (last uint64) {
		var scanned, tailed []string
		_, err := holder.Scan(t.Context(), "", 0, func(c Commit) error { scanned = append(scanned, c.Digest()); return nil })
		require.NoError(t, err)
		last, err = holder.Holder.Tail(t.Context(), 0, func(c Commit) error { tailed = append(tailed, c.Digest()); return nil })
		require.NoError(t, err)
		assert.Equal(t, scanned, tailed, when)
		return last
	}
	held := func() int {
		r := holder.ownServer().recentOf(eventStream)
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.bytes
	}
	first := saying(t, holder, "private one", "private two")
	assert.Positive(t, held())
	remove(t, holder, first)
	assert.Zero(t, held(), "an erasure leaves nothing in memory")
	same("after an erasure")
	holder.Secure(t.Context())
	assert.False(t, stored(t, holder.home, "private"))

	dir = t.TempDir()
	holder = open(t, dir)
	guest := open(t, dir)
	saying(t, holder, "own")
	saying(t, guest, "another process's")
	saying(t, holder, "own again")
	last := same("with a gap")
	for range 2 {
		holder.Secure(t.Context())
		_, err := holder.Holder.Tail(t.Context(), last, func(Commit) error { return nil })
		require.NoError(t, err)
	}
	assert.Zero(t, held(), "both have taken all")
	assert.True(t, stored(t, holder.home, "another process's") && stored(t, holder.home, "own again"))
}

func TestRecentCommitsAreBounded(t *testing.T) {
	r, data := newRecent(), []byte(strings.Repeat("x", maxRecentBytes/4))
	for seq := range uint64(9) {
		r.add(&message{seq: seq + 1, data: data})
		assert.LessOrEqual(t, len(r.commits), 4)
	}
}
