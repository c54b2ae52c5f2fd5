package eventlog

import (
	"strconv"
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

func TestASessionIsReadWholeWhereverAScanTakesOver(t *testing.T) {
	l, run, other := open(t, t.TempDir()), uuid.NewString(), uuid.NewString()
	ours, theirs, reader := l.Session(run, run), l.Session(other, other), l.Session(run, run)
	var want []string
	var places []uint64
	for _, more := range []int{l.pace.minSteps - 1, l.pace.minSteps, l.pace.minSteps + 1, 3 * l.pace.minSteps} {
		for range more {
			want = append(want, strconv.Itoa(len(want)))
			require.NoError(t, ours.Append(t.Context(), says(want[len(want)-1])))
			require.NoError(t, theirs.Append(t.Context(), says("theirs")))
			places = append(places, ours.Position())
		}
		news, err := reader.Read(t.Context())
		require.NoError(t, err)
		assert.Len(t, news, more)
		assert.Equal(t, want, texts(t, l, run, run))
	}
	require.NoError(t, l.delete(t.Context(), eventStream, places[2], false))
	_, err := l.Session(run, run).Read(AsIs(t.Context()))
	var damage *Damage
	require.ErrorAs(t, err, &damage)
	assert.EqualValues(t, 3, damage.Seq)
}
