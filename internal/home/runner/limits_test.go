package runner_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/dev/doctest"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

func TestJustPastEachLimit(t *testing.T) {
	doctest.Limits{
		"Takeovers of a run in which no delegation ends": {Try: TakeOvers},
		"Workers that one turn outlives":                 {Try: lostWorkers},
	}.Test(t)
}

// TakeOvers leaves the nth to a server, and afterwards has an operator go on with the run.
func TakeOvers(t *testing.T, n int) doctest.Step {
	f := newFleet(t, Play{"work": {Say("Done.")}})
	s := f.member("s")
	s.agent("bare").open()
	job, err := s.Start(t.Context(), asking("work", "bare", runner.Choices{Workspace: s.workspace}))
	require.NoError(t, err)
	id := job.ID()
	for range n - 1 {
		require.NoError(t, job.Abandon(t.Context()))
		job, _, err = s.Resume(t.Context(), runner.Resumption{Run: id, TakeOver: true})
		require.NoError(t, err)
	}
	require.NoError(t, job.Abandon(t.Context()))
	f.worker("w")
	s.host = s.rig.host(host.NoWorkers)
	return func(ctx context.Context) string {
		require.NoError(t, s.host.Join(host.Duty{}))
		reason := s.until(id, func(run *audit.Run) bool { return run.Stranded != nil }).Reason
		assert.Len(t, dataOf[event.RunResumed](s.rig, id, id), n-1)
		require.NoError(t, failure(s.host.Resume(ctx, asked(access.Local, runner.Resumption{Run: id}))))
		assert.Equal(t, "Done.", s.atRest(id).Result)
		return reason
	}
}

// lostWorkers claims a session n times, each for a node that has no lease.
func lostWorkers(t *testing.T, n int) doctest.Step {
	s := newFleet(t, Play{}).server("s")
	id := s.engage(oneStep)
	run := s.until(id, func(run *audit.Run) bool { return run.Reason == "no worker is running" })
	journal := s.Log.Session(id, run.Delegations[0].SessionID)
	return func(ctx context.Context) string {
		for range n {
			require.Eventually(t, func() bool {
				news, err := journal.Read(ctx)
				return err == nil && len(news) > 0 && news[len(news)-1].Type == event.AgentCreated{}.Type()
			}, time.Minute, 20*time.Millisecond)
			require.NoError(t, journal.Append(ctx, event.SessionClaimed{Owner: "worker.gone"}))
		}
		return s.atRest(id).Delegations[0].Error.Code
	}
}
