package responses

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// between joins the messages of one reply, and the parts of a summary.
const between = "\n\n"

type output struct {
	item
	Content []part `json:"content"`
}

type response struct {
	Status     string          `json:"status"`
	Error      json.RawMessage `json:"error"`
	Output     []output        `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int `json:"input_tokens"`
		Output  int `json:"output_tokens"`
		Details struct {
			Cached  int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

// assembler implements wire.Assembler. It takes each item whole, once it is done; deltas only show progress.
type assembler struct {
	items          []output
	end            *response
	size, streamed int
}

func (a *assembler) Event(name string, data []byte) (wire.Effect, error) {
	if string(data) == "[DONE]" { // a habit of gateways, and no part of this API
		return wire.KeepAlive, nil
	}
	var e struct {
		Type     string
		Item     output
		Response response
		Delta    json.RawMessage
		Error    json.RawMessage
	}
	err := json.Unmarshal(data, &e)
	switch kind := cmp.Or(e.Type, name); {
	case kind == "error", wire.Present(e.Error):
		return wire.End, wire.Rejected(data)
	case err != nil:
		return wire.End, fmt.Errorf("it is not a response: %w", err)
	case kind == "response.output_item.done":
		a.items, a.size = append(a.items, e.Item), a.size+len(data)
	case kind == "response.completed", kind == "response.incomplete", kind == "response.failed":
		e.Response.Status = cmp.Or(e.Response.Status, strings.TrimPrefix(kind, "response."))
		return wire.End, a.finish(e.Response, len(data))
	case kind == "keepalive", kind == "response.in_progress":
		return wire.KeepAlive, nil
	}
	a.streamed += max(len(e.Delta)-len(`""`), 0)
	return wire.Progress, nil
}

func (a *assembler) Document(data []byte) error {
	var r response
	if err := json.Unmarshal(data, &r); err != nil || r.Status == "" {
		return wire.Rejected(data)
	}
	return a.finish(r, len(data))
}

func (a *assembler) finish(r response, size int) error {
	if a.end = &r; len(r.Output) > len(a.items) {
		a.items, a.size = r.Output, size
	}
	if wire.Present(r.Error) {
		return wire.Rejected(r.Error)
	}
	return nil
}

func (a *assembler) Size() (bytes, parts int) { return max(a.size, a.streamed), len(a.items) }

func (a *assembler) Finished() bool { return a.end != nil }

func (a *assembler) Reply() (model.Reply, error) {
	reply, end := neutral(a.items), cmp.Or(a.end, &response{})
	if u := end.Usage; u.Input > 0 || u.Output > 0 {
		read, written := max(u.Details.Cached, 0), max(u.Details.Written, 0)
		reply.Usage = &model.Usage{Input: max(u.Input-read-written, 0), Output: max(u.Output, 0), CacheRead: read, CacheWrite: written}
	}
	switch reason := end.Incomplete.Reason; {
	case reason == "max_output_tokens":
		reply.Stop = model.StopLength
	case reason == "content_filter":
		reply.Stop = model.StopRefusal
	case end.Status != "completed":
		return reply, wire.EndedWith(cmp.Or(reason, end.Status))
	}
	return reply, nil
}

// neutral is the inverse of replyItems. A position counts the items that will be sent back.
func neutral(items []output) model.Reply {
	reply, position := model.Reply{Stop: model.StopDone}, 0
	var texts []string
	var placed bool // the messages have more to them than their text
	for _, it := range items {
		switch text := textOf(it.Content, ""); {
		case it.Type == "function_call":
			reply.Calls = append(reply.Calls, model.Call{ID: it.CallID, Name: it.Name, Arguments: it.Arguments})
		case it.Type == "reasoning" && it.Encrypted != "":
			seal, _ := json.Marshal(sealed{it.ID, it.Encrypted}) // strings always can be
			reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: kindItem, Text: textOf(it.Summary, between), Signature: string(seal), Position: position})
		case it.Type == "reasoning":
			if text = cmp.Or(text, textOf(it.Summary, between)); text != "" {
				reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: model.KindUnsent, Text: text})
			}
			continue
		case it.Type == "message" && !wire.Blank(text):
			if slices.ContainsFunc(it.Content, func(p part) bool { return p.Refusal != "" }) {
				reply.Stop = model.StopRefusal
			}
			placed = placed || it.Phase != "" || len(texts)+len(reply.Calls) > 0
			texts = append(texts, text)
			reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: kindMessage, Text: text, Signature: it.Phase, Position: position})
		default:
			continue
		}
		position++
	}
	if reply.Text = strings.Join(texts, between); !placed {
		reply.Reasoning = slices.DeleteFunc(reply.Reasoning, func(r model.Reasoning) bool { return r.Kind == kindMessage })
	}
	return reply
}

func textOf(parts []part, separator string) string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = p.Text + p.Refusal
	}
	return strings.Join(texts, separator)
}
