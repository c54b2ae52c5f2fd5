package api

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/record/index"
)

func TestARemovedRunIsGone(t *testing.T) {
	r := newRig(t)
	const order = `{"objective":"review"}`
	id := r.atRest(r.begin(order, "Idempotency-Key", "once")).ID
	next, _ := r.frames("/runs/" + id + "/events")
	removal := decoded[index.Removal](r, r.do("DELETE /runs/"+id, "", as(r.token("clerk", access.Admin))...))
	assert.Equal(t, "clerk", removal.Tombstone.Actor)

	var last frame
	for f := next(); f.data != ""; f = next() {
		last = f
	}
	assert.Equal(t, "error", last.event)
	assert.Contains(t, last.data, `"code":"run_removed"`)
	for _, line := range []string{"GET ", "DELETE "} {
		assert.Equal(t, "410 run_removed", r.do(line+"/runs/"+id, "").refusal(), line)
	}
	for _, part := range []string{"events", "transcript", "verify", "replay", "export", "plan", "delegations/D-001", "delegations/D-001/diff"} {
		assert.Equal(t, "410 run_removed", r.do("GET /runs/"+id+"/"+part, "").refusal(), part)
	}
	repeat := r.do("POST /runs", order, "Idempotency-Key", "once")
	assert.Equal(t, "410 run_removed", repeat.refusal())
	assert.Contains(t, string(repeat.body), "use a new key")
}
