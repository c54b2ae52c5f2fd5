package anthropic

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// event is an event of a stream, or a whole message.
type event struct {
	Type    string          `json:"type"`
	Index   *int            `json:"index"`
	Message *event          `json:"message"`
	Block   piece           `json:"content_block"`
	Delta   piece           `json:"delta"`
	Content []piece         `json:"content"`
	Usage   *usage          `json:"usage"`
	Error   json.RawMessage `json:"error"`
	ending
}

// piece is a content block, or a delta to one or to the message.
type piece struct {
	Type        string          `json:"type"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON json.RawMessage `json:"partial_json"`
	Text        string          `json:"text"`
	Thinking    string          `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	ending
}

type ending struct {
	StopReason  string `json:"stop_reason"`
	StopDetails struct {
		Category    string `json:"category"`
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
}

type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

type block struct {
	index           *int
	start           piece
	text, signature []byte // text is also a thought, or a call's arguments
}

// blockOfDelta names the type of block that each type of delta adds to.
var blockOfDelta = map[string]string{
	"text_delta":       model.KindText,
	"thinking_delta":   model.KindThinking,
	"signature_delta":  model.KindThinking,
	"input_json_delta": "tool_use",
}

// assembler implements wire.Assembler.
type assembler struct {
	blocks   []*block
	size     int
	usage    model.Usage
	ending   ending
	finished bool
}

func decode(data []byte) (event, error) {
	var e event
	err := json.Unmarshal(data, &e)
	switch {
	case e.Type == "error", wire.Present(e.Error):
		return e, wire.Rejected(data)
	case err != nil:
		return e, fmt.Errorf("it is not a message: %w", err)
	}
	return e, nil
}

func (a *assembler) Document(data []byte) error {
	message, err := decode(data)
	if err == nil {
		a.takeMessage(&message)
		a.finished = message.Content != nil || message.StopReason != ""
	}
	return err
}

func (a *assembler) Event(name string, data []byte) (wire.Effect, error) {
	if string(data) == "[DONE]" { // a habit of gateways, and no part of this API
		return wire.KeepAlive, nil
	}
	e, err := decode(data)
	if err != nil {
		return wire.End, err
	}
	switch cmp.Or(e.Type, name) {
	case "message_start":
		if len(a.blocks) > 0 {
			return wire.End, errors.New("a second message began inside the first")
		}
		a.takeMessage(cmp.Or(e.Message, &e))
	case "content_block_start":
		a.start(e.Index, e.Block)
	case "content_block_delta":
		return wire.Progress, a.extend(e.Index, e.Delta)
	case "message_delta":
		a.count(e.Usage)
		if e.Delta.StopReason != "" {
			a.ending, a.finished = e.Delta.ending, true
		}
	case "message_stop":
		a.finished = true
		return wire.End, nil
	default:
		return wire.KeepAlive, nil
	}
	return wire.Progress, nil
}

func (a *assembler) takeMessage(message *event) {
	a.count(message.Usage)
	a.ending = message.ending
	for _, content := range message.Content {
		a.start(nil, content)
	}
}

// count takes a report of usage. Each is a running total, and may leave counts out.
func (a *assembler) count(u *usage) {
	if u != nil {
		a.usage = model.Usage{
			Input:      cmp.Or(max(u.Input, 0), a.usage.Input),
			Output:     cmp.Or(max(u.Output, 0), a.usage.Output),
			CacheRead:  cmp.Or(max(u.CacheRead, 0), a.usage.CacheRead),
			CacheWrite: cmp.Or(max(u.CacheWrite, 0), a.usage.CacheWrite),
		}
	}
}

func (a *assembler) start(index *int, p piece) *block {
	b := &block{index: index, start: p}
	a.blocks = append(a.blocks, b)
	a.size += len(p.ID) + len(p.Name) + len(p.Input)
	a.write(b, p)
	return b
}

func (a *assembler) write(b *block, p piece) {
	text, signature := p.Text+p.Thinking+wire.Text(p.PartialJSON), p.Signature+p.Data
	b.text, b.signature = append(b.text, text...), append(b.signature, signature...)
	a.size += len(text) + len(signature)
}

// extend adds delta to the block of its type at index. Failing that it takes the
// last block, or begins one.
func (a *assembler) extend(index *int, delta piece) error {
	kind, known := blockOfDelta[delta.Type]
	if !known {
		return nil
	}
	for _, b := range slices.Backward(a.blocks) {
		if index == nil || b.index == nil || *b.index != *index {
			continue
		}
		if b.start.Type == "server_tool_use" { // the server runs that call itself
			return nil
		}
		if b.start.Type == kind {
			a.write(b, delta)
			return nil
		}
	}
	switch last := len(a.blocks) - 1; {
	case last >= 0 && a.blocks[last].start.Type == kind:
		a.write(a.blocks[last], delta)
	case kind == "tool_use":
		return errors.New("arguments came for a call that never began")
	default:
		a.write(a.start(index, piece{Type: kind}), delta)
	}
	return nil
}

func (a *assembler) Size() (bytes, parts int) { return a.size, len(a.blocks) }

func (a *assembler) Finished() bool { return a.finished }

func (a *assembler) Reply() (model.Reply, error) {
	cut := a.ending.StopReason == "max_tokens" || a.ending.StopReason == "model_context_window_exceeded"
	reply := neutral(a.blocks, cut)
	if a.usage != (model.Usage{}) {
		reply.Usage = &a.usage
	}
	switch reason := a.ending.StopReason; {
	case reason == "model_context_window_exceeded" && len(reply.Calls) == 0:
		return reply, wire.ErrContextFull
	case reason == "refusal":
		details := a.ending.StopDetails
		reply.Stop, reply.Category, reply.Text = model.StopRefusal, details.Category, cmp.Or(details.Explanation, reply.Text)
	case cut:
		reply.Stop = model.StopLength
	case !wire.GoodEnd(reason) && (reason != "pause_turn" || len(reply.Calls) == 0):
		return reply, wire.EndedWith(reason)
	}
	return reply, nil
}
