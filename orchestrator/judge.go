package orchestrator

import (
	"cmp"
	"context"
	"maps"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/runstate"
)

// Judge records an operator's word on a finding, which the caller has found. A run at
// rest is sealed again in the same commit. That needs no lease: no session is written
// to before a run/resumed, which would make this commit conflict.
func (o *Orchestrator) Judge(ctx context.Context, run string, judged event.FindingJudged) error {
	c := newControl(o.opts.Log, run)
	if err := cmp.Or(o.opts.Log.Partial(run), c.read(ctx)); err != nil {
		return err
	}
	var refused error
	err := c.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
		if !o.owns(s.Signer) {
			refused = fault.New("run_foreign", "run %.8s is signed by another home, so this one cannot add to it", run).
				WithHint("judge its findings in the home that ran it, and export it again")
			return
		}
		if judged.Signer = ""; s.Ended() && s.Signer != o.opts.Key.Fingerprint() {
			judged.Signer = o.opts.Key.Fingerprint()
		}
		if head := add(judged).Head(); s.Ended() {
			heads := map[string]event.Head{}
			maps.Copy(heads, s.Sealed)
			heads[run] = head
			add(event.Seal(run, heads, o.opts.Key))
		}
	})
	return cmp.Or(err, refused)
}
