package session

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

const (
	bytesPerToken = 4
	// denseBytesPerToken errs on the side of many tokens, as code and JSON have.
	denseBytesPerToken = 3
	// maxOverflows bounds the compactions for one request that a provider keeps refusing.
	maxOverflows = 4
	// The bounds, in bytes, of a summary and of a result that is cut short.
	minSummary, maxSummary = 600, 16 << 10
	minClip                = 200
)

// room is the fold of how full a session's context is.
type room struct {
	compacting *event.Compacting // set until its summary has come
	overflows  int               // since the last reply
	fresh      bool              // a reply has come since the last compaction
	// The provider counted metered tokens when the conversation had meteredSize bytes.
	metered, meteredSize int
}

// tokens estimates the request, and errs on the high side of the provider's last count.
func (s *State) tokens() int {
	return max(s.size/bytesPerToken, s.room.metered+(s.size-s.room.meteredSize)/bytesPerToken)
}

// ceiling is the size in bytes at which a request would leave too little of a known window for its reply.
func (s *State) ceiling() (bytes int, known bool) {
	window := s.request.Settings.ContextWindow
	tokens := max(window/2, min(window*4/5, window-s.replyRoom()))
	return s.size * tokens / max(1, s.tokens()), window > 0
}

// nearWindow plans a compaction if one is due, and would free enough to be worth its request.
func (s *State) nearWindow() (event.Compacting, bool) {
	ceiling, known := s.ceiling()
	if !known || s.size <= ceiling || !s.room.fresh {
		return event.Compacting{}, false
	}
	plan := s.planCompaction(event.NearWindow, ceiling)
	return plan, plan.Detach != nil || s.size-s.fixedSize() >= ceiling/8
}

// filled reports whether a reply was cut because the conversation left it too little of the window.
func (s *State) filled(u *event.Usage) bool {
	window := s.request.Settings.ContextWindow
	if u == nil || window == 0 {
		return false
	}
	input := u.Input + u.CacheRead + u.CacheWrite
	return input > window/2 && input+u.Output >= window*9/10
}

// overflow plans a compaction for a request that the provider found too long, if one could help.
func (s *State) overflow() (event.Compacting, bool) {
	worked := slices.ContainsFunc(s.entries, func(e entry) bool { return e.Role == model.RoleAssistant || e.kind == kindSummary })
	if !worked || s.room.overflows >= maxOverflows {
		return event.Compacting{}, false
	}
	budget := s.size * 3 / 4
	if ceiling, known := s.ceiling(); known {
		budget = min(budget, ceiling)
	}
	return s.planCompaction(event.ContextFull, budget), true
}

// fixedSize is what no compaction frees.
func (s *State) fixedSize() int {
	size := s.size
	for _, e := range s.entries {
		size -= e.size - e.fixedSize()
	}
	return size
}

func (e entry) fixed() bool {
	return e.kind == event.SourceCatalog || e.kind == event.SourceTask || e.kind == event.SourceSkill
}

func (e entry) fixedSize() (size int) {
	if e.fixed() {
		return e.size
	}
	for _, p := range e.parts {
		if p.instructions {
			size += len(p.text)
		}
	}
	return size
}

// detachable picks the oldest skills that this turn has not asked for, until they free excess bytes.
func (s *State) detachable(excess int) (names []string, freed int) {
	for _, name := range s.Loaded() {
		if freed < excess && s.Attached(name) && !s.skills.wanted[name] {
			names, freed = append(names, name), freed+len(s.skills.instructions[name])
		}
	}
	return names, freed
}

// planCompaction shares what the fixed messages leave of budget bytes among the
// latest steps, a user's messages and the summary. A call stays or goes with its results.
func (s *State) planCompaction(reason string, budget int) event.Compacting {
	detach, freed := s.detachable(s.fixedSize() - budget*2/3)
	free := max(budget-s.fixedSize()+freed, budget/8)
	plan := event.Compacting{
		Reason: reason, From: s.entries[len(s.entries)-1].seq + 1, Input: budget * 3 / 4, Summary: min(max(free/4, minSummary), maxSummary),
		Detach: detach,
	}
	size, first := 0, true
	for _, e := range slices.Backward(s.entries) {
		if e.kind == kindSummary || e.kind == event.SourceTask {
			break
		}
		if size += e.size - e.fixedSize(); e.Role == model.RoleTool || e.fixed() {
			continue
		}
		if size > free/4 && (!first || (e.Role == model.RoleAssistant && e.size > free/2)) {
			break
		}
		// The model has not seen the last results yet, so they stay even if they must be cut.
		if size > free/2 && len(e.Calls) > 0 {
			plan.Clip = max(minClip, (free/2-e.size)/len(e.Calls))
		}
		plan.From, first = e.seq, false
	}
	size, first = 0, true
	for _, e := range slices.Backward(s.entries) {
		if e.kind != event.SourceUser {
			continue
		}
		if size += e.size; e.seq < plan.From && (first || size <= free/8) {
			plan.Keep = append(plan.Keep, e.seq)
		}
		first = false
	}
	slices.Reverse(plan.Keep)
	return plan
}

func recent(plan *event.Compacting, e entry) bool {
	return e.seq >= plan.From && !e.fixed() && e.kind != kindSummary
}

// compact leaves the catalog, the loaded skills, the task, the messages that
// are kept, the summary, and the latest steps.
func (s *State) compact(seq uint64, summary string) {
	plan := s.room.compacting
	if plan == nil {
		return
	}
	var catalog, instructions, asked, latest []entry
	for _, name := range s.Loaded() {
		if slices.Contains(plan.Detach, name) {
			delete(s.skills.instructions, name)
		}
		text := cmp.Or(s.skills.instructions[name], fmt.Sprintf(detachedNote, name))
		instructions = append(instructions, entry{
			Message: model.Message{Role: model.RoleUser, Text: text}, seq: seq, kind: event.SourceSkill, parts: []part{{text, name, true}},
		})
	}
	for _, e := range s.entries {
		switch {
		case e.kind == event.SourceCatalog:
			catalog = append(catalog, e)
		case e.kind == event.SourceTask || slices.Contains(plan.Keep, e.seq):
			asked = append(asked, e)
		case recent(plan, e) && e.Role == model.RoleTool:
			latest = append(latest, e.edited(func(p part) part {
				if p.instructions {
					return part{text: fmt.Sprintf(movedNote, p.skill)}
				}
				p.text = clip(p.text, plan.Clip)
				return p
			}))
		case recent(plan, e):
			latest = append(latest, e)
		case e.Role == model.RoleAssistant:
			s.request.Compacted++
		}
	}
	asked = append(asked, entry{Message: model.Message{Role: model.RoleUser, Text: summaryStart + summary + summaryEnd}, seq: seq, kind: kindSummary})
	s.room = room{overflows: s.room.overflows}
	s.revise("compaction", slices.Concat(catalog, instructions, asked, latest))
}
