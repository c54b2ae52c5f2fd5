package anthropic

import (
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// defaultMaxTokens stands in for a default, which this API lacks.
const defaultMaxTokens = 16384

// A Reasoning's kind is the type of its block.
const (
	kindThinking = "thinking"
	kindRedacted = "redacted_thinking" // its data is kept as the signature
	kindText     = "text"              // kept only where text lay between thinking and calls
)

func legalID(id string) bool { return wire.Plain(id) && len(id) <= 64 }

// head is all that a request depends on, besides its conversation.
type head struct {
	Settings model.Settings
	System   string
	Tools    []model.Tool
}

// turn is cached if the server should keep the request up to its reply.
type turn struct {
	wire.Turn
	Cached bool
}

func params(req model.Request, names *wire.Names) wire.Body {
	h := head{req.Settings, req.System, req.Tools}
	body := wire.Body{Head: wire.Part{Key: h, Make: func() any { return h.params(names) }}}
	turns := wire.Turns(req.Messages, names, legalID)
	for i := range turns {
		// Two of the four cache breakpoints: the end of this request, to write, and the end
		// of the last one, to read. The server looks only some blocks back by itself.
		t := turn{turns[i], i >= len(turns)-2}
		body.Messages = append(body.Messages, wire.Part{Key: t, Make: func() any { return t.messages() }})
	}
	return body
}

// params leaves the temperature out: this version of the API has none.
func (h head) params(names *wire.Names) sdk.MessageNewParams {
	params := sdk.MessageNewParams{
		Model:        h.Settings.Name,
		MaxTokens:    defaultMaxTokens,
		OutputConfig: sdk.OutputConfigParam{Effort: sdk.OutputConfigEffort(h.Settings.ReasoningEffort)},
	}
	params.SetExtraFields(map[string]any{"stream": true})
	if limit := h.Settings.MaxOutputTokens; limit > 0 {
		params.MaxTokens = int64(limit)
	}
	for _, tool := range h.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        names.Legal(tool.Name),
			Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](wire.Schema(tool)),
		}})
	}
	// The other two breakpoints: the tools, which agents share, and the prompt.
	if last := len(params.Tools) - 1; last >= 0 {
		params.Tools[last].OfTool.CacheControl = sdk.NewCacheControlEphemeralParam()
	}
	if !wire.Blank(h.System) {
		params.System = []sdk.TextBlockParam{{Text: h.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	return params
}

func (t turn) messages() []sdk.MessageParam {
	var blocks []sdk.ContentBlockParamUnion
	for _, result := range t.Results {
		blocks = append(blocks, sdk.NewToolResultBlock(result.CallID, result.Text, result.IsError))
	}
	for _, text := range t.Texts {
		blocks = append(blocks, sdk.NewTextBlock(text))
	}
	if t.Cached {
		*blocks[len(blocks)-1].GetCacheControl() = sdk.NewCacheControlEphemeralParam()
	}
	out := []sdk.MessageParam{sdk.NewUserMessage(blocks...)}
	if t.Reply != nil {
		out = append(out, sdk.NewAssistantMessage(assistantBlocks(t.Reply)...))
	}
	return out
}

// assistantBlocks lays out the text and the calls, then puts each block that
// was kept with a position back in its place.
func assistantBlocks(reply *model.Message) []sdk.ContentBlockParamUnion {
	var placedText strings.Builder
	for _, part := range reply.Reasoning {
		if part.Kind == kindText {
			placedText.WriteString(part.Text)
		}
	}
	textIsPlaced := placedText.String() == reply.Text

	var blocks []sdk.ContentBlockParamUnion
	if !textIsPlaced && reply.Text != "" {
		blocks = append(blocks, sdk.NewTextBlock(reply.Text))
	}
	for _, call := range reply.Calls {
		blocks = append(blocks, sdk.NewToolUseBlock(call.ID, json.RawMessage(call.Arguments), call.Name))
	}
	next := 0
	for _, part := range reply.Reasoning {
		var block sdk.ContentBlockParamUnion
		switch {
		case part.Kind == kindThinking:
			block = sdk.NewThinkingBlock(part.Signature, part.Text)
		case part.Kind == kindRedacted:
			block = sdk.NewRedactedThinkingBlock(part.Signature)
		case part.Kind == kindText && textIsPlaced && !wire.Blank(part.Text):
			block = sdk.NewTextBlock(part.Text)
		default:
			continue
		}
		at := min(max(part.Position, next), len(blocks))
		blocks, next = slices.Insert(blocks, at, block), at+1
	}
	if last := blocks[len(blocks)-1]; last.OfThinking != nil || last.OfRedactedThinking != nil {
		blocks = append(blocks, sdk.NewTextBlock(wire.NoText)) // a message may not end in thought
	}
	return blocks
}
