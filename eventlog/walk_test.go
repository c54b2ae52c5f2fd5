package eventlog

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWalkFindsWhatAScanDoesOrLeavesItToOne(t *testing.T) {
	l, run, other := open(t, t.TempDir()), uuid.NewString(), uuid.NewString()
	ours, theirs := []*Session{l.Session(run, run), l.Session(run, uuid.NewString())}, l.Session(other, other)
	var want []uint64
	for i := range 5 {
		require.NoError(t, ours[i%2].Append(t.Context(), says("ours"), says("too")))
		want = append(want, ours[i%2].Position())
		for range sparse {
			require.NoError(t, theirs.Append(t.Context(), says("theirs")))
		}
	}
	check := func(walks int) {
		walked, err := l.walkRun(t.Context(), run)
		require.NoError(t, err)
		assert.Len(t, walked, walks)
		var got []uint64
		_, err = l.Scan(t.Context(), run, 0, func(c Commit) error {
			got = append(got, c.Seq)
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	check(5)
	require.NoError(t, l.delete(t.Context(), eventStream, want[2], false))
	want = append(want[:2], want[3:]...)
	check(0)
}
