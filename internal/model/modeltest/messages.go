package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/remit/remit/internal/model"
)

// messagesAPI is Anthropic's Messages.
type messagesAPI struct{}

const maxBreakpoints = 4

var legalMessagesID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

type messagesRequest struct {
	Model     string          `json:"model"`
	MaxTokens int             `json:"max_tokens"`
	System    json.RawMessage `json:"system"`
	Messages  []struct {
		Role    string          `json:"role"`
		Content json.RawMessage `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"input_schema"`
		cacheable
	} `json:"tools"`
	Stream       bool `json:"stream"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config"`
	Temperature *float64 `json:"temperature"`
	Version     string   `json:"anthropic_version"`
	cacheable
}

type cacheable struct {
	CacheControl *struct{ Type, TTL string } `json:"cache_control"`
}

type contentBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   json.RawMessage `json:"content"`
	IsError   bool            `json:"is_error"`
	Thinking  *string         `json:"thinking"`
	Signature string          `json:"signature"`
	Data      string          `json:"data"`
	cacheable
}

func (messagesAPI) parse(x *exchange) error {
	var in messagesRequest
	if err := decodeStrictly(x.body, &in); err != nil {
		return err
	}
	switch onVertex := x.name == "vertex"; {
	case onVertex && in.Model != "":
		return invalid("model: Extra inputs are not permitted")
	case onVertex && !among("vertex-2023-10-16 2023-06-01", in.Version):
		return invalid("anthropic_version: Field required")
	case onVertex:
		in.Model = vertexName(x.http)
	case in.Version != "":
		return invalid("anthropic_version: Extra inputs are not permitted")
	case x.http.Header.Get("Anthropic-Version") == "":
		return errors.New("the anthropic-version header is required")
	}
	x.req.Settings = model.Settings{MaxOutputTokens: in.MaxTokens, Temperature: in.Temperature, ReasoningEffort: in.OutputConfig.Effort}
	switch err := x.choose(in.Model); {
	case err != nil:
		return err
	case in.MaxTokens <= 0:
		return errors.New("max_tokens is required")
	case !in.Stream:
		return errOnlyStreams
	case x.tooLong():
		return invalid("max_tokens: %d > %d, which is the maximum allowed number of output tokens for %s", in.MaxTokens, x.traits.output, in.Model)
	case x.wrongTemperature():
		return invalid("`temperature` is deprecated for this model.")
	}
	p := messagesParser{req: &x.req}
	if err := p.parse(in); err != nil {
		return err
	}
	x.thinks, x.hidesThinking = !x.traits.idle, x.traits.family == claude
	return cmp.Or(x.checkEffort("output_config.effort"), x.checkClaudeTools(), x.checkThinking(), x.checkWindow())
}

func (x *exchange) checkClaudeTools() error {
	if i := firstToolWith(x.req.Tools, "oneOf allOf anyOf"); i >= 0 && !x.generic() {
		return failed(http.StatusBadRequest, upstream, "tools.%d.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level", i)
	}
	return nil
}

type messagesParser struct {
	req *model.Request
	breakpoints
}

func (p *messagesParser) parse(in messagesRequest) (err error) {
	p.count(in.cacheable)
	for _, tool := range in.Tools {
		p.count(tool.cacheable)
		p.req.Tools = append(p.req.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema})
	}
	if p.req.System, err = p.text(in.System); err != nil {
		return fmt.Errorf("system: %w", err)
	}
	for i, message := range in.Messages {
		blocks, err := p.blocks(message.Content)
		switch {
		case err != nil:
		case len(blocks) == 0:
			err = errors.New("empty content")
		case message.Role != []string{"user", "assistant"}[i%2]:
			err = errors.New("role order: user and assistant must alternate, the user first")
		case message.Role == "user":
			err = p.user(blocks)
		default:
			err = p.assistant(blocks)
		}
		if err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return cmp.Or(p.check(), checkRequest(*p.req, legalMessagesID))
}

// breakpoints counts the marks for Claude's cache.
type breakpoints int

func (b *breakpoints) count(c cacheable) {
	if c.CacheControl != nil {
		*b++
	}
}

func (b *breakpoints) check() error {
	if *b > maxBreakpoints {
		return fmt.Errorf("%d cache breakpoints, and at most %d are allowed", *b, maxBreakpoints)
	}
	return nil
}

func (p *messagesParser) blocks(content json.RawMessage) ([]contentBlock, error) {
	blocks, err := decodeContent[contentBlock](content)
	for _, block := range blocks {
		p.count(block.cacheable)
		if block.Type == "text" && blank(block.Text) {
			return nil, errors.New("a text block has empty content")
		}
	}
	return blocks, err
}

func (p *messagesParser) text(content json.RawMessage) (text string, err error) {
	blocks, err := p.blocks(content)
	for _, block := range blocks {
		text += block.Text
	}
	return text, err
}

func (p *messagesParser) user(blocks []contentBlock) (err error) {
	for _, block := range blocks {
		message := model.Message{Role: model.RoleUser, Text: block.Text}
		switch block.Type {
		case "text":
		case "tool_result":
			message = model.Message{Role: model.RoleTool, CallID: block.ToolUseID, IsError: block.IsError}
			if message.Text, err = p.text(block.Content); err != nil {
				return err
			}
		default:
			return fmt.Errorf("a user may not send a block of type %q", block.Type)
		}
		p.req.Messages = append(p.req.Messages, message)
	}
	return nil
}

func (p *messagesParser) assistant(blocks []contentBlock) error {
	message := model.Message{Role: model.RoleAssistant}
	for i, block := range blocks {
		switch {
		case block.Type == "text":
			message.Text += block.Text
		case block.Type == "tool_use":
			message.Calls = append(message.Calls, model.Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		case block.CacheControl != nil, i == len(blocks)-1:
			return fmt.Errorf("a block of type %q may not be a cache breakpoint, nor come last", block.Type)
		case block.Type == "thinking" && block.Thinking != nil:
			message.Reasoning = append(message.Reasoning, model.Reasoning{Kind: block.Type, Text: *block.Thinking, Signature: block.Signature, Position: i})
		case block.Type == "redacted_thinking":
			message.Reasoning = append(message.Reasoning, model.Reasoning{Kind: block.Type, Signature: block.Data, Position: i})
		default:
			return fmt.Errorf("a block of type %q is unknown or incomplete", block.Type)
		}
	}
	p.req.Messages = append(p.req.Messages, message)
	return nil
}

// carried also settles each thought's position: as given, after the one before
// it, and never after the last text or call.
func (messagesAPI) carried(x *exchange, reply model.Reply) model.Reply {
	given, others := reply.Reasoning, len(reply.Calls)
	if !blank(reply.Text) {
		others++
	}
	reply.Reasoning, reply.Calls = nil, slices.Clone(reply.Calls)
	next := 0
	for _, part := range given {
		if !x.thinks || !among("thinking redacted_thinking "+thought, part.Kind) {
			continue
		}
		if part.Kind == "redacted_thinking" || x.hidesThinking {
			part.Text = ""
		}
		if part.Kind == thought || !x.generic() {
			part.Signature = x.signThinking(part.Text)
		}
		if part.Kind == thought {
			part.Kind = "thinking"
		}
		part.Position = max(min(part.Position, others-1+len(reply.Reasoning)), next)
		reply.Reasoning, next = append(reply.Reasoning, part), part.Position+1
	}
	for i := range reply.Calls {
		reply.Calls[i].Extra = ""
	}
	return reply
}

// streamedBlock is how a block begins, and the deltas that follow.
type streamedBlock struct {
	start  object
	deltas []object
}

func deltas(kind, field, text string) []object {
	var out []object
	for _, piece := range fragments(text) {
		out = append(out, object{"type": kind, field: piece})
	}
	return out
}

func streamedBlocks(reply model.Reply) []streamedBlock {
	var blocks []streamedBlock
	if !blank(reply.Text) {
		blocks = append(blocks, streamedBlock{object{"type": "text", "text": ""}, deltas("text_delta", "text", reply.Text)})
	}
	for _, call := range reply.Calls {
		blocks = append(blocks, streamedBlock{
			object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}},
			deltas("input_json_delta", "partial_json", call.Arguments),
		})
	}
	for _, part := range reply.Reasoning {
		block := streamedBlock{start: object{"type": part.Kind, "data": part.Signature}}
		if part.Kind == "thinking" {
			block = streamedBlock{
				object{"type": part.Kind, "thinking": "", "signature": ""},
				append(deltas("thinking_delta", "thinking", part.Text), object{"type": "signature_delta", "signature": part.Signature}),
			}
		}
		blocks = slices.Insert(blocks, part.Position, block)
	}
	return blocks
}

func (messagesAPI) stream(x *exchange, out *stream, reply model.Reply) {
	send := func(name string, data object) {
		data["type"] = name
		out.send(name, data)
	}
	message := object{"id": "msg_test", "type": "message", "role": "assistant", "content": []object{}, "stop_reason": nil}
	stop := "end_turn"
	if len(reply.Calls) > 0 {
		stop = "tool_use"
	}
	delta := object{"stop_reason": cmp.Or(map[model.Stop]string{model.StopLength: "max_tokens", model.StopRefusal: "refusal"}[reply.Stop], stop)}
	if r := x.refusal; r != nil {
		delta["stop_details"] = object{"type": "refusal", "category": orNull(r.Category), "explanation": orNull(r.Explanation)}
	}
	end := object{"delta": delta}
	if u := reply.Usage; u != nil {
		message["usage"] = object{"input_tokens": u.Input, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite, "output_tokens": min(u.Output, 1)}
		end["usage"] = object{"output_tokens": u.Output}
	}
	send("message_start", object{"message": message})
	send("ping", object{})
	for i, block := range streamedBlocks(reply) {
		send("content_block_start", object{"index": i, "content_block": block.start})
		for _, delta := range block.deltas {
			send("content_block_delta", object{"index": i, "delta": delta})
		}
		send("content_block_stop", object{"index": i})
	}
	out.beforeFinish()
	send("message_delta", end)
	send("message_stop", object{})
}
