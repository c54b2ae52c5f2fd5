package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
