package natstest

import (
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

// LoseLast deletes the last message on a subject behind its writer's back.
func (s *Server) LoseLast(stream, subject string) {
	nc, err := nats.Connect(s.URL())
	require.NoError(s.t, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	require.NoError(s.t, err)
	from, err := js.Stream(s.t.Context(), stream)
	require.NoError(s.t, err)
	last, err := from.GetLastMsgForSubject(s.t.Context(), subject)
	require.NoError(s.t, err)
	require.NoError(s.t, from.DeleteMsg(s.t.Context(), last.Sequence))
}
