package telemetry

import (
	"cmp"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// maxText is the most of one text, in bytes, that a span holds.
const maxText = 8 << 10

func clip(s string, n int) string {
	if len(s) > n {
		s = s[:n] + "…"
	}
	return strings.ToValidUTF8(s, "")
}

func stringValue(s string) *commonpb.AnyValue {
	return &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: s}}
}

func text(key, value string) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: stringValue(clip(value, maxText))}
}

func texts(key, only string) *commonpb.KeyValue {
	list := &commonpb.ArrayValue{Values: []*commonpb.AnyValue{stringValue(only)}}
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_ArrayValue{ArrayValue: list}}}
}

func count(key string, n int) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: int64(n)}}}
}

func flag(key string) *commonpb.KeyValue {
	return &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_BoolValue{BoolValue: true}}}
}

// providers are those that the conventions call by another name than Remit does.
var providers = map[string]string{
	"openai-responses": "openai", "azure": "azure.ai.openai", "bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai", "gemini": "gcp.gemini",
}

func providerOf(model string) *commonpb.KeyValue {
	name, _, _ := strings.Cut(model, "/")
	return text("gen_ai.provider.name", cmp.Or(providers[name], name))
}

// finishOf is why a reply ended, in the conventions' words.
func finishOf(d event.AssistantMessage) string {
	switch model.Stop(d.Stop) {
	case model.StopLength:
		return "length"
	case model.StopRefusal:
		return "content_filter"
	default:
		if len(d.Calls) > 0 {
			return "tool_call"
		}
		return "stop"
	}
}

// failedFinish is the same for a request that failed. It is empty if the model never began a reply, as far as the log tells.
func failedFinish(code string, usage *event.Usage) string {
	switch {
	case code == model.CodeReplyTruncated:
		return "length"
	case code == model.CodeRefused:
		return "content_filter"
	case code == model.CodeEmptyReply:
		return "stop"
	case usage != nil:
		return "error"
	}
	return ""
}

// show is the one way in which a run's text enters a span.
func (t *trace) show(span *tracepb.Span, key string, content any) {
	if s, plain := content.(string); t.content && plain {
		span.Attributes = append(span.Attributes, text(key, s))
	} else if t.content {
		span.Attributes = append(span.Attributes, &commonpb.KeyValue{Key: key, Value: stringValue(string(event.Marshal(content)))})
	}
}

func (t *trace) remember(s *session, m message) {
	if t.content {
		s.unseen = append(s.unseen, m)
	}
}

// message is a message as the conventions write it.
type message struct {
	Role  string `json:"role"`
	Parts []part `json:"parts"`
}

type part struct {
	Type      string `json:"type"`
	Content   string `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Response  string `json:"response,omitempty"`
}

func userMessage(d event.UserMessage) message {
	return message{Role: "user", Parts: []part{{Type: "text", Content: clip(d.Text, maxText)}}}
}

func summaryMessage(d event.Compacted) message {
	return message{Role: "assistant", Parts: []part{{Type: "compaction", Content: clip(d.Summary, maxText)}}}
}

func toolMessage(d event.ToolResult) message {
	return message{Role: "tool", Parts: []part{{Type: "tool_call_response", ID: d.CallID, Response: clip(d.Text, maxText)}}}
}

func reply(d event.AssistantMessage) message {
	m := message{Role: "assistant", Parts: []part{}}
	if d.Text != "" {
		m.Parts = append(m.Parts, part{Type: "text", Content: clip(d.Text, maxText)})
	}
	for _, c := range d.Calls {
		m.Parts = append(m.Parts, part{Type: "tool_call", ID: c.ID, Name: c.Name, Arguments: clip(c.Arguments, maxText)})
	}
	return m
}
