package orchestrator

import (
	"cmp"
	"context"
	"maps"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/runstate"
)

// Judge records an operator's word on a finding, which the caller has found.
func (o *Orchestrator) Judge(ctx context.Context, run string, judged event.FindingJudged) error {
	return o.amend(ctx, run, func(s *runstate.State, signer string) (event.Amendment, error) {
		if judged.Signer = signer; !o.owns(s.Signer) {
			return nil, foreign(run).WithHint("judge its findings in the home that ran it, and export it again")
		}
		return judged, nil
	})
}

func foreign(run string) *fault.Error {
	return fault.New("run_foreign", "run %.8s is signed by another home, so this one cannot add to it", run)
}

// amend adds what choose returns, if anything. A finished run is sealed again in the same commit. That needs
// no lease: no session is written to before a run/resumed, which would make this commit conflict.
func (o *Orchestrator) amend(ctx context.Context, run string, choose func(s *runstate.State, signer string) (event.Amendment, error)) error {
	c := newControl(o.opts.Log, run)
	if err := cmp.Or(o.opts.Log.Partial(run), c.read(ctx)); err != nil {
		return err
	} else if c.state.Opened == 0 {
		return noRun(run)
	}
	var refused error
	err := c.update(ctx, func(s *runstate.State, add func(event.Data) event.Event) {
		var signer string
		if s.Ended() && s.Signer != o.opts.Key.Fingerprint() {
			signer = o.opts.Key.Fingerprint()
		}
		var amendment event.Amendment
		if amendment, refused = choose(s, signer); amendment == nil {
			return
		}
		if head := add(amendment).Head(); s.Ended() {
			heads := map[string]event.Head{}
			maps.Copy(heads, s.Sealed)
			heads[run] = head
			add(event.Seal(run, heads, o.opts.Key))
		}
	})
	return cmp.Or(err, refused)
}
