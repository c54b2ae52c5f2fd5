package hostpipe

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/dev/doctest"
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{"A command's connections at once": {Try: streamsOf}}.Test(t)
}

func streamsOf(t *testing.T, n int) doctest.Step {
	return func(ctx context.Context) string {
		dir, served := t.TempDir()+"/pipe", make(chan struct{}, n)
		shut, err := Open(ctx, dir, map[string]Service{"hold": func(_ context.Context, s *Stream) {
			served <- struct{}{}
			_, _ = io.Copy(io.Discard, s)
		}})
		require.NoError(t, err)
		defer shut()
		servedWithin := func(patience time.Duration) bool {
			select {
			case <-served:
				return true
			case <-time.After(patience):
				return false
			}
		}
		streams := make([]*Stream, n)
		for i := range streams {
			streams[i], err = Dial(dir, "hold")
			require.NoError(t, err)
			defer streams[i].Close()
			require.True(t, i == n-1 || servedWithin(time.Minute))
		}
		require.False(t, servedWithin(50*time.Millisecond))
		require.NoError(t, streams[0].Close())
		require.True(t, servedWithin(time.Minute))
		return "The rest wait"
	}
}
