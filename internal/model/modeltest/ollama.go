package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
)

// ollamaAPI is Ollama's own, as of v0.24.0. It also rejects a request that lets
// Ollama drop what does not fit, which that does without a word. A Request's
// ContextWindow is the window that was used.
type ollamaAPI struct{}

const defaultNumCtx = 4096

var legalOllamaID = regexp.MustCompile(`(?s).`)

type localModel struct {
	window       int
	capabilities string
}

var localModels = map[string]localModel{
	"qwen3":    {40960, "completion tools thinking"},
	"llama3.2": {131072, "completion tools"},
	"gemma3":   {131072, "completion"},
}

// local takes a model that is not known for one that has tools.
func local(name string) localModel {
	name, _, _ = strings.Cut(name, ":")
	return cmp.Or(localModels[name], localModels["llama3.2"])
}

type ollamaRequest struct {
	Model    string          `json:"model"`
	Messages []ollamaMessage `json:"messages"`
	Tools    []functionTool  `json:"tools"`
	Options  struct {
		NumCtx      int      `json:"num_ctx"`
		NumPredict  int      `json:"num_predict"`
		Temperature *float64 `json:"temperature"`
	} `json:"options"`
	Think    any   `json:"think"`
	Stream   *bool `json:"stream"`
	Truncate *bool `json:"truncate"`
	Shift    *bool `json:"shift"`
}

type ollamaMessage struct {
	Role      string `json:"role"`
	Content   string `json:"content"`
	Thinking  string `json:"thinking"`
	ToolCalls []struct {
		ID       string `json:"id"`
		Function struct {
			Index     int
			Name      string
			Arguments json.RawMessage
		} `json:"function"`
	} `json:"tool_calls"`
	ToolName   string `json:"tool_name"`
	ToolCallID string `json:"tool_call_id"`
}

func isFalse(flag *bool) bool { return flag != nil && !*flag }

func (ollamaAPI) parse(x *exchange) (err error) {
	var in ollamaRequest
	if err := decodeStrictly(x.body, &in); err != nil {
		return err
	}
	has := local(in.Model)
	effort, isLevel := in.Think.(string)
	_, isFlag := in.Think.(bool)
	x.thinks = among(has.capabilities, "thinking") && in.Think != false
	x.req.Settings = model.Settings{
		MaxOutputTokens: max(in.Options.NumPredict, 0), Temperature: in.Options.Temperature, ReasoningEffort: effort,
		ContextWindow: min(cmp.Or(in.Options.NumCtx, defaultNumCtx), has.window),
	}
	switch err := x.choose(in.Model); {
	case err != nil:
		return err
	case isFalse(in.Stream):
		return errOnlyStreams
	case !isFalse(in.Truncate) || !isFalse(in.Shift):
		return errors.New("truncate and shift must be false, or the server drops what does not fit")
	case in.Think != nil && !isFlag && !among(threeEfforts+" max", effort):
		return invalid(`invalid think value: %q (must be "high", "medium", "low", "max", true, or false)`, fmt.Sprint(in.Think))
	case (isLevel || in.Think == true) && !x.thinks:
		return invalid("%q does not support thinking", in.Model)
	case len(in.Tools) > 0 && !among(has.capabilities, "tools"):
		return invalid("%s does not support tools", in.Model)
	}
	if x.req.Tools, err = functions(in.Tools); err != nil {
		return err
	}
	return cmp.Or(x.addLocal(in.Messages), checkRequest(x.req, legalOllamaID), x.checkLocalWindow())
}

func (x *exchange) addLocal(messages []ollamaMessage) error {
	for i, m := range messages {
		message := model.Message{Role: model.Role(m.Role), Text: m.Content, CallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			message.Calls = append(message.Calls, model.Call{ID: call.ID, Name: call.Function.Name, Arguments: string(call.Function.Arguments)})
		}
		if m.Thinking != "" {
			message.Reasoning = []model.Reasoning{{Kind: "thinking", Text: m.Thinking}}
		}
		switch {
		case m.Role == "system" && i == 0:
			x.req.System = m.Content
		case among("user assistant tool", m.Role):
			x.req.Messages = append(x.req.Messages, message)
		default:
			return errors.New("role order: an unknown role, or a late system message")
		}
	}
	return nil
}

func (x *exchange) checkLocalWindow() error {
	size := len(x.req.System) + len(toJSON(x.req.Tools))
	for _, m := range x.req.Messages {
		size += len(m.Text) + len(toJSON(m.Calls))
	}
	if size > x.req.Settings.ContextWindow*bytesPerToken {
		return invalid("the input length exceeds the context length")
	}
	return nil
}

// carried leaves out a call whose arguments are no object: Ollama parses them.
func (ollamaAPI) carried(x *exchange, reply model.Reply) model.Reply {
	reply.Calls = slices.DeleteFunc(slices.Clone(reply.Calls), func(call model.Call) bool { return !isObject(cmp.Or(call.Arguments, "{}")) })
	if !x.thinks {
		reply.Reasoning = nil
	}
	return reply
}

func (ollamaAPI) stream(x *exchange, out *stream, reply model.Reply) {
	out.w.Header().Set("Content-Type", "application/x-ndjson")
	send := func(message, more object) {
		message = merged(object{"role": "assistant", "content": ""}, message)
		out.write(toJSON(merged(object{"model": x.req.Settings.Name, "message": message, "done": false}, more)) + "\n")
	}
	for _, piece := range fragments(strings.Join(thoughts(reply), "")) {
		send(object{"thinking": piece}, nil)
	}
	for _, piece := range fragments(reply.Text) {
		send(object{"content": piece}, nil)
	}
	for i, call := range reply.Calls {
		function := object{"index": i, "name": call.Name, "arguments": json.RawMessage(cmp.Or(call.Arguments, "{}"))}
		send(object{"tool_calls": []object{{"id": call.ID, "function": function}}}, nil)
	}
	out.beforeFinish()
	end := object{"done": true, "done_reason": "stop"}
	if reply.Stop == model.StopLength {
		end["done_reason"] = "length"
	}
	if u := reply.Usage; u != nil {
		end["prompt_eval_count"], end["eval_count"] = u.Input+u.CacheRead+u.CacheWrite, u.Output
	}
	send(nil, end)
}

func showLocal(x *exchange) (any, error) {
	var in struct{ Model string }
	if err := json.Unmarshal(x.body, &in); err != nil {
		return nil, err
	}
	has := local(in.Model)
	return object{
		"capabilities": strings.Fields(has.capabilities),
		"model_info":   object{"general.architecture": "test", "test.context_length": has.window},
	}, x.choose(in.Model)
}
