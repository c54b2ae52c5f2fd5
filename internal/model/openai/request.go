package openai

import (
	"encoding/json"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// A Reasoning's kind is the field of the message that it came in.
const (
	kindReasoningContent = "reasoning_content" // text
	kindReasoning        = "reasoning"         // text
	kindDetails          = "reasoning_details" // JSON
	kindExtraContent     = "extra_content"     // JSON
)

// legalID allows any character: some models read their own ids, such as
// "functions.exec:0", and lose their way when those are changed.
func legalID(id string) bool { return !wire.Blank(id) && len(id) <= 40 }

// head is all that a request depends on, besides its conversation.
type head struct {
	Settings      model.Settings
	Tools         []model.Tool
	Hosted, Usage bool
}

type (
	systemKey string
	turnKey   wire.Turn
)

// params asks for the usage in the stream, if usage is set.
func (c *client) params(req model.Request, names *wire.Names, usage bool) wire.Body {
	h := head{req.Settings, req.Tools, c.hosted || c.relayed.Load(), usage}
	body := wire.Body{Head: wire.Part{Key: h, Make: func() any { return h.params(names) }}}
	if !wire.Blank(req.System) {
		body.Messages = []wire.Part{{Key: systemKey(req.System), Make: func() any { return []any{sdk.SystemMessage(req.System)} }}}
	}
	for _, turn := range wire.Turns(req.Messages, names, legalID) {
		body.Messages = append(body.Messages, wire.Part{Key: turnKey(turn), Make: func() any { return messages(turn) }})
	}
	return body
}

func (h head) params(names *wire.Names) sdk.ChatCompletionNewParams {
	settings := h.Settings
	params := sdk.ChatCompletionNewParams{Model: settings.Name, ReasoningEffort: shared.ReasoningEffort(settings.ReasoningEffort)}
	params.SetExtraFields(map[string]any{"stream": true})
	if h.Usage {
		params.StreamOptions.IncludeUsage = sdk.Bool(true)
	}
	if settings.Temperature != nil {
		params.Temperature = sdk.Float(*settings.Temperature)
	}
	if limit := int64(settings.MaxOutputTokens); limit > 0 && h.Hosted {
		params.MaxCompletionTokens = sdk.Int(limit)
	} else if limit > 0 {
		params.MaxTokens = sdk.Int(limit)
	}
	for _, tool := range h.Tools {
		function := shared.FunctionDefinitionParam{Name: names.Legal(tool.Name), Description: sdk.String(tool.Description)}
		// As written: the SDK's own field is a map, which would reorder the properties.
		function.SetExtraFields(map[string]any{"parameters": wire.Schema(tool)})
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	return params
}

func messages(turn wire.Turn) (out []sdk.ChatCompletionMessageParamUnion) {
	for _, result := range turn.Results {
		out = append(out, sdk.ToolMessage(result.Text, result.CallID))
	}
	if len(turn.Texts) > 0 {
		out = append(out, userMessage(turn.Texts))
	}
	if turn.Reply != nil {
		out = append(out, assistantMessage(turn.Reply))
	}
	return out
}

// userMessage is one message for all the texts, because the chat templates of
// many open models refuse two user messages in a row.
func userMessage(texts []string) sdk.ChatCompletionMessageParamUnion {
	if len(texts) == 1 {
		return sdk.UserMessage(texts[0])
	}
	parts := make([]sdk.ChatCompletionContentPartUnionParam, len(texts))
	for i, text := range texts {
		parts[i] = sdk.TextContentPart(text)
	}
	return sdk.UserMessage(parts)
}

func assistantMessage(reply *model.Message) sdk.ChatCompletionMessageParamUnion {
	var message sdk.ChatCompletionAssistantMessageParam
	extras := map[string]any{}
	if reply.Text != "" {
		message.Content.OfString = sdk.String(reply.Text)
	}
	for _, part := range reply.Reasoning {
		switch part.Kind {
		case kindReasoningContent, kindReasoning:
			extras[part.Kind] = part.Text
		case kindDetails, kindExtraContent:
			if json.Valid([]byte(part.Text)) {
				extras[part.Kind] = json.RawMessage(part.Text)
			}
		}
	}
	message.SetExtraFields(extras)
	for _, call := range reply.Calls {
		message.ToolCalls = append(message.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: toolCall(call)})
	}
	return sdk.ChatCompletionMessageParamUnion{OfAssistant: &message}
}

func toolCall(call model.Call) *sdk.ChatCompletionMessageFunctionToolCallParam {
	out := &sdk.ChatCompletionMessageFunctionToolCallParam{
		ID:       call.ID,
		Function: sdk.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Arguments},
	}
	var attached fields
	if call.Extra != "" && json.Unmarshal([]byte(call.Extra), &attached) == nil {
		extras := map[string]any{}
		for key, value := range attached.extras() {
			extras[key] = value
		}
		out.SetExtraFields(extras)
	}
	return out
}
