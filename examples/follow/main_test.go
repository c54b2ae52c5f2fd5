package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/natstest"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/runner"
)

func TestItPrintsWhatTheLogHolds(t *testing.T) {
	url, home := natstest.Start(t).URL(), t.TempDir()
	a, err := app.Open(app.Options{Cluster: &eventlog.ClusterOptions{URL: url}, Getenv: func(name string) string { return map[string]string{"REMIT_HOME": home}[name] }})
	require.NoError(t, err)
	defer a.Close()
	r := runner.New(a, runner.Settings{Sandbox: "none"})
	start := func() string {
		job, err := r.Demo(t.Context(), access.Local)
		require.NoError(t, err)
		var working sync.WaitGroup
		working.Go(func() { assert.NoError(t, job.Do(t.Context())) })
		_, err = r.Stop(t.Context(), job.ID(), "")
		require.NoError(t, err)
		working.Wait()
		return job.ID()
	}
	start() // which is not followed
	run := start()

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	go func() { out.CloseWithError(follow(ctx, url, run, out)) }()
	lines, events := bufio.NewScanner(printed), 0
	require.NoError(t, a.Record(run).Events(ctx, func(e event.Event) error {
		require.True(t, lines.Scan(), lines.Err())
		assert.Equal(t, fmt.Sprintf("%.8s %.8s %d %s", run, e.Session, e.Seq, e.Type), lines.Text())
		events++
		return nil
	}))
	assert.Greater(t, events, 2)
	stop()
	assert.False(t, lines.Scan())
	assert.ErrorIs(t, lines.Err(), context.Canceled)
}
