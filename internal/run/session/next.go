package session

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// A step is one of these.
type (
	step  any
	admit struct {
		event.UserMessage
		ask *Ask // set if it may activate skills
	}
	record    struct{ event.Data }
	summarize struct{}
	runCall   struct{ OpenCall }
	callModel struct{}
	endTurn   struct{ event.TurnEnded }
)

// next reports what the session must do now. Of the briefing, it admits what
// the conversation does not have yet, ahead of any waiting message. Of the
// queue, it admits what it has not heard, in the order of their causes.
func (s *State) next(briefing, queue []event.UserMessage) step {
	if s.skills.narrowDue {
		return record{s.policy(s.skills.lists)}
	}
	if len(s.open) > 0 {
		return runCall{s.open[0]}
	}
	if s.room.compacting != nil {
		return summarize{}
	}
	var last model.Message
	if n := len(s.request.Messages); n > 0 {
		last = s.request.Messages[n-1]
	}
	for len(queue) > 0 && queue[0].Source.Cause <= s.heard {
		queue = queue[1:]
	}
	if last.Role == model.RoleAssistant && len(s.waiting)+len(queue) == 0 {
		return endTurn{event.TurnEnded{Result: last.Text}}
	}
	for _, m := range briefing {
		if !s.admitted[admissionKey(m)] {
			return admit{UserMessage: m}
		}
	}
	switch {
	case len(s.waiting) > 0 && !s.admitted[event.SourceTask]:
		return s.waiting[0].admit(event.SourceTask)
	case len(queue) > 0 && (len(s.waiting) == 0 || queue[0].Source.Cause < s.created.Cause):
		m := queue[0]
		return admit{m, &Ask{Activation: event.Activation{Cause: m.Source.Cause, Operator: m.Source.Operator}, Text: m.Text}}
	case len(s.waiting) > 0:
		return s.waiting[0].admit(event.SourceUser)
	case last.Role == model.RoleTool && s.repeats.streak >= stopAfterRepeats:
		return endTurn{event.TurnEnded{Error: &event.Failure{
			Code:    "tool_call_loop",
			Message: fmt.Sprintf("the model repeated its calls %d times in a row, also after it was told to stop", s.repeats.streak),
		}}}
	case last.Role == model.RoleTool && s.repeats.malformed >= stopAfterMalformed:
		return endTurn{event.TurnEnded{Error: &event.Failure{
			Code:    "tool_call_loop",
			Message: fmt.Sprintf("none of the model's last %d replies had a call that could be read; choose another model with --model", s.repeats.malformed),
		}}}
	case last.Role == model.RoleTool && s.repeats.streak == warnAfterRepeats:
		return say(event.SourceNotice, "You keep repeating the same tool call. Use the results that you have, "+
			"try something different, or give your final reply. If the repetition goes on, this task will be stopped.")
	}
	if s.stale.Kinds != nil {
		return record{s.stale}
	}
	if plan, due := s.nearWindow(); due {
		return record{plan}
	}
	return callModel{}
}

func (w waiting) admit(kind string) admit {
	step := say(kind, w.Text)
	if !w.refused {
		step.ask = &w.Ask
	}
	return step
}

func say(kind, text string) admit {
	return admit{UserMessage: event.UserMessage{Source: event.Source{Kind: kind}, Text: text}}
}

const (
	warnAfterRepeats   = 3
	stopAfterRepeats   = 7
	stopAfterMalformed = 12
	// repeatWindow catches short cycles as well as one call over and over.
	repeatWindow = 4
)

// repeats counts the replies in a row whose calls were those of a recent reply.
type repeats struct {
	recent []string
	streak int
	// malformed counts the replies with calls since one named a tool, with arguments that it could use.
	malformed int
}

func (r *repeats) note(calls []model.Call) {
	r.malformed += min(len(calls), 1)
	var signature bytes.Buffer
	for _, c := range calls {
		signature.WriteString("\x00" + c.Name + "\x00")
		if json.Compact(&signature, []byte(c.Arguments)) != nil {
			signature.WriteString(c.Arguments)
		}
	}
	if slices.Contains(r.recent, signature.String()) {
		r.streak++
	} else {
		r.streak = 0
	}
	r.recent = append(r.recent[max(0, len(r.recent)-repeatWindow+1):], signature.String())
}
