package dsh

import (
	"cmp"
	"encoding/json"

	"github.com/remit/remit/eventlog/event"
)

// The invocations of a load that was not a model's call of the skill tool.
const (
	invokedByUser = "user" // a person typed /name
	invokedByCode = "code" // a program that the model wrote called the tool
)

// codeToolFailed is the code of a failure for which the harness gave none.
const codeToolFailed = "tool_failed"

func (t *teller) call(d callData) {
	t.inTurn = true
	t.add(event.ToolCall{CallID: d.CallID, Name: d.Name, Arguments: string(d.Arguments)})
	// A call that an earlier round left unanswered must not take this one's result.
	if open := t.open[d.CallID]; open == nil || open.round != t.round {
		t.open[d.CallID] = &openCalls{round: t.round}
	}
	t.open[d.CallID].steps = append(t.open[d.CallID].steps, uint64(len(t.Steps)))
}

func (t *teller) result(d resultData) {
	before := len(t.Steps)
	for _, b := range d.Message.Content {
		if b.Type == "tool-result" {
			t.answer(cmp.Or(b.ToolCallID, d.Message.Source.CallID), join(b.Content), b.IsError, d.Error)
		}
	}
	if len(t.Steps) == before {
		t.answer(cmp.Or(d.CallID, d.Message.Source.CallID), cmp.Or(join(d.Content), join(d.Message.Content)), d.IsError, d.Error)
	}
}

func (t *teller) answer(id, text string, isError bool, cause *failure) {
	out := event.ToolResult{CallID: id, Text: text, IsError: isError || cause != nil}
	if cause != nil {
		out.Code = code(cause.Code)
	}
	if out.IsError {
		out.Code = cmp.Or(out.Code, codeToolFailed)
	}
	if open := t.open[id]; open != nil && len(open.steps) > 0 {
		out.Call, open.steps = open.steps[0], open.steps[1:]
	}
	t.add(out)
}

// dispatch is the start of a call that a program made from within a model's
// call. It has a type of its own, so that it is on record and is not counted
// among the model's calls. No fold reads it.
type dispatch struct {
	ParentCallID string `json:"parentCallId"`
	CallID       string `json:"callId"`
	Name         string `json:"name"`
	Arguments    string `json:"arguments"`
}

// dispatchResult is the end of one.
type dispatchResult struct {
	dispatch
	IsError bool   `json:"isError"`
	Text    string `json:"text"`
}

func (dispatch) Type() event.Type { return "tool/code-dispatch-start" }

func (dispatchResult) Type() event.Type { return "tool/code-dispatch" }

func (d dispatchData) start() dispatch {
	return dispatch{ParentCallID: d.ParentCallID, CallID: d.SubCallID, Name: d.Name, Arguments: string(d.Arguments)}
}

func (t *teller) dispatchStarted(d dispatchData) { t.add(d.start()) }

func (t *teller) dispatched(d dispatchData) {
	t.add(dispatchResult{dispatch: d.start(), IsError: d.IsError, Text: join(d.Content)})
	var args struct{ Name string }
	switch {
	case d.Name != "skill" || json.Unmarshal([]byte(d.Arguments), &args) != nil || args.Name == "":
	case d.IsError:
		t.add(event.SkillLoadFailed{Name: args.Name, Code: codeToolFailed, Invocation: invokedByCode})
	default:
		t.add(event.SkillLoaded{Name: args.Name, Invocation: invokedByCode})
	}
}
