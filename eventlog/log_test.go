package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

func open(t *testing.T, dir string) *Log {
	l, err := Open(dir, Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

func says(text string) event.Data { return event.UserMessage{Text: text} }

func texts(t *testing.T, l *Log, run, session string) (all []string) {
	events, err := l.Session(run, session).Read(t.Context())
	require.NoError(t, err)
	for _, e := range events {
		data, err := Decode(e, l.Fetch(t.Context()))
		require.NoError(t, err)
		all = append(all, data.(event.UserMessage).Text)
	}
	return all
}

func TestTheServerSyncsAndOpensNoPort(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "home")
	l := open(t, dir)
	assert.Nil(t, l.host.store.Load().server.Load().Addr())
	assert.True(t, l.host.store.Load().server.Load().JetStreamConfig().SyncAlways)
	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestAppendIsCompareAndSet(t *testing.T) {
	l, run, ctx := open(t, t.TempDir()), uuid.NewString(), t.Context()
	owner, rival := l.Session(run, run), l.Session(run, run)
	require.NoError(t, owner.Append(ctx, says("one"), says("two")))
	assert.ErrorIs(t, rival.Append(ctx, says("reused id")), ErrConflict)
	assert.ErrorIs(t, rival.Append(ctx, says("again")), ErrConflict)

	events, err := rival.Read(ctx)
	require.NoError(t, err)
	assert.Len(t, events, 2)
	require.NoError(t, rival.Append(ctx, says("three")))
	assert.ErrorIs(t, owner.Append(ctx, says("fenced")), ErrConflict)
	assert.Equal(t, []string{"one", "two", "three"}, texts(t, l, run, run))
	assert.Error(t, l.Session(run, "a.*").Append(ctx, says("bad id")))
}

func TestACommitIsWholeOrAbsentHoweverLarge(t *testing.T) {
	l, run := open(t, t.TempDir()), uuid.NewString()
	s := l.Session(run, run)
	var want []string
	for i := range MaxCommitEvents {
		want = append(want, fmt.Sprint(i, strings.Repeat(".", cmp.Or(map[int]int{0: 60_000, 7: 2_000_000}[i], 700))))
		s.Add(says(want[i]))
	}
	require.NoError(t, s.Commit(t.Context()))
	assert.EqualValues(t, 1, s.Position(), "it is one message")

	for range 4 * MaxCommitEvents {
		s.Add(says("too many"))
	}
	require.ErrorContains(t, s.Commit(t.Context()), "too large")
	assert.True(t, assert.ObjectsAreEqual(want, texts(t, l, run, run)))
}

func TestObjects(t *testing.T) {
	dir := t.TempDir()
	first, second := open(t, dir), open(t, dir)
	for _, size := range []int{0, 1, chunkSize, chunkSize + 1, 3 * chunkSize} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		var both sync.WaitGroup
		for _, l := range []*Log{first, second} {
			both.Go(func() {
				digest, err := holding(t, l).PutObject(t.Context(), content)
				assert.NoError(t, err)
				got, err := l.Object(t.Context(), digest)
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(content, got))
			})
		}
		both.Wait()
	}
	absent := event.Digest([]byte("never stored"))
	has, err := holding(t, first).HasObject(t.Context(), absent)
	assert.NoError(t, err)
	assert.False(t, has)
	for _, digest := range []string{absent, "*", ""} {
		_, err = first.Object(t.Context(), digest)
		assert.ErrorIs(t, err, ErrCorrupt)
	}
}

func TestQueue(t *testing.T) {
	l, ctx := open(t, t.TempDir()), t.Context()
	for _, w := range []Work{{"r", "1"}, {"r", "2"}, {"r", "2"}, {"r", "3"}} {
		require.NoError(t, l.Queue("ours").Put(ctx, w))
		require.NoError(t, l.Queue("theirs").Put(ctx, Work{"other", w.Session}))
	}
	queue := l.Queue("ours")
	for _, want := range []string{"1", "2", "3"} {
		got, err := queue.Take(ctx)
		require.NoError(t, err)
		assert.Equal(t, Work{"r", want}, got)
	}
}

func TestMoreThanAThousandRunsHaveQueuesAtOnce(t *testing.T) {
	l, ctx := open(t, t.TempDir()), t.Context()
	for n := range 1010 {
		queue := l.Queue(fmt.Sprint("q", n))
		require.NoError(t, queue.Put(ctx, Work{"r", "1"}))
		_, err := queue.Take(ctx)
		require.NoError(t, err)
	}
}

func TestLease(t *testing.T) {
	dir, run := t.TempDir(), uuid.NewString()
	first, second := open(t, dir), open(t, dir)
	leased := func() bool {
		leased, err := second.Leases.Held(t.Context(), run)
		require.NoError(t, err)
		return leased
	}
	assert.False(t, leased())
	release, err := first.Leases.Take(t.Context(), run)
	require.NoError(t, err)
	assert.True(t, leased())
	_, err = second.Leases.Take(t.Context(), run)
	assert.Equal(t, "run_busy", fault.Code(err))
	release()
	assert.False(t, leased())
}

// Holders come and go under writers and a follower, in a home too long for a socket's address.
func TestNothingIsLostOrRepeatedWhenTheHolderChanges(t *testing.T) {
	dir, run := filepath.Join(t.TempDir(), strings.Repeat("long", 40)), uuid.NewString()
	const holders, writers = 4, 4
	var passing []*Log
	for range holders {
		l, err := Open(dir, Options{})
		require.NoError(t, err)
		passing = append(passing, l)
	}
	l := open(t, dir)

	var stop atomic.Bool
	var writing sync.WaitGroup
	want, progress := make([][]string, writers), make(chan struct{})
	sessions := []string{uuid.NewString(), uuid.NewString(), uuid.NewString(), uuid.NewString()}
	for w := range writers {
		writing.Go(func() {
			s := l.Session(run, sessions[w])
			for i := 0; !stop.Load() && assert.NoError(t, s.Append(t.Context(), says(fmt.Sprint(i)))); i++ {
				want[w] = append(want[w], fmt.Sprint(i))
				select {
				case progress <- struct{}{}:
				default:
				}
			}
		})
	}
	followed := make(chan uint64, 1)
	go func() {
		var last uint64
		err := l.Follow(t.Context(), run, 0, func(c Commit) error {
			assert.Equal(t, last+1, c.Seq)
			if last = c.Seq; c.Session == run {
				return io.EOF
			}
			return nil
		})
		assert.ErrorIs(t, err, io.EOF)
		followed <- last
	}()
	for _, holder := range passing {
		for range 20 {
			<-progress
		}
		require.NoError(t, holder.Close())
	}
	<-l.Holder.Holding()
	stop.Store(true)
	writing.Wait()
	require.NoError(t, l.Session(run, run).Append(t.Context(), says("the end")))

	total := 1
	for w := range writers {
		assert.Equal(t, want[w], texts(t, l, run, sessions[w]))
		total += len(want[w])
	}
	assert.Equal(t, uint64(total), <-followed)
}

type socketOnly struct{ home home }

func (s socketOnly) InProcessConn() (net.Conn, error) { return dialSocket(s.home.socket()) }

func TestTheSocketNeedsTheToken(t *testing.T) {
	l := open(t, t.TempDir())
	_, err := nats.Connect("", nats.InProcessServer(socketOnly{l.home}))
	assert.Error(t, err)
	nc, err := nats.Connect("", nats.InProcessServer(socketOnly{l.home}), nats.Token(l.host.token))
	require.NoError(t, err)
	nc.Close()
}

func TestAskWaitsForAnAnswerer(t *testing.T) {
	dir := t.TempDir()
	first, second := open(t, dir), open(t, dir)
	ctx, stop := context.WithCancel(t.Context())
	var answering sync.WaitGroup
	answering.Go(func() { assert.ErrorIs(t, first.Answer(ctx, "shout", bytes.ToUpper), context.Canceled) })
	answer, err := second.Ask(ctx, "shout", []byte("hello"))
	assert.NoError(t, err)
	assert.Equal(t, "HELLO", string(answer))
	stop()
	answering.Wait()
}

func holding(t *testing.T, l *Log) *Hold {
	hold := l.Hold()
	t.Cleanup(hold.Release)
	return hold
}
