package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
)

// chatAPI is Chat Completions, with the reasoning fields of compatible servers.
type chatAPI struct{}

var (
	legalChatID = regexp.MustCompile(`(?s)^.{1,40}$`)
	chatKinds   = []string{"reasoning_content", "reasoning"}
)

const (
	maxChatTools = 128
	// standIn is what Gemini takes for the signature of a call that it did not make.
	standIn = "skip_thought_signature_validator"
)

type chatRequest struct {
	Model         string         `json:"model"`
	Messages      []chatMessage  `json:"messages"`
	Tools         []functionTool `json:"tools"`
	Stream        bool           `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int      `json:"max_tokens"`
	MaxCompletionTokens int      `json:"max_completion_tokens"`
	Temperature         *float64 `json:"temperature"`
	ReasoningEffort     string   `json:"reasoning_effort"`

	Reasoning struct{ Effort string } `json:"reasoning"` // OpenRouter's
}

type functionTool struct {
	Type     string     `json:"type"`
	Function model.Tool `json:"function"`
}

func functions(tools []functionTool) (out []model.Tool, err error) {
	for _, tool := range tools {
		if tool.Type != "function" {
			return nil, fmt.Errorf("unknown type of tool %q", tool.Type)
		}
		out = append(out, tool.Function)
	}
	return out, nil
}

type chatMessage struct {
	Role             string                       `json:"role"`
	Content          json.RawMessage              `json:"content"`
	ToolCalls        []map[string]json.RawMessage `json:"tool_calls"`
	ToolCallID       string                       `json:"tool_call_id"`
	ReasoningContent *string                      `json:"reasoning_content"`
	Reasoning        *string                      `json:"reasoning"`
	ReasoningDetails []struct {
		Type, Text, Signature, Data, ID, Format string
		Index                                   int
	} `json:"reasoning_details"`
}

func (chatAPI) parse(x *exchange) (err error) {
	var in chatRequest
	if err := decodeStrictly(x.body, &in); err != nil {
		return err
	}
	if x.name == deepseek {
		in.MaxCompletionTokens = 0 // it ignores this
	}
	x.req.Settings = model.Settings{
		MaxOutputTokens: cmp.Or(in.MaxCompletionTokens, in.MaxTokens),
		Temperature:     in.Temperature, ReasoningEffort: cmp.Or(in.Reasoning.Effort, in.ReasoningEffort),
	}
	x.withUsage = in.StreamOptions.IncludeUsage || x.name == "openrouter"
	x.thinks = x.req.Settings.ReasoningEffort != "none"
	switch err := x.choose(in.Model); {
	case err != nil:
		return err
	case !in.Stream:
		return errOnlyStreams
	case in.Tools != nil && len(in.Tools) == 0:
		return errors.New("tools must not be an empty array")
	case x.name != "openrouter" && firstField(x.body, "reasoning") != "":
		return invalid(`Invalid JSON payload received. Unknown name "reasoning": Cannot find field.`)
	}
	if x.req.Tools, err = functions(in.Tools); err != nil {
		return err
	}
	p := chatParser{exchange: x}
	for i, message := range in.Messages {
		if i > 0 && (among("system developer", message.Role) || message.Role == "user" && in.Messages[i-1].Role == "user") {
			return fmt.Errorf("role order: %s after %s", message.Role, in.Messages[i-1].Role)
		}
		if err := p.add(message); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return cmp.Or(p.check(), checkRequest(x.req, legalChatID), x.checkChatModel(in), x.checkWindow())
}

func (x *exchange) routesToClaude() bool {
	return x.name == "openrouter" && strings.HasPrefix(x.req.Settings.Name, "anthropic/")
}

// checkChatModel holds the rules of the model's maker. OpenRouter fits the
// settings to the model, but not the tools or the signatures.
func (x *exchange) checkChatModel(in chatRequest) error {
	switch {
	case x.routesToClaude():
		return cmp.Or(x.checkClaudeTools(), x.checkThinking())
	case x.name == "openrouter":
		return x.checkDetails()
	case x.traits.family == gpt:
		return cmp.Or(x.checkEffort("reasoning_effort"), x.checkChatGPT(in), x.checkGPT())
	case x.traits.family == gemini:
		return cmp.Or(x.checkEffort("reasoning_effort"), x.checkGemini())
	case x.traits.family == deepseek:
		return cmp.Or(x.checkEffort("reasoning_effort"), x.checkDeepSeek(in))
	default:
		return nil
	}
}

func (x *exchange) checkChatGPT(in chatRequest) error {
	switch asked := x.req.Settings; {
	case len(in.Tools) > 0 && x.thinks && (x.traits.needsResponses || asked.ReasoningEffort != ""):
		return invalidParam("reasoning_effort", "", "Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. "+
			"To use function tools, use /v1/responses or set reasoning_effort to 'none'.", asked.Name)
	case in.MaxTokens > 0 && x.traits.efforts != "":
		return invalidParam("max_tokens", "unsupported_parameter", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	case x.tooLong():
		return invalidParam("max_tokens", "invalid_value", "max_tokens is too large: %d. This model supports at most %d completion tokens, whereas you provided %[1]d.", asked.MaxOutputTokens, x.traits.output)
	case len(in.Tools) > maxChatTools:
		return invalidParam("tools", "array_above_max_length", "Invalid 'tools': array too long. Expected an array with maximum length %d, but got an array with length %d instead.", maxChatTools, len(in.Tools))
	default:
		return nil
	}
}

func (x *exchange) checkDeepSeek(in chatRequest) error {
	bare := func(m chatMessage) bool { return m.Role == "assistant" && m.ReasoningContent == nil }
	switch {
	case x.tooLong():
		return invalid("Invalid max_tokens value, the valid range of max_tokens is [1, %d]", x.traits.output)
	case x.thinks && len(in.Tools) > 0 && slices.ContainsFunc(in.Messages, bare):
		return invalid("The `reasoning_content` in the thinking mode must be passed back to the API.")
	default:
		return nil
	}
}

func (x *exchange) checkGemini() error {
	if x.tooLong() {
		return invalid("Unable to submit request because it has a maxOutputTokens value of %d but the supported range is from 1 (inclusive) to %d (exclusive).",
			x.req.Settings.MaxOutputTokens, x.traits.output+1)
	}
	current := true // the turn since the user last wrote
	for i, message := range slices.Backward(x.req.Messages) {
		current = current && message.Role != model.RoleUser
		for j, call := range message.Calls {
			var extra struct {
				Content map[string]map[string]string `json:"extra_content"`
			}
			_ = json.Unmarshal([]byte(call.Extra), &extra) // most calls have none
			switch signature := extra.Content["google"]["thought_signature"]; {
			case signature == "" && j == 0 && current:
				return invalid("Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly. "+
					"Additional data, function call `default_api:%s` , position %d.", call.Name, i+1)
			case signature != "" && signature != standIn && unseal(signature).Issuer != gemini:
				return invalid("Corrupted thought signature.")
			}
		}
	}
	return nil
}

// checkDetails demands that encrypted reasoning goes back to the maker that gave it.
func (x *exchange) checkDetails() error {
	for _, message := range x.req.Messages {
		for _, part := range message.Reasoning {
			if part.Signature != "" && unseal(part.Signature).Issuer != path.Dir(x.req.Settings.Name) {
				return failed(http.StatusBadRequest, upstream, "Corrupted thought signature.")
			}
		}
	}
	return nil
}

type chatParser struct {
	*exchange
	breakpoints
}

func (p *chatParser) add(m chatMessage) error {
	parts, err := decodeContent[struct {
		Type, Text string
		cacheable
	}](m.Content)
	if err != nil {
		return err
	}
	var texts []string
	for _, part := range parts {
		p.count(part.cacheable)
		texts = append(texts, part.Text)
	}
	text, req := strings.Join(texts, ""), &p.req
	switch {
	case (p.breakpoints > 0 || m.ReasoningDetails != nil) && p.name != "openrouter":
		return errors.New("unknown field: only OpenRouter takes cache_control and reasoning_details")
	case blank(text) && len(m.ToolCalls) == 0:
		return errors.New("empty content")
	case m.Role == "system", m.Role == "developer" && p.traits.family == gpt:
		req.System = text
	case m.Role == "user":
		for _, text := range texts {
			req.Messages = append(req.Messages, model.Message{Role: model.RoleUser, Text: text})
		}
	case m.Role == "tool":
		req.Messages = append(req.Messages, model.Message{Role: model.RoleTool, Text: text, CallID: m.ToolCallID})
	case m.Role == "assistant":
		return m.addReplyTo(req, text)
	default:
		return fmt.Errorf("unknown role %q", m.Role)
	}
	return nil
}

func (m chatMessage) addReplyTo(req *model.Request, text string) error {
	if m.ToolCalls != nil && len(m.ToolCalls) == 0 {
		return errors.New("tool_calls must not be an empty array")
	}
	reply := model.Message{Role: model.RoleAssistant, Text: text}
	for i, field := range []*string{m.ReasoningContent, m.Reasoning} {
		if field != nil && m.ReasoningDetails == nil {
			reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: chatKinds[i], Text: *field})
		}
	}
	for i, detail := range m.ReasoningDetails {
		reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: detail.Type, Text: detail.Text, Signature: cmp.Or(detail.Signature, detail.Data), Position: i})
	}
	for _, fields := range m.ToolCalls {
		var id string
		var function struct{ Name, Arguments string }
		if json.Unmarshal(fields["id"], &id) != nil || string(fields["type"]) != `"function"` || decodeStrictly(fields["function"], &function) != nil {
			return errors.New("a call needs an id, the type function, and a name and arguments that are strings")
		}
		call := model.Call{ID: id, Name: function.Name, Arguments: function.Arguments}
		for _, standard := range []string{"id", "type", "function"} {
			delete(fields, standard)
		}
		if len(fields) > 0 {
			extra, _ := json.Marshal(fields) // they were just read from JSON
			call.Extra = string(extra)
		}
		reply.Calls = append(reply.Calls, call)
	}
	req.Messages = append(req.Messages, reply)
	return nil
}

func (chatAPI) carried(x *exchange, reply model.Reply) model.Reply {
	given, thought := reply.Reasoning, thoughts(reply)
	reply.Reasoning = nil
	for _, kind := range chatKinds {
		if at := slices.IndexFunc(given, func(part model.Reasoning) bool { return part.Kind == kind }); at >= 0 {
			reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: kind, Text: given[at].Text})
		}
	}
	text := strings.Join(thought, "")
	switch google := among("gemini vertex", x.name); {
	case x.name != "openrouter" && (x.traits.family == gemini || google && thought != nil):
		if reply.Calls = slices.Clone(reply.Calls); len(reply.Calls) > 0 {
			signature := seal{Issuer: gemini, Of: digest(string(x.body))}.String()
			reply.Calls[0].Extra = toJSON(object{"extra_content": object{"google": object{"thought_signature": signature}}})
		}
	case thought == nil || !x.thinks:
	case x.routesToClaude():
		reply.Reasoning = []model.Reasoning{{Kind: "reasoning.text", Text: text, Signature: x.signThinking(text)}}
	case x.name == "openrouter":
		reply.Reasoning = []model.Reasoning{{Kind: "reasoning.encrypted", Signature: seal{Issuer: path.Dir(x.req.Settings.Name), Of: digest(string(x.body))}.String()}}
	case x.traits.family != gpt: // which keeps its thoughts to itself here
		reply.Reasoning = []model.Reasoning{{Kind: "reasoning_content", Text: text}}
	}
	return reply
}

// detailDeltas streams OpenRouter's reasoning: its text in two fields, and its
// signature last.
func detailDeltas(part model.Reasoning) (out []object) {
	if part.Kind == "reasoning.encrypted" {
		return []object{{"reasoning_details": []object{{"type": part.Kind, "data": part.Signature, "format": "unknown", "index": 0}}}}
	}
	detail := object{"type": part.Kind, "format": "anthropic-claude-v1", "index": 0}
	for _, piece := range fragments(part.Text) {
		out = append(out, object{"reasoning": piece, "reasoning_details": []object{merged(detail, object{"text": piece})}})
	}
	return append(out, object{"reasoning_details": []object{merged(detail, object{"signature": part.Signature})}})
}

func (chatAPI) stream(x *exchange, out *stream, reply model.Reply) {
	send := func(delta object, finish any) {
		out.send("", object{"id": "chatcmpl-test", "object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
	}
	sendText := func(field, text string) {
		send(object{field: ""}, nil)
		for _, piece := range fragments(text) {
			send(object{field: piece}, nil)
		}
	}
	out.line(": keep-alive")
	send(object{"role": "assistant"}, nil)
	for _, part := range reply.Reasoning {
		if part.Signature == "" {
			sendText(part.Kind, part.Text)
			continue
		}
		for _, delta := range detailDeltas(part) {
			send(delta, nil)
		}
	}
	sendText("content", reply.Text)
	finish := "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		head := object{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}
		_ = json.Unmarshal([]byte(call.Extra), &head) // most calls have none
		send(object{"tool_calls": []object{head}}, nil)
		for _, piece := range fragments(call.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	out.beforeFinish()
	send(object{}, cmp.Or(map[model.Stop]string{model.StopLength: "length", model.StopRefusal: "content_filter"}[reply.Stop], finish))

	if u := reply.Usage; u != nil && x.withUsage {
		prompt := u.Input + u.CacheRead + u.CacheWrite
		out.send("", object{"choices": []object{}, "usage": object{
			"prompt_tokens": prompt, "completion_tokens": u.Output, "total_tokens": prompt + u.Output,
			"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		}})
	}
	out.line("data: [DONE]")
}
