package eventlog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
)

func TestAFeedSkipsOnlyWhatIsNotWanted(t *testing.T) {
	dir, run := t.TempDir(), uuid.NewString()
	holder, err := Open(dir, Options{})
	require.NoError(t, err)
	l := open(t, dir)
	s := l.Session(run, run)
	var want, got []string
	write := func() {
		want = append(want, fmt.Sprint(len(want)))
		require.NoError(t, s.Append(t.Context(), says(want[len(want)-1])))
		require.NoError(t, s.Append(t.Context(), event.RunInterrupted{}))
	}
	var refusal error
	others := 0
	wanted := func(of event.Type) bool { return of == says("").Type() }
	f := l.Feed(run, wanted, func(ctx context.Context, c Commit) error {
		if !holds(c.header, []event.Type{says("").Type()}) {
			others++
		} else if refusal != nil {
			return refusal
		}
		return c.Decode(wanted, l.Fetch(ctx), func(_ event.Event, d event.Data) { got = append(got, d.(event.UserMessage).Text) })
	})
	heard := func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.heard == s.Position()
	}
	caughtUp := func(when string) {
		require.NoError(t, f.CatchUp(t.Context()), when)
		require.Equal(t, want, got, when)
	}

	write()
	caughtUp("before it listens")
	write()
	ctx, stop := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	listening.Go(func() { f.Listen(ctx) })
	require.Eventually(t, func() bool {
		f.reading.Lock()
		defer f.reading.Unlock()
		return f.scanned
	}, time.Minute, time.Millisecond)
	write()
	require.Eventually(t, heard, time.Minute, time.Millisecond)
	caughtUp("while it listens")
	assert.Equal(t, 2, others, "only those from before it listened were read")

	write()
	refusal = errors.New("not now")
	require.ErrorIs(t, f.CatchUp(t.Context()), refusal)
	refusal = nil
	caughtUp("after an error")

	write()
	require.NoError(t, holder.Close())
	write()
	caughtUp("after a change of holder")

	stop()
	listening.Wait()
	write()
	caughtUp("after it has listened")
}
