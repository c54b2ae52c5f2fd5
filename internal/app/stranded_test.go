package app

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/audit"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

func TestClusterTellsOfASessionThatWasDamagedWhileItWaited(t *testing.T) {
	t.Parallel()
	f := newFleet(t, Play{})
	s := f.server("s")
	id := s.engage(oneStep)
	waiting := s.until(id, func(run *audit.Run) bool { return run.Reason == "no worker is running" })

	nc, err := nats.Connect(f.nats.URL())
	require.NoError(t, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	stream, err := js.Stream(t.Context(), "REMIT_EVENTS")
	require.NoError(t, err)
	opening, err := stream.GetLastMsgForSubject(t.Context(), "remit.events."+id+"."+waiting.Delegations[0].SessionID)
	require.NoError(t, err)
	require.NoError(t, stream.DeleteMsg(t.Context(), opening.Sequence))

	run := s.until(id, func(run *audit.Run) bool { return run.Stranded != nil })
	assert.Equal(t, "log_corrupt", run.Reason)
	assert.Contains(t, run.Stranded.Message, waiting.Delegations[0].SessionID)
}
