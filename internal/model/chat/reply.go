package chat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// chunk is a piece of a stream, or a whole completion.
type chunk struct {
	Choices []struct {
		Delta        *delta `json:"delta"`
		Message      *delta `json:"message"`
		FinishReason string `json:"finish_reason"`
		Usage        *usage `json:"usage"`
	} `json:"choices"`
	Usage  *usage          `json:"usage"`
	Error  json.RawMessage `json:"error"`
	Object string          `json:"object"`
}

type delta struct {
	Content          json.RawMessage `json:"content"`
	Refusal          string          `json:"refusal"`
	ReasoningContent json.RawMessage `json:"reasoning_content"`
	Reasoning        json.RawMessage `json:"reasoning"`
	ReasoningText    json.RawMessage `json:"reasoning_text"`
	Thinking         json.RawMessage `json:"thinking"`
	Details          []fields        `json:"reasoning_details"`
	ExtraContent     json.RawMessage `json:"extra_content"`
	ToolCalls        []fields        `json:"tool_calls"`
	FunctionCall     json.RawMessage `json:"function_call"`
}

// assembler implements wire.Assembler.
type assembler struct {
	text, refusal strings.Builder
	reasoning     reasoning
	calls         calls
	finishReason  string
	finished      bool
	usage         *model.Usage
}

func (a *assembler) Event(_ string, data []byte) (wire.Effect, error) {
	if string(data) == "[DONE]" {
		// It can stand in for a finish_reason, but gateways also send it when
		// the server behind them has failed.
		if a.finishReason == "" && a.calls.cutShort() {
			return wire.End, errors.New("it ended in the middle of a call")
		}
		a.finished = true
		return wire.End, nil
	}
	return a.add(data, false)
}

func (a *assembler) Document(data []byte) error {
	_, err := a.add(data, true)
	return err
}

func (a *assembler) add(data []byte, whole bool) (wire.Effect, error) {
	var c chunk
	err := json.Unmarshal(data, &c)
	switch {
	case wire.Present(c.Error), c.Object == "error", data[0] == '[' && json.Valid(data):
		return wire.End, wire.Rejected(data)
	case err != nil:
		return wire.End, fmt.Errorf("it is not a chat completion: %w", err)
	}
	a.usage = cmp.Or(c.Usage.neutral(), a.usage)
	if len(c.Choices) == 0 {
		return wire.KeepAlive, nil
	}
	choice := c.Choices[0]
	a.usage = cmp.Or(choice.Usage.neutral(), a.usage)
	before, _ := a.Size()
	switch {
	case choice.Message != nil && (whole || choice.Delta == nil && before == 0):
		a.take(choice.Message, true)
		a.finished = whole
	case choice.Delta != nil:
		a.take(choice.Delta, false)
	}
	after, _ := a.Size()
	switch {
	case choice.FinishReason != "":
		// Some servers close with a second "stop", which must not hide a cut.
		if wire.GoodEnd(a.finishReason) {
			a.finishReason = strings.ToLower(choice.FinishReason)
		}
		a.finished = true
	case after == before:
		return wire.KeepAlive, nil
	case !whole:
		a.finished = false // more came, so an earlier finish was not the end
	}
	return wire.Progress, nil
}

func (a *assembler) take(d *delta, whole bool) {
	text, thought := contentText(d.Content)
	a.text.Grow(len(text)) // which doubles, where a write would copy a long reply five times over
	a.text.WriteString(text)
	a.reasoning.addUnsent(thought + wire.Text(d.ReasoningText) + wire.Text(d.Thinking))
	a.refusal.WriteString(d.Refusal)
	a.reasoning.add(d)
	for _, call := range d.ToolCalls {
		a.calls.add(fragmentOf(call), whole)
	}
	if wire.Present(d.FunctionCall) && len(d.ToolCalls) == 0 {
		a.calls.add(fragmentOf(fields{"function": d.FunctionCall}), whole)
	}
}

// contentText reads content that is a string or a list of parts.
func contentText(content json.RawMessage) (text, thought string) {
	var parts []struct {
		Type, Text string
		Thinking   json.RawMessage // content itself
	}
	if len(content) == 0 || content[0] != '[' || json.Unmarshal(content, &parts) != nil {
		return wire.Text(content), ""
	}
	for _, part := range parts {
		if inner, _ := contentText(part.Thinking); part.Type == "text" {
			text += part.Text
		} else if part.Type == "thinking" || part.Type == "reasoning" {
			thought += part.Text + inner
		}
	}
	return text, thought
}

func (a *assembler) Size() (bytes, parts int) {
	return a.text.Len() + a.refusal.Len() + a.reasoning.size + a.calls.size, max(len(a.calls.list), len(a.reasoning.details))
}

func (a *assembler) Finished() bool { return a.finished }

func (a *assembler) Reply() (model.Reply, error) {
	reply := model.Reply{Text: a.text.String(), Reasoning: a.reasoning.parts(), Calls: a.calls.neutral(), Stop: stopOf(a.finishReason), Usage: a.usage}
	if refusal := a.refusal.String(); !wire.Blank(refusal) {
		reply.Text, reply.Stop = refusal, model.StopRefusal
	}
	if reply.Stop == model.StopDone && !wire.GoodEnd(a.finishReason) {
		return reply, wire.EndedWith(a.finishReason)
	}
	return reply, nil
}

func stopOf(finishReason string) model.Stop {
	switch finishReason {
	case "length", "max_tokens", "model_length", "model_context_window_exceeded":
		return model.StopLength
	case "content_filter", "refusal", "safety", "sensitive", "recitation", "prohibited_content":
		return model.StopRefusal
	default:
		return model.StopDone
	}
}
