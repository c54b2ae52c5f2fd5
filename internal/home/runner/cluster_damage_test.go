package runner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

func TestClusterEndsASessionThatWasDamagedWhileItWaited(t *testing.T) {
	t.Parallel()
	f := newFleet(t, Play{})
	s := f.server("s")
	id := s.engage(oneStep)
	waiting := s.until(id, func(run *audit.Run) bool { return run.Reason == "no worker is running" })

	f.nats.LoseLast("REMIT_EVENTS", "remit.events."+id+"."+waiting.Delegations[0].SessionID)
	f.worker("w")
	run := s.until(id, func(run *audit.Run) bool { return run.Status.Ended() })
	assert.Equal(t, "log_corrupt", run.Delegations[0].Error.Code)
	assert.Contains(t, run.Error.Message, waiting.Delegations[0].SessionID)
}

func TestAServerPutsBackWhatNATSHasLost(t *testing.T) {
	t.Parallel()
	f := newFleet(t, Play{"work": {Call("write_file", `{"path":"note","content":"Note `+private+`"}`), Say("Done.")}})
	s, other := f.server("s"), f.server("other")
	f.worker("w")
	run := s.atRest(s.engage(oneStep))
	want, err := history(t, s.Record(run.ID))
	require.NoError(t, err)
	other.view(run.ID)

	f.nats.LoseLast("REMIT_EVENTS", "remit.events."+run.ID+"."+run.Delegations[0].SessionID)
	f.nats.LoseLast("REMIT_OBJECTS", "remit.objects."+run.Delegations[0].Output.Bundle+".0")
	for _, server := range []*member{s, other} {
		require.Eventually(t, func() bool { // once the run's lease has gone
			got, err := history(t, server.Record(run.ID))
			return err == nil && got == want
		}, time.Minute, 50*time.Millisecond)
		server.sound(run.ID)
		assert.Equal(t, audit.Completed, server.view(run.ID).Status)
	}
	assert.True(t, s.told("log_repaired"))

	require.Eventually(t, func() bool { return len(other.holdingIn("log", private)) > 0 }, time.Minute, 50*time.Millisecond)
	s.remove(run.ID)
	assert.Empty(t, s.holding(private))
	assert.Eventually(t, func() bool { return len(other.holding(private)) == 0 }, time.Minute, 50*time.Millisecond, "every server's copy is erased")
}
