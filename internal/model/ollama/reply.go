package ollama

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// chunk is a line of a reply.
type chunk struct {
	Message    message         `json:"message"`
	Done       bool            `json:"done"`
	DoneReason string          `json:"done_reason"`
	Input      int             `json:"prompt_eval_count"`
	Output     int             `json:"eval_count"`
	Error      json.RawMessage `json:"error"`
}

// assembler implements wire.LineAssembler.
type assembler struct {
	text, thought strings.Builder
	calls         []model.Call
	callBytes     int
	last          chunk
}

func (a *assembler) Lines() {}

func (a *assembler) Event(_ string, data []byte) (wire.Effect, error) {
	var c chunk
	if err := json.Unmarshal(data, &c); wire.Present(c.Error) {
		return wire.End, wire.Rejected(data)
	} else if err != nil {
		return wire.End, fmt.Errorf("it is not a chat reply: %w", err)
	}
	a.text.WriteString(c.Message.Content)
	a.thought.WriteString(c.Message.Thinking)
	for _, call := range c.Message.ToolCalls {
		a.calls = append(a.calls, model.Call{ID: call.ID, Name: call.Function.Name, Arguments: wire.Text(call.Function.Arguments)})
		a.callBytes += len(call.ID) + len(call.Function.Name) + len(call.Function.Arguments)
	}
	if a.last = c; c.Done {
		return wire.End, nil
	}
	return wire.Progress, nil
}

func (a *assembler) Document(data []byte) error {
	_, err := a.Event("", data)
	return err
}

func (a *assembler) Size() (bytes, parts int) {
	return a.text.Len() + a.thought.Len() + a.callBytes, len(a.calls)
}

func (a *assembler) Finished() bool { return a.last.Done }

func (a *assembler) Reply() (model.Reply, error) {
	reply := model.Reply{Text: a.text.String(), Calls: a.calls, Stop: model.StopDone}
	if a.thought.Len() > 0 {
		reply.Reasoning = []model.Reasoning{{Kind: kindReasoning, Text: a.thought.String()}}
	}
	if a.last.Input > 0 || a.last.Output > 0 {
		reply.Usage = &model.Usage{Input: max(a.last.Input, 0), Output: max(a.last.Output, 0)}
	}
	if reason := a.last.DoneReason; reason == "length" {
		reply.Stop = model.StopLength
	} else if !wire.GoodEnd(reason) {
		return reply, wire.EndedWith(reason)
	}
	return reply, nil
}
