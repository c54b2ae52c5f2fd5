package eventlog

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/eventlog/internal/segment"
)

// twoRuns stores "a1", "b1", "a2", … "b3", and returns the block that holds them.
func twoRuns(t *testing.T) (dir, a, b, block string) {
	dir, a, b = t.TempDir(), uuid.NewString(), uuid.NewString()
	l, err := Open(dir, Options{})
	require.NoError(t, err)
	sa, sb := l.Session(a, a), l.Session(b, b)
	for i := 1; i <= 3; i++ {
		require.NoError(t, sa.Append(t.Context(), says(fmt.Sprint("text-a", i))))
		require.NoError(t, sb.Append(t.Context(), says(fmt.Sprint("text-b", i))))
	}
	require.NoError(t, l.Close())
	return dir, a, b, l.home.blocks(eventStream)[0]
}

func copyOf(dir string) segment.Dir {
	return segment.Dir(home(dir).path("log", copyFolder, eventStream))
}

// asFormat1 takes from a home all that format 1 did not have.
func asFormat1(t *testing.T, dir string) {
	require.NoError(t, os.RemoveAll(home(dir).path("log", copyFolder)))
	require.NoError(t, os.RemoveAll(home(dir).stampsFile()))
	require.NoError(t, os.WriteFile(home(dir).path("log", "format"), []byte("1\n"), 0o600))
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) []byte {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content = change(content)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return content
}

func requireDamaged(t *testing.T, l *Log, run string, seq uint64) {
	s := l.Session(run, run)
	events, err := s.Read(t.Context())
	require.ErrorIs(t, err, ErrCorrupt)
	assert.Empty(t, events, "never a shorter history")
	assert.Equal(t, seq, DamageIn(err)[0].Seq)
	assert.ErrorIs(t, s.Append(t.Context(), says("more")), ErrCorrupt)

	damage := DamageIn(l.ReadRun(t.Context(), run, func(event.Event) error { return nil }))
	require.Len(t, damage, 1)
	assert.Equal(t, Damage{Run: run, Session: run, Seq: seq, Reason: damage[0].Reason}, *damage[0])
}

func TestOneBadRecordOfFormat1CostsOnlyItself(t *testing.T) {
	for seq := uint64(1); seq <= 3; seq++ {
		dir, a, b, block := twoRuns(t)
		asFormat1(t, dir)
		damaged := rewrite(t, block, func(content []byte) []byte {
			return bytes.Replace(content, fmt.Append(nil, "text-a", seq), []byte("text-xx"), 1)
		})
		l := open(t, dir)
		requireDamaged(t, l, a, seq)
		assert.Equal(t, []string{"text-b1", "text-b2", "text-b3"}, texts(t, l, b, b))
		require.Len(t, l.Holder.SetAside(), 1)
		kept, err := os.ReadFile(l.Holder.SetAside()[0])
		require.NoError(t, err)
		assert.Equal(t, damaged, kept)
	}
}

func TestATailThatBothHaveLostIsReportedEvenAfterItsPlaceIsReused(t *testing.T) {
	for name, cut := range map[string]func(size int) int{
		"in a record":     func(size int) int { return size - 10 },
		"between records": func(size int) int { return size / 6 * 5 },
	} {
		t.Run(name, func(t *testing.T) {
			dir, a, b, block := twoRuns(t)
			rewrite(t, block, func(content []byte) []byte { return content[:cut(len(content))] })
			require.NoError(t, os.RemoveAll(string(copyOf(dir))))
			l := open(t, dir)
			s := l.Session(a, a)
			_, err := s.Read(t.Context())
			require.NoError(t, err)
			require.NoError(t, s.Append(t.Context(), says("text-a4")))
			requireDamaged(t, l, b, 3)
			assert.Len(t, texts(t, l, a, a), 4)
		})
	}
}

func TestAStoreThatIsGoneWithItsCopyIsNotAnEmptyOne(t *testing.T) {
	dir, a, b, _ := twoRuns(t)
	require.NoError(t, os.RemoveAll(home(dir).jetStream()))
	require.NoError(t, os.RemoveAll(string(copyOf(dir))))
	l := open(t, dir)
	runs, err := l.Runs()
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{a, b}, runs)
	requireDamaged(t, l, a, 1)
}

func TestARepairTakesNothingThatContradictsTheMark(t *testing.T) {
	dir, a, b, _ := twoRuns(t)
	span, intact := copyOf(dir).Read(1)
	require.True(t, intact)
	// Another history of a, with a sound chain.
	var head event.Head
	for i, m := range span.Messages {
		if commitOf(original(m)).Run == a {
			e, _ := event.New(a, a, head, time.Now(), says("forged"))
			span.Messages[i].Data, head = append(e.Line(), '\n'), e.Head()
		}
	}
	require.NoError(t, copyOf(dir).Write(span))
	l := open(t, dir)
	assert.Equal(t, []string{"text-a1", "text-a2", "text-a3"}, texts(t, l, a, a))
	require.NoError(t, l.Close())

	require.NoError(t, copyOf(dir).Write(span))
	require.NoError(t, os.RemoveAll(home(dir).jetStream()))
	l = open(t, dir)
	requireDamaged(t, l, a, 1)
	assert.Len(t, texts(t, l, b, b), 3)
}

func TestARepairBringsNoRemovedRunBack(t *testing.T) {
	dir, a, b, _ := twoRuns(t)
	before, _ := copyOf(dir).Read(1)
	l := open(t, dir)
	remove(t, l, a)
	require.NoError(t, l.Close())
	require.NoError(t, copyOf(dir).Write(before))
	require.NoError(t, os.RemoveAll(home(dir).jetStream()))

	l = open(t, dir)
	assert.Len(t, texts(t, l, b, b), 3)
	assert.False(t, stored(t, l.home, "text-a"))
}

func TestAFollowerGetsWhatARepairPutsBack(t *testing.T) {
	dir, a, _, _ := twoRuns(t)
	l := open(t, dir)
	require.NoError(t, l.delete(t.Context(), eventStream, 3, false))
	var seen []uint64
	require.NoError(t, l.FollowRun(t.Context(), a, func(e event.Event) error {
		seen = append(seen, e.Cursor.Commit)
		return nil
	}))
	assert.Equal(t, []uint64{1, 3, 5}, seen)
}

func TestAGarbledMarkAccusesNobody(t *testing.T) {
	dir, a, _, _ := twoRuns(t)
	rewrite(t, home(dir).path("log", "marks", a), func(content []byte) []byte {
		return append(bytes.Replace(content, []byte(" 3 "), []byte(" 9 "), 1), "torn"...)
	})
	assert.Len(t, texts(t, open(t, dir), a, a), 3)
}
