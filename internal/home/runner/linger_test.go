package runner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/runner"
	. "github.com/remit/remit/internal/model/modeltest" //nolint:revive // plays read better without it
)

// A run's end is in the log before its process has given up the lease.
func TestARunThatHasEndedIsNotBusy(t *testing.T) {
	t.Parallel()
	play := Play{"work": {Say("Done."), Say("Again."), Say("Once more.")}}
	for name, open := range map[string]func(*testing.T) (*rig, *host.Host){
		"home": func(t *testing.T) (*rig, *host.Host) {
			r := newRig(t).agent("bare").serve("openai", play.Reply).open()
			return r, r.host(1)
		},
		"cluster": func(t *testing.T) (*rig, *host.Host) {
			f := newFleet(t, play)
			s := f.server("s")
			f.worker("w")
			return s.rig, s.host
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, h := open(t)
			id := r.hosted(h, runner.Request{Engagement: "objective: Test.\n" + oneStep})
			linger := func(result string) {
				assert.Equal(t, result, r.awaited(id).Result)
				claim, err := r.Log.Leases.Claim(t.Context(), id)
				require.NoError(t, err)
				time.AfterFunc(time.Second, func() { claim.End(false) })
			}
			more := asked(access.Local, runner.Resumption{Run: id, Delegation: "D-001", Message: "More."})

			linger("Done.")
			assert.NoError(t, failure(h.Plan(t.Context(), more)))
			linger("Done.")
			require.NoError(t, failure(h.Resume(t.Context(), more)))
			linger("Again.")
			require.NoError(t, failure(h.Send(t.Context(), more)))
			linger("Once more.")
			require.NoError(t, failure(r.Remove(t.Context(), id, "")))
			assert.ErrorIs(t, r.Log.Removed(id), eventlog.ErrRemoved)
		})
	}
}
