package audit

import (
	"cmp"
	"slices"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/run/tool"
)

// sessionRow is the fold of one session.
type sessionRow struct {
	Activity
	Head      event.Head       `json:"head"`
	Claimed   bool             `json:"claimed,omitempty"`
	Heard     uint64           `json:"heard,omitempty"` // the cause of the last queued message that it has read
	Scripted  bool             `json:"scripted,omitempty"`
	Damage    *eventlog.Damage `json:"damage,omitempty"`
	Inherited uint64           `json:"inherited,omitempty"` // as in agent/created
	// Settings are its latest, and Reserved is what a budget holds for a request that has no outcome yet.
	Settings event.ModelSettings `json:"settings,omitzero"`
	Reserved *event.Reserved     `json:"reserved,omitempty"`
}

func (s *sessionRow) apply(e event.Event, data event.Data, prices map[string]event.Price) {
	if e.Seq > s.Inherited {
		s.enforce(e, data)
		s.applyOutside(e, data)
	}
	switch d := data.(type) {
	case event.SessionClaimed:
		s.Sandbox, s.Worker, s.Claimed = d.Sandbox, d.Worker, true
	case event.AgentCreated:
		s.Claimed, s.Inherited = false, max(s.Inherited, d.Inherited)
	case event.AssistantMessage:
		s.Model, s.Scripted, s.Retry = cmp.Or(d.Model, s.Model), s.Scripted || scripted(d.Model), nil
	case event.ModelRetry:
		s.Retry = &Retry{d.Attempt, d.Failure}
	case event.UserMessage:
		s.Heard = max(s.Heard, d.Source.Cause)
	case event.ToolCall:
		s.ToolCalls++
		s.call(e, d)
	case event.ToolResult:
		if d.IsError {
			s.FailedCalls++
		}
		s.result(d)
	case event.SkillLoaded:
		c := s.attemptOf(e, d.Name, d.Invocation)
		c.Revision, c.Operator, c.RequiredBy, c.Dependencies, c.Warnings = d.Revision, d.Operator, d.RequiredBy, d.Dependencies, d.Warnings
		if d.Invocation != event.InvokedByModel {
			s.settle(c, false, "")
		}
	case event.SkillLoadFailed:
		c := s.attemptOf(e, d.Name, d.Invocation)
		if c.Operator, c.Dependencies = d.Operator, d.Dependencies; d.Invocation != event.InvokedByModel {
			s.settle(c, true, d.Code)
		}
	case event.SkillWithdrawn:
		c := s.attempt(e, d.Name, "")
		c.Outcome, c.Revision, c.Reason = Withdrawn, d.Revision, d.Reason
	case event.SkillReinstated:
		c := s.attempt(e, d.Name, "")
		c.Outcome, c.Revision = Reinstated, d.Revision
	case event.ToolsNarrowed:
		s.Narrowings = append(s.Narrowings, Narrowing{e.Seq, e.Time, d})
	case event.Compacted:
		s.Compactions, s.Retry = s.Compactions+1, nil
	case event.OutputSaved:
		if !d.Partial {
			files := slices.DeleteFunc(slices.Concat(s.Output.Files, d.Changed), func(path string) bool {
				_, removed := slices.BinarySearch(d.Removed, path)
				return removed
			})
			s.Output = event.Output{Bundle: d.Bundle, Files: slices.Compact(slices.Sorted(slices.Values(files))), Skipped: d.Skipped}
		}
	case event.TurnEnded:
		if s.Retry = nil; d.Output.OnDisk {
			s.Output.OnDisk, s.Output.Skipped = true, slices.Concat(s.Output.Skipped, d.Output.Skipped)
		} else if d.Error == nil || d.Output.Files != nil {
			s.Output = d.Output
		}
	}
	if e.Seq > s.Inherited {
		s.spend(data, prices)
	}
}

// call takes the skill's name from the arguments, never from what came back.
func (s *sessionRow) call(e event.Event, d event.ToolCall) {
	if name, legacy := legacyCall(d); legacy {
		s.attempt(e, name, event.InvokedByModel).Legacy = d.Name
	} else if d.Name == tool.Skill {
		var args struct {
			Name, Query, Resource string
			Page                  int
		}
		_, _ = tool.Decode(d.Arguments, &args) // arguments that cannot be read make an attempt with no name
		c := s.attempt(e, args.Name, event.InvokedByModel)
		c.Resource, c.Query, c.Page = args.Resource, args.Query, args.Page
	}
}

func (s *sessionRow) attempt(e event.Event, name, invocation string) *SkillCall {
	s.SkillCalls = append(s.SkillCalls, SkillCall{Seq: e.Seq, Time: e.Time, Name: name, Outcome: Unanswered, Invocation: invocation})
	return &s.SkillCalls[len(s.SkillCalls)-1]
}

// attemptOf returns the model's call that an event belongs to, or a new attempt if no call made it.
func (s *sessionRow) attemptOf(e event.Event, name, invocation string) *SkillCall {
	if invocation != event.InvokedByModel {
		return s.attempt(e, name, invocation)
	}
	for i, c := range slices.Backward(s.SkillCalls) {
		if c.Name == name && c.Invocation == invocation {
			return &s.SkillCalls[i]
		}
	}
	return &SkillCall{}
}

// holds reports whether a skill has been loaded, and not withdrawn since.
func (s *sessionRow) holds(name string) bool {
	for _, c := range slices.Backward(s.SkillCalls) {
		if c.Name == name && c.Legacy == "" && (c.Outcome == Loaded || c.Outcome == Withdrawn) {
			return c.Outcome == Loaded
		}
	}
	return false
}

func (s *sessionRow) result(d event.ToolResult) {
	i, found := slices.BinarySearchFunc(s.SkillCalls, d.Call, func(c SkillCall, seq uint64) int { return cmp.Compare(c.Seq, seq) })
	if found && s.SkillCalls[i].Outcome == Unanswered {
		s.settle(&s.SkillCalls[i], d.IsError, d.Code)
	}
}

func (s *sessionRow) settle(c *SkillCall, failed bool, code string) {
	switch {
	case failed:
		c.Outcome, c.Code = LoadFailed, code
	case c.Legacy != "":
		c.Outcome = legacyOutcomes[c.Legacy] // counted only by withLegacy
	case !s.holds(c.Name):
		if c.Outcome = Loaded; !slices.Contains(s.LoadedSkills, c.Name) {
			s.LoadedSkills = append(s.LoadedSkills, c.Name)
		}
	case c.Resource != "" || c.Query != "" || c.Page > 1:
		c.Outcome = Read
	default:
		c.Outcome = Repeated
	}
}
