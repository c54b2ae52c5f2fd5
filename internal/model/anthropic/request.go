package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// request has no temperature, which current models refuse, and leaves thinking to the model's default.
type request struct {
	Model        string    `json:"model,omitempty"`
	Version      string    `json:"anthropic_version,omitempty"`
	MaxTokens    int       `json:"max_tokens"`
	Stream       bool      `json:"stream"`
	OutputConfig effort    `json:"output_config,omitzero"`
	Tools        []tool    `json:"tools,omitempty"`
	System       []content `json:"system,omitempty"`
	Messages     []message `json:"messages"`
}

type effort struct {
	Effort string `json:"effort"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
	Cache       wire.CacheMark  `json:"cache_control,omitzero"`
}

type message struct {
	Role    model.Role `json:"role"`
	Content []content  `json:"content"`
}

// content is a block of any type. A Reasoning's kind is the type of its block.
type content struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature *string         `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   []content       `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Cache     wire.CacheMark  `json:"cache_control,omitzero"`
}

func textBlock(text string) content { return content{Type: model.KindText, Text: text} }

func legalID(id string) bool { return wire.Plain(id) && len(id) <= 64 }

// requestOf uses all four cache breakpoints: the tools, which agents share; the
// prompt; the end of this request, to write; and the end of the last one, to
// read, since the server looks only some blocks back by itself.
func requestOf(req model.Request) request {
	settings, names := req.Settings, wire.NewNames(req.Tools)
	body := request{
		Model: settings.Name, MaxTokens: cmp.Or(settings.MaxOutputTokens, model.DefaultOutputLimit), Stream: true, OutputConfig: effort{settings.ReasoningEffort},
	}
	for i, t := range req.Tools {
		body.Tools = append(body.Tools, tool{names.Legal(t.Name), t.Description, wire.Schema(t), wire.Cached(i == len(req.Tools)-1)})
	}
	if !wire.Blank(req.System) {
		body.System = []content{{Type: model.KindText, Text: req.System, Cache: wire.Cached(true)}}
	}
	turns := wire.Turns(req.Messages, names, legalID)
	for i, turn := range turns {
		var blocks []content
		for _, result := range turn.Results {
			blocks = append(blocks, content{Type: "tool_result", ToolUseID: result.CallID, Content: []content{textBlock(result.Text)}, IsError: result.IsError})
		}
		for _, text := range turn.Texts {
			blocks = append(blocks, textBlock(text))
		}
		blocks[len(blocks)-1].Cache = wire.Cached(i >= len(turns)-2)
		if body.Messages = append(body.Messages, message{model.RoleUser, blocks}); turn.Reply != nil {
			body.Messages = append(body.Messages, message{model.RoleAssistant, assistantBlocks(turn.Reply)})
		}
	}
	return body
}

// assistantBlocks lays out the text and the calls, then puts each block that
// was kept with a position back in its place.
func assistantBlocks(reply *model.Message) []content {
	var placedText strings.Builder
	for _, part := range reply.Reasoning {
		if part.Kind == model.KindText {
			placedText.WriteString(part.Text)
		}
	}
	textIsPlaced := placedText.String() == reply.Text

	var blocks []content
	if !textIsPlaced && reply.Text != "" {
		blocks = append(blocks, textBlock(reply.Text))
	}
	for _, call := range reply.Calls {
		blocks = append(blocks, content{Type: "tool_use", ID: call.ID, Name: call.Name, Input: json.RawMessage(call.Arguments)})
	}
	next := 0
	for _, part := range reply.Reasoning {
		block := content{Type: part.Kind}
		switch {
		case part.Kind == model.KindThinking:
			block.Thinking, block.Signature = &part.Text, &part.Signature
		case part.Kind == model.KindRedacted:
			block.Data = part.Signature
		case part.Kind == model.KindText && textIsPlaced && !wire.Blank(part.Text):
			block.Text = part.Text
		default:
			continue
		}
		at := min(max(part.Position, next), len(blocks))
		blocks, next = slices.Insert(blocks, at, block), at+1
	}
	if last := blocks[len(blocks)-1].Type; last == model.KindThinking || last == model.KindRedacted {
		blocks = append(blocks, textBlock(wire.NoText)) // a message may not end in thought
	}
	return blocks
}
