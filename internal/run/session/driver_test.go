package session

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/run/tool"
)

// diary notes, in order, each commit, each request and each tool that runs.
type diary struct {
	head    event.Head
	staged  []string
	lines   []string
	replies []model.Reply
}

func (d *diary) Add(data event.Data) event.Event {
	e, _ := event.New("run", "session", d.head, time.Time{}, data)
	_, name, _ := strings.Cut(string(e.Type), "/")
	if result, ok := data.(event.ToolResult); ok && result.Code != "" {
		name = result.Code
	} else if name == "message" {
		name, _, _ = strings.Cut(string(e.Type), "/")
	}
	d.head, d.staged = e.Head(), append(d.staged, name)
	return e
}

func (d *diary) Commit(context.Context) error {
	if len(d.staged) > 0 {
		d.lines, d.staged = append(d.lines, "store "+strings.Join(d.staged, " ")), nil
	}
	return nil
}

func (d *diary) Complete(context.Context, model.Request) (model.Reply, error) {
	reply := d.replies[0]
	d.lines, d.replies = append(d.lines, "ask"), d.replies[1:]
	return reply, nil
}

// play drives a session that has the given history.
func play(t *testing.T, history []event.Data, replies ...model.Reply) ([]string, *State) {
	d := &diary{replies: replies}
	driver := &Driver{State: New(model.Request{}), Journal: d, Models: func(model.Settings) (model.Client, error) { return d, nil }}
	for name, effect := range map[string]tool.Effect{"look": tool.None, "act": tool.Irreversible, "wait": tool.Resumable} {
		driver.Tools = append(driver.Tools, tool.Tool{Name: name, Effect: effect, Run: func(context.Context, tool.Call) (tool.Result, error) {
			d.lines = append(d.lines, "run "+name)
			return tool.Result{Text: "bytes \xff"}, nil
		}})
	}
	driver.Record(history...)
	d.staged = nil
	require.NoError(t, driver.Run(t.Context()))
	return d.lines, driver.State
}

var created = event.AgentCreated{Cause: 1, Message: "The task."}

func TestWhatIsStoredBeforeWhatIsDone(t *testing.T) {
	lines, state := play(t, []event.Data{created},
		modeltest.Call("look", "1", "look", "2"), modeltest.Call("act", "1", "act", "2"), modeltest.Say("Done."))
	assert.Equal(t, []string{
		"store user", "ask",
		"run look", "run look", "store assistant call result call result", "ask",
		"store assistant call", "run act", "store result call", "run act", "store result", "ask",
		"store assistant ended",
	}, lines)
	assert.Equal(t, "bytes \ufffd", state.Request().Messages[2].Text, "the model is sent what the log holds")
}

func TestCallsThatACrashLeftOpen(t *testing.T) {
	for first, want := range map[string][]string{
		"act":  {"run look", "store tool_outcome_unknown call result call tool_not_started", "ask"},
		"wait": {"run wait", "run look", "store result call result call tool_not_started", "ask"},
	} {
		lines, _ := play(t, []event.Data{
			created, event.UserMessage{Source: event.Source{Kind: event.SourceTask}},
			event.AssistantMessage{Calls: []event.Call{{ID: "same", Name: first}, {ID: "same", Name: "look"}, {ID: "same", Name: "act"}}},
			event.ToolCall{CallID: "same", Name: first},
			event.AgentCreated{Cause: 1},
		}, modeltest.Say("Done."))
		assert.Equal(t, append(want, "store assistant ended"), lines)
	}
}

func TestAMessageIsAdmittedOnceHoweverOftenTheSessionIsReopened(t *testing.T) {
	_, state := play(t, []event.Data{created, created, event.AgentCreated{Cause: 1}}, modeltest.Say("Done."))
	assert.Len(t, state.Request().Messages, 2)
}

func TestRepeats(t *testing.T) {
	for name, c := range map[string]struct {
		arguments func(step int) string
		stopped   bool
	}{
		"respaced":      {func(step int) string { return `{"a":` + strings.Repeat(" ", step) + `1}` }, true},
		"a short cycle": {func(step int) string { return fmt.Sprint(step % 3) }, true},
		"edit and test": {func(step int) string { return fmt.Sprint(step % 2 * step) }, false},
	} {
		var replies []model.Reply
		for step := range 30 {
			replies = append(replies, modeltest.Call("look", c.arguments(step)))
		}
		_, state := play(t, []event.Data{created}, append(replies, modeltest.Say("Done."))...)
		assert.Equal(t, c.stopped, state.Ended().Error != nil, name)
	}
}

// Stored digests must stay valid, so this text is part of the format.
func TestTheDigestIsOfTheDocumentedLines(t *testing.T) {
	s := New(model.Request{
		Agent: "web", System: "Be <brief>.", Settings: model.Settings{Provider: "openai", Name: "old", MaxOutputTokens: 5},
		Tools: []model.Tool{{Name: "look", Description: "Looks.", Parameters: []byte(`{"type": "object"}`)}},
	})
	for i, data := range []event.Data{
		event.UserMessage{Text: "Go."},
		event.AssistantMessage{Reasoning: []event.Reasoning{{Kind: "thinking", Signature: "s"}}, Calls: []event.Call{{ID: "c", Name: "look"}}},
		event.ToolCall{CallID: "c"},
		event.ToolResult{CallID: "c", Call: 3, IsError: true, Text: "No."},
		event.AgentCreated{Cause: 2, Model: "ollama/new"},
	} {
		s.Apply(uint64(i+1), data)
	}
	assert.Equal(t, event.Digest([]byte(
		`{"agent":"web","model":{"provider":"ollama","name":"new","maxOutputTokens":5},"system":"Be <brief>.","tools":[{"name":"look","description":"Looks.","parameters":{"type":"object"}}]}
{"role":"user","text":"Go."}
{"role":"assistant","text":"","reasoning":[{"kind":"thinking","text":"","signature":"s"}],"calls":[{"callId":"c","name":"look","arguments":""}]}
{"role":"tool","text":"No.","callId":"c","isError":true}
`)), s.Digest())
}

func (*diary) Revealer() func(string) string { return nil }
