package runstate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
)

func encoded(s *State) string { return string(event.Marshal([]any{s, s.Delegations})) }

// Anyone may try anything at any moment, and the state is read back from its rows as the index does.
func TestAnyInterleaving(t *testing.T) {
	verbs := strings.Fields("reserve freeze activate complete complete complete-unheard fail send cancel approve retry stop interrupt resume resume finish finish")
	finished := 0
	for seed := range uint64(100) {
		random, s := rand.New(rand.NewPCG(seed, 0)), newStage()
		require.NoError(t, s.do("start client"))
		for step := range 80 {
			line := fmt.Sprint(verbs[random.IntN(len(verbs))], " ", event.DelegationID(1+random.IntN(3)), " text", step)
			before, was := s.Clone(), encoded(&s.State)
			if s.do(line) != nil {
				require.Equal(t, was, encoded(&s.State), "seed %d: a refused %s changed the state", seed, line)
			}
			require.Equal(t, was, encoded(before), "seed %d: %s changed a copy", seed, line)
			require.Len(t, s.Where(func(d Delegation) bool { return !d.Ended() }), s.Working, "seed %d", seed)
			require.False(t, s.Ended() && (s.Working > 0 || s.Stopping), "seed %d", seed)
			for i, d := range before.Delegations {
				if d.Ended() {
					require.Equal(t, d.Turns(), s.Delegations[i].Turns()[:len(d.Turns())], "seed %d: %s changed a turn that had ended", seed, line)
				}
			}

			var stored State
			require.NoError(t, json.Unmarshal([]byte(encoded(&s.State)), &[]any{&stored, &stored.Delegations}))
			require.Equal(t, s.State, stored, "seed %d", seed)
		}
		finished += len(s.Earlier)
	}
	require.Greater(t, finished, 50, "too few runs got far")
}
