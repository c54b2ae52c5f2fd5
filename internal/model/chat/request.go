package chat

import (
	"encoding/json"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// A Reasoning's kind is the member of the message that it came in. model.KindDetails is one too.
const (
	kindReasoningContent = "reasoning_content" // text
	kindReasoning        = "reasoning"         // text
	kindExtraContent     = "extra_content"     // JSON
)

// unsigned is what Gemini takes for the signature of a call that it did not make.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

type request struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	MaxTokens           int      `json:"max_tokens,omitempty"`
	MaxCompletionTokens int      `json:"max_completion_tokens,omitempty"`
	Temperature         *float64 `json:"temperature,omitempty"`
	ReasoningEffort     string   `json:"reasoning_effort,omitempty"`
	Reasoning           struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
	Tools    []wire.Function `json:"tools,omitempty"`
	Messages []message       `json:"messages"`
}

type message struct {
	Role             string          `json:"role"`
	Content          any             `json:"content,omitempty"` // a string, or parts
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ToolCalls        []fields        `json:"tool_calls,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        *string         `json:"reasoning,omitempty"`
	Details          json.RawMessage `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
}

type part struct {
	Type  string         `json:"type"`
	Text  string         `json:"text"`
	Cache wire.CacheMark `json:"cache_control,omitzero"`
}

// legalID allows any character: some models read their own ids, such as
// "functions.exec:0", and lose their way when those are changed.
func legalID(id string) bool { return !wire.Blank(id) && len(id) <= 40 }

func (c *Client) requestOf(req model.Request) request {
	settings, names := req.Settings, wire.NewNames(req.Tools)
	body := request{Model: settings.Name, Stream: true, Temperature: settings.Temperature, Tools: wire.Functions(req.Tools, names)}
	body.StreamOptions.IncludeUsage = !c.noStreamOptions.Load()
	if !strings.Contains(body.Model, "/") {
		body.Model = c.Dialect.Publisher + body.Model
	}
	if body.MaxTokens = settings.MaxOutputTokens; c.noMaxTokens.Load() {
		body.MaxTokens, body.MaxCompletionTokens = 0, body.MaxTokens
	}
	if body.ReasoningEffort = settings.ReasoningEffort; c.Dialect.NestedEffort {
		body.ReasoningEffort, body.Reasoning.Effort = "", body.ReasoningEffort
	}
	// Where the cache must be asked for, all text is in parts, so that moving a mark changes nothing else.
	marks := c.Dialect.MarksCache && strings.Contains(settings.Name, "claude")
	add := func(m message, cached bool, texts ...string) {
		if m.Content = texts[0]; len(texts) > 1 || marks {
			parts := make([]part, len(texts))
			for i, text := range texts {
				parts[i] = part{"text", text, wire.Cached(marks && cached && i == len(texts)-1)}
			}
			m.Content = parts
		}
		body.Messages = append(body.Messages, m)
	}
	if !wire.Blank(req.System) {
		add(message{Role: "system"}, true, req.System)
	}
	turns := wire.Turns(req.Messages, names, legalID)
	for i, turn := range turns {
		cached := i >= len(turns)-2 // the end of this request, to write, and of the last one, to read
		for j, result := range turn.Results {
			add(message{Role: "tool", ToolCallID: result.CallID}, cached && len(turn.Texts) == 0 && j == len(turn.Results)-1, result.Text)
		}
		if len(turn.Texts) > 0 { // the chat templates of many open models refuse two user messages in a row
			add(message{Role: "user"}, cached, turn.Texts...)
		}
		if turn.Reply != nil {
			body.Messages = append(body.Messages, c.assistantMessage(turn.Reply))
		}
	}
	return body
}

func (c *Client) assistantMessage(reply *model.Message) message {
	m := message{Role: "assistant"}
	if reply.Text != "" {
		m.Content = reply.Text
	}
	if c.Dialect.ReasoningContent {
		m.ReasoningContent = new("")
	}
	for _, part := range reply.Reasoning {
		switch {
		case part.Kind == kindReasoningContent:
			m.ReasoningContent = &part.Text
		case part.Kind == kindReasoning:
			m.Reasoning = &part.Text
		case part.Kind == model.KindDetails && json.Valid([]byte(part.Text)):
			m.Details = json.RawMessage(part.Text)
		case part.Kind == kindExtraContent && json.Valid([]byte(part.Text)):
			m.ExtraContent = json.RawMessage(part.Text)
		}
	}
	if c.Dialect.MarksCache && m.Details == nil {
		m.Reasoning = nil // the gateway would pass it on as thinking with no signature
	}
	for i, call := range reply.Calls {
		var attached fields
		_ = json.Unmarshal([]byte(call.Extra), &attached) // most calls have none
		sent := attached.extras()
		if sent[kindExtraContent] == nil && i == 0 && c.Dialect.SignedCalls {
			sent[kindExtraContent] = json.RawMessage(unsigned)
		}
		sent["id"], sent["type"] = json.RawMessage(encode(call.ID)), json.RawMessage(`"function"`)
		sent["function"] = json.RawMessage(`{"name":` + encode(call.Name) + `,"arguments":` + encode(call.Arguments) + `}`)
		m.ToolCalls = append(m.ToolCalls, sent)
	}
	return m
}
