package session

import (
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// A provider refuses reasoning that another model wrote and, if it is bound,
// reasoning whose conversation has changed. The fold notes what a change has
// made stale, and an event of its own drops that, so that a request which was
// sent with it still replays.

// revise rewrites the conversation for a reason that may leave bound reasoning stale.
func (s *State) revise(reason string, entries []entry) {
	before := string(s.digest.Sum(nil))
	if s.rewrite(entries); before != string(s.digest.Sum(nil)) {
		s.markStale(reason, s.kinds(model.Reasoning.Bound))
	}
}

func (s *State) markStale(reason string, kinds []string) {
	if len(kinds) > 0 {
		s.stale = event.ReasoningDropped{Reason: reason, Kinds: slices.Compact(slices.Sorted(slices.Values(append(kinds, s.stale.Kinds...))))}
	}
}

// sent reports whether any provider is sent r.
func sent(r model.Reasoning) bool { return r.Kind != model.KindUnsent }

// kinds lists the kinds of the conversation's reasoning that match.
func (s *State) kinds(match func(model.Reasoning) bool) (kinds []string) {
	for _, e := range s.entries {
		parts := slices.Clip(e.Reasoning)
		if slices.ContainsFunc(e.Calls, func(c model.Call) bool { return c.Extra != "" }) {
			parts = append(parts, model.Reasoning{Kind: event.CallExtra})
		}
		for _, r := range parts {
			if match(r) && !slices.Contains(kinds, r.Kind) {
				kinds = append(kinds, r.Kind)
			}
		}
	}
	return kinds
}

func (s *State) dropReasoning(kinds []string) {
	entries := slices.Clone(s.entries)
	for i, e := range entries {
		e.Reasoning = slices.DeleteFunc(slices.Clone(e.Reasoning), func(r model.Reasoning) bool { return slices.Contains(kinds, r.Kind) })
		if slices.Contains(kinds, event.CallExtra) {
			e.Calls = slices.Clone(e.Calls)
			for j := range e.Calls {
				e.Calls[j].Extra = ""
			}
		}
		entries[i] = e
	}
	s.stale = event.ReasoningDropped{}
	s.rewrite(entries)
}
