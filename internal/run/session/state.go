// Package session is an agent's conversation. State is a pure fold over the
// session's events, and says what must happen next. Driver stores, then acts.
// The root, the workers, resume and replay all use this one fold, so a resumed
// session decides exactly as the interrupted one would have.
package session

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// State is what a session's events add up to.
type State struct {
	frozen model.Request // with no messages
	history
	skills   skills
	room     room
	settings event.ModelSettings
	stale    event.ReasoningDropped // what the next request must be without

	created   event.AgentCreated
	ended     *event.TurnEnded
	waiting   []waiting // messages that were asked for and not yet admitted
	admitted  map[string]bool
	heard     uint64 // the cause of the last queued message that was admitted
	open      []OpenCall
	stopped   []model.Call // of the last reply, whose results say that their outcome is unknown
	lastReply uint64
	repeats   repeats
	given     []string // the names of the secrets that it has been given
	findings  []event.Claim
}

// Ask is a message that may activate skills.
type Ask struct {
	event.Activation
	Text   string
	Skills []string // selected beside the text
}

type waiting struct {
	Ask
	refused bool // its activation failed, and a later message has taken over
}

// OpenCall is a call of the last reply that has no result yet.
type OpenCall struct {
	model.Call
	Seq       uint64 // of its tool/call, or 0 if it has not started
	Inherited bool   // from an owner that did not finish it
	under     string // a skill that was withdrawn after the model had asked for the call
	approval  approval
}

// New returns an empty session for an agent whose every request starts as frozen does.
func New(frozen model.Request) *State {
	s := &State{frozen: frozen, history: history{request: frozen}, settings: settingsOf(frozen.Settings), admitted: map[string]bool{}}
	s.skills.instructions, s.skills.withdrawn = map[string]string{}, map[string]bool{}
	s.skills.newTurn()
	s.rewrite(nil)
	return s
}

// Apply folds in the event at seq.
func (s *State) Apply(seq uint64, data event.Data) {
	switch d := data.(type) {
	case event.AgentCreated:
		s.reopen(d)
	case event.UserMessage:
		if kind := d.Source.Kind; d.Source.Cause > 0 {
			s.heard = d.Source.Cause
		} else if len(s.waiting) > 0 && (kind == event.SourceTask || kind == event.SourceUser) {
			s.waiting = s.waiting[1:]
		}
		s.admitted[admissionKey(d)] = true
		s.add(entry{Message: model.Message{Role: model.RoleUser, Text: d.Text}, seq: seq, kind: d.Source.Kind, apart: d.Apart != "", parts: s.skills.divide(d.Text)})
	case event.AssistantMessage:
		s.reply(seq, d)
	case event.ToolCall:
		if i := slices.IndexFunc(s.open, func(c OpenCall) bool { return c.Seq == 0 && c.ID == d.CallID }); i >= 0 {
			s.open[i].Seq = seq
		}
	case event.ToolResult:
		if i := slices.IndexFunc(s.open, func(c OpenCall) bool { return c.Seq == d.Call && c.ID == d.CallID }); i >= 0 {
			result := model.Message{Role: model.RoleTool, CallID: d.CallID, Text: d.Text, IsError: d.IsError}
			s.add(entry{Message: result, seq: seq, call: s.open[i].Call, apart: d.Apart != "", parts: s.skills.divide(d.Text)})
			if d.Code != "tool_not_found" && d.Code != "tool_arguments_invalid" {
				s.repeats.malformed = 0
			}
			if d.Code == "tool_outcome_unknown" {
				s.stopped = append(s.stopped, s.open[i].Call)
			}
			s.open = slices.Delete(s.open, i, i+1)
		}
	case event.ApprovalRequested, event.ApprovalSettled:
		s.applyApproval(seq, d)
	case event.FindingReported:
		if !slices.Contains(s.findings, d.Claim) {
			s.findings = append(s.findings, d.Claim)
		}
	case event.SkillLoaded:
		s.skills.load(d)
	case event.SkillRead:
		s.skills.arriving = append(s.skills.arriving, arrival{part: part{skill: d.Name}})
	case event.SkillWithdrawn:
		s.withdraw(d.Name)
	case event.SkillReinstated:
		delete(s.skills.withdrawn, d.Name)
	case event.SecretBound:
		for _, b := range d.Bindings {
			if b.Withheld == "" && !slices.Contains(s.given, b.Name) {
				s.given = append(s.given, b.Name)
			}
		}
	case event.ToolsNarrowed:
		s.narrow(d.Tools)
	case event.ModelSettings:
		s.configure(d)
	case event.ReasoningDropped:
		s.dropReasoning(d.Kinds)
	case event.Compacting:
		if s.room.compacting = &d; d.Reason == event.ContextFull {
			s.room.overflows++
		}
	case event.Compacted:
		s.compact(seq, d.Summary)
	case event.TurnEnded:
		s.ended = &d
	}
}

func (s *State) reopen(d event.AgentCreated) {
	if d.Cause > s.created.Cause {
		failed := s.ended != nil && s.ended.Error != nil
		if d.Message != "" || !failed {
			s.skills.newTurn()
		}
		if d.Message != "" {
			// A retry tries a failed activation again. A new message must not be stuck behind it.
			if failed && len(s.waiting) > 0 && strings.HasPrefix(s.ended.Error.Code, "skill_") {
				s.waiting[0].refused = true
			}
			s.waiting = append(s.waiting, waiting{Ask: Ask{event.Activation{Cause: d.Cause, Operator: d.Operator}, d.Message, d.Skills}})
		}
		s.ended, s.repeats, s.room.overflows = nil, repeats{}, 0
	}
	for i := range s.open {
		s.open[i].Inherited = true
	}
	changed := d.Model != s.created.Model
	s.created = d
	if changed {
		s.request.Settings = s.frozen.Settings
		if other, err := model.Parse(d.Model); err == nil {
			s.request.Settings.Provider, s.request.Settings.Name = other.Provider, other.Name
		}
		s.configure(settingsOf(s.request.Settings))
		s.markStale("model", s.kinds(sent))
	}
}

func (s *State) reply(seq uint64, d event.AssistantMessage) {
	message := model.Message{Role: model.RoleAssistant, Text: d.Text}
	for _, r := range d.Reasoning {
		message.Reasoning = append(message.Reasoning, model.Reasoning(r))
	}
	s.open, s.stopped, s.lastReply = nil, nil, seq
	for _, c := range d.Calls {
		message.Calls = append(message.Calls, model.Call(c))
		s.open = append(s.open, OpenCall{Call: model.Call(c)})
	}
	s.repeats.note(message.Calls)
	s.add(entry{Message: message, seq: seq})
	if s.room = (room{fresh: true}); d.Usage != nil {
		s.room.metered, s.room.meteredSize = d.Usage.Input+d.Usage.CacheRead+d.Usage.CacheWrite+d.Usage.Output, s.size
	}
}

// admissionKey makes a session take one catalog, and each other text once.
func admissionKey(m event.UserMessage) string {
	if m.Source.Kind == event.SourceCatalog || m.Source.Kind == event.SourceTask {
		return m.Source.Kind
	}
	return event.Digest([]byte(m.Text))
}

// asking is the conversation or, during a compaction, the request for its summary.
func (s *State) asking() *history {
	if s.room.compacting != nil {
		return s.summaryRequest()
	}
	return &s.history
}

// Request is what the model would be sent now.
func (s *State) Request() model.Request {
	req := s.asking().request
	req.Messages = slices.Clip(req.Messages)
	return req
}

// Digest is the SHA-256 of Request written as JSON lines: first the request
// without its messages, then each message.
func (s *State) Digest() string { return hex.EncodeToString(s.asking().digest.Sum(nil)) }

// Created is the latest agent/created, or the zero value for an empty session.
func (s *State) Created() event.AgentCreated { return s.created }

// Ended is how the latest turn ended, or nil while it is open.
func (s *State) Ended() *event.TurnEnded { return s.ended }

// Open lists the calls that have no result.
func (s *State) Open() []OpenCall { return slices.Clone(s.open) }

// Stopped lists the calls that were cut short, and that the model has yet to hear of.
func (s *State) Stopped() []model.Call { return slices.Clip(s.stopped) }

// Given names the secrets that the session's commands, servers and integrations have had.
func (s *State) Given() []string { return slices.Clip(s.given) }

// LastReply is the seq of the model's last reply.
func (s *State) LastReply() uint64 { return s.lastReply }
