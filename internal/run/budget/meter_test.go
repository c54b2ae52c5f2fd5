package budget

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/remit/remit/eventlog/event"
)

func TestOnlyTimeAtWorkCounts(t *testing.T) {
	start, m := time.Now(), New()
	at := func(minute int) time.Time { return start.Add(time.Duration(minute) * time.Minute) }
	apply := func(minute int, session string, data event.Data) {
		m.Apply(event.Event{Session: session, Type: data.Type(), Time: at(minute)}, data)
	}
	apply(0, "run", event.RunStarted{})
	apply(0, "run", event.Rules{Budget: event.Budget{Limits: event.Limits{TimeMS: 20 * 60e3}, PerDelegation: event.Limits{TimeMS: 10 * 60e3}}})
	apply(0, "run", event.DelegationReserved{DelegationID: "D-001", SessionID: "s"})
	apply(0, "s", event.SessionClaimed{})
	apply(4, "s", event.ApprovalRequested{})
	// It is killed, and answered the next morning.
	apply(900, "run", event.ApprovalDecided{})
	apply(901, "run", event.RunResumed{})
	apply(901, "s", event.SessionClaimed{})
	assert.Nil(t, m.Permit(Ask{Session: "s"}, at(906)).Refusal)
	assert.Contains(t, m.Permit(Ask{Session: "s"}, at(908)).Refusal.Message, "the delegation's budget of 10m0s")
	assert.Nil(t, m.Permit(Ask{Session: "root"}, at(916)).Refusal)
	assert.Contains(t, m.Permit(Ask{Session: "root"}, at(918)).Refusal.Message, "the run's budget of 20m0s")
}
