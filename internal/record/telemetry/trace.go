package telemetry

import (
	"cmp"
	"encoding/hex"
	"strings"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// trace folds one run's events into spans: the run, each agent's turn, and in a
// turn each request to the model and each call of a tool.
type trace struct {
	content  bool
	run      *tracepb.Span
	root     string // its session
	model    string
	sessions map[string]*session
	last     time.Time
	ended    []*tracepb.Span
}

type session struct {
	turn   *tracepb.Span
	parent []byte // of its next turn; by default the run
	model  string
	calls  map[uint64]*tracepb.Span
	last   time.Time // of its last event, which is when a request began
	unseen []message // by the model, until its next reply
	// summarizing is set while its requests are for a summary, and compacted once it has one.
	summarizing, compacted bool
}

func newTrace(content bool) *trace { return &trace{content: content, sessions: map[string]*session{}} }

func (t *trace) session(id string) *session {
	if t.sessions[id] == nil {
		t.sessions[id] = &session{calls: map[uint64]*tracepb.Span{}}
	}
	return t.sessions[id]
}

// apply returns the spans that the event ends.
func (t *trace) apply(e event.Event, data event.Data) []*tracepb.Span {
	if t.ended = nil; e.Session == e.Run {
		t.control(e, data)
	} else {
		s := t.session(e.Session)
		if t.agent(s, e, data); e.Time.After(s.last) {
			s.last = e.Time
		}
	}
	t.last = e.Time
	return t.ended
}

func (t *trace) control(e event.Event, data event.Data) {
	begin := func(model string) {
		t.model, t.run = model, open(e, nil, "invoke_workflow", "remit", text("gen_ai.workflow.name", "remit"), text("remit.run.id", e.Run))
	}
	switch d := data.(type) {
	case event.RunStarted:
		t.root = d.RootSession
		begin(d.Model)
	case event.RunResumed:
		t.endRun(t.last, "interrupted") // it is still open if its process was killed
		begin(d.Model)
	case event.RunInterrupted:
		t.endRun(e.Time, "interrupted")
	case event.RunCompleted:
		t.endRun(e.Time, "")
	case event.RunFailed:
		t.endRun(e.Time, d.Code)
	case event.RunCancelled:
		t.endRun(e.Time, event.Cancelled)
	case event.DelegationReserved:
		t.session(d.SessionID).parent = t.session(t.root).calls[d.Call].GetSpanId()
	}
}

func (t *trace) endRun(at time.Time, code string) {
	for _, s := range t.sessions {
		t.endTurn(s, at, "interrupted")
	}
	t.end(t.run, at, code)
	t.run = nil
}

func (t *trace) endTurn(s *session, at time.Time, code string) {
	for _, call := range s.calls {
		t.end(call, at, code)
	}
	clear(s.calls)
	t.end(s.turn, at, code)
	s.turn = nil
}

func (t *trace) agent(s *session, e event.Event, data event.Data) {
	switch d := data.(type) {
	case event.AgentCreated:
		s.turn = open(e, t.run, "invoke_agent", d.AgentID, text("gen_ai.agent.name", d.AgentID), text("gen_ai.conversation.id", e.Session))
		if s.model = cmp.Or(d.Model, s.model, t.model); s.parent != nil {
			s.turn.ParentSpanId, s.parent = s.parent, nil
		}
		if d.DelegationID != "" {
			s.turn.Attributes = append(s.turn.Attributes, text("remit.delegation.id", d.DelegationID))
		}
	case event.UserMessage:
		t.remember(s, userMessage(d))
	case event.AssistantMessage:
		s.model = d.Model
		chat := t.chat(s, e, d.Usage, finishOf(d), "")
		t.show(chat, "gen_ai.input.messages", s.unseen)
		t.show(chat, "gen_ai.output.messages", []message{reply(d)})
		s.unseen = nil
	case event.ModelRetry:
		t.chat(s, e, d.Usage, failedFinish(d.Code, d.Usage), d.Code)
		s.last = e.Time.Add(time.Duration(d.WaitMS) * time.Millisecond)
	case event.Compacting:
		if d.Request != "" {
			t.chat(s, e, d.Usage, failedFinish(model.CodeContextFull, d.Usage), model.CodeContextFull)
		}
		s.summarizing = true
	case event.Compacted:
		if d.Outline != "" {
			t.chat(s, e, d.Usage, failedFinish(d.Outline, d.Usage), d.Outline)
		} else {
			t.show(t.chat(s, e, d.Usage, "stop", ""), "gen_ai.output.messages", []message{summaryMessage(d)})
		}
		s.summarizing, s.compacted = false, true
	case event.ToolCall:
		s.calls[e.Seq] = open(e, s.turn, "execute_tool", d.Name, text("gen_ai.tool.name", d.Name), text("gen_ai.tool.call.id", d.CallID), text("gen_ai.tool.type", "function"))
		t.show(s.calls[e.Seq], "gen_ai.tool.call.arguments", d.Arguments)
	case event.ToolResult:
		t.result(s, e, d)
	case event.SkillLoaded:
		note(s.turn, e, text("remit.skill.name", d.Name), text("remit.skill.revision", d.Revision), text("remit.skill.invocation", d.Invocation))
	case event.SkillLoadFailed: // its name is the model's own text
		note(s.turn, e, text("error.type", d.Code), text("remit.skill.invocation", d.Invocation))
	case event.TurnEnded:
		var code string
		if d.Error != nil {
			code = d.Error.Code
		}
		if d.Request != "" {
			t.chat(s, e, d.Usage, failedFinish(code, d.Usage), code)
		}
		if s.turn != nil {
			s.turn.Attributes = append(s.turn.Attributes, providerOf(s.model))
		}
		t.endTurn(s, e.Time, code)
	}
}

func (t *trace) result(s *session, e event.Event, d event.ToolResult) {
	t.remember(s, toolMessage(d))
	if call := s.calls[d.Call]; call != nil {
		t.show(call, "gen_ai.tool.call.result", d.Text)
		if delete(s.calls, d.Call); d.IsError {
			t.end(call, e.Time, cmp.Or(d.Code, "_OTHER"))
		} else {
			t.end(call, e.Time, "")
		}
	}
}

func (t *trace) chat(s *session, e event.Event, usage *event.Usage, finish, code string) *tracepb.Span {
	provider, name, _ := strings.Cut(s.model, "/")
	if provider == "script" {
		name = "script" // rather than a path of the host
	}
	span := open(e, s.turn, "chat", name, providerOf(s.model), text("gen_ai.request.model", name), text("gen_ai.conversation.id", e.Session))
	span.Kind, span.StartTimeUnixNano = tracepb.Span_SPAN_KIND_CLIENT, nanos(s.last)
	if provider != "script" {
		span.Attributes = append(span.Attributes, flag("gen_ai.request.stream"))
	}
	if finish != "" {
		span.Attributes = append(span.Attributes, texts("gen_ai.response.finish_reasons", finish))
	}
	if s.summarizing {
		span.Attributes = append(span.Attributes, flag("remit.compaction"))
	}
	if s.compacted {
		span.Attributes = append(span.Attributes, flag("gen_ai.conversation.compacted"))
	}
	if usage != nil { // the conventions count cached tokens among the input
		span.Attributes = append(span.Attributes,
			count("gen_ai.usage.input_tokens", usage.Input+usage.CacheRead+usage.CacheWrite), count("gen_ai.usage.output_tokens", usage.Output),
			count("gen_ai.usage.cache_read.input_tokens", usage.CacheRead), count("gen_ai.usage.cache_write.input_tokens", usage.CacheWrite))
	}
	t.end(span, e.Time, code)
	return span
}

// open starts a span at an event, whose hash gives its id. The trace's id is the run's.
func open(e event.Event, parent *tracepb.Span, operation, subject string, attributes ...*commonpb.KeyValue) *tracepb.Span {
	traceID, _ := hex.DecodeString(strings.ReplaceAll(e.Run, "-", "")) // both were checked when the event was read
	spanID, _ := hex.DecodeString(e.Hash[:16])
	return &tracepb.Span{
		TraceId: traceID, SpanId: spanID, ParentSpanId: parent.GetSpanId(), Name: clip(operation+" "+subject, 200), Kind: tracepb.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: nanos(e.Time), Attributes: append(attributes, text("gen_ai.operation.name", operation)),
	}
}

func (t *trace) end(span *tracepb.Span, at time.Time, code string) {
	if span == nil {
		return
	}
	if span.EndTimeUnixNano = max(nanos(at), span.StartTimeUnixNano); code != "" {
		span.Status, span.Attributes = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR}, append(span.Attributes, text("error.type", code))
	}
	t.ended = append(t.ended, span)
}

func note(span *tracepb.Span, e event.Event, attributes ...*commonpb.KeyValue) {
	if span != nil {
		span.Events = append(span.Events, &tracepb.Span_Event{Name: string(e.Type), TimeUnixNano: nanos(e.Time), Attributes: attributes})
	}
}

func nanos(t time.Time) uint64 { return uint64(max(0, t.UnixNano())) }
