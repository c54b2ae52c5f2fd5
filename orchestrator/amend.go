package orchestrator

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/runstate"
)

// Triage records an operator's words on findings, which the caller has found. Each is made for the key that seals it.
func (o *Orchestrator) Triage(ctx context.Context, run string, words []func(signer string) event.Amendment) error {
	for some := range slices.Chunk(words, eventlog.MaxCommitEvents/2) {
		err := o.amend(ctx, run, func(s *runstate.State, signer string) (all []event.Amendment, _ error) {
			if !o.owns(s.Signer) {
				return nil, foreign(run).WithHint("judge its findings in the home that ran it, and export it again")
			}
			for _, word := range some {
				all = append(all, word(signer))
			}
			return all, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func foreign(run string) *fault.Error {
	return fault.New("run_foreign", "run %.8s is signed by another home, so this one cannot add to it", run)
}

// amend adds what choose returns, if anything. A finished run is sealed again in the same commit. That needs
// no lease: no session is written to before a run/resumed, which would make this commit conflict.
func (o *Orchestrator) amend(ctx context.Context, run string, choose func(s *runstate.State, signer string) ([]event.Amendment, error)) error {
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
		var all []event.Amendment
		all, refused = choose(s, signer)
		for _, amendment := range all {
			if head := add(amendment).Head(); s.Ended() {
				heads := map[string]event.Head{}
				maps.Copy(heads, s.Sealed)
				heads[run] = head
				add(event.Seal(run, heads, o.opts.Key))
			}
		}
	})
	return cmp.Or(err, refused)
}

// Stamp adds what get returns for the hash of a run's last seal, unless that seal only closes a stamp of the one before.
func (o *Orchestrator) Stamp(ctx context.Context, run string, get func(hash string) (token string, err error)) error {
	events, err := o.opts.Log.Session(run, run).Read(ctx)
	if err != nil {
		return err
	}
	last := len(events) - 1
	if last < 1 || events[last].Type != (event.RunSealed{}).Type() {
		return fault.New("run_open", "run %.8s has not finished, so it has no seal to stamp", run).WithHint("let it finish, or stop it")
	}
	seal := events[last]
	if before, _ := eventlog.Decode(events[last-1], o.opts.Log.Fetch(ctx)); before != nil {
		if d, is := before.(event.RunStamped); is && d.Seal == seal.Seq-2 {
			return nil
		}
	}
	token, err := get(seal.Hash)
	if err != nil {
		return err
	}
	return o.amend(ctx, run, func(s *runstate.State, signer string) ([]event.Amendment, error) {
		if !o.owns(s.Signer) {
			return nil, foreign(run).WithHint("stamp it in the home that ran it")
		}
		return []event.Amendment{event.RunStamped{Seal: seal.Seq, Token: token, Amender: event.Amender{Signer: signer}}}, nil
	})
}
