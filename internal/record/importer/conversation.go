package importer

import (
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/record/importer/dsh"
)

// sourceOldCatalog is the kind of a catalog in a resumable history. A session
// takes one catalog, which must be that of its snapshot.
const sourceOldCatalog = "imported-catalog"

// conversation rearranges a history so that a model can be given it: each call
// belongs to a reply, and is followed by its result, in the order of the reply's calls.
type conversation struct {
	steps []dsh.Step
	notes []string

	reply    *dsh.Step // the one whose calls are being gathered
	calls    []exchange
	waiting  map[string][]int // calls of the reply that have not started, by id
	after    []dsh.Step       // what came among the calls, and must wait for their results
	spoken   bool             // after holds a message or the end of a turn
	supplied int
}

type exchange struct {
	event.Call
	started bool
	at      time.Time
	result  dsh.Step // with no Data if the log has none
}

func converse(history []dsh.Step) (steps []dsh.Step, notes []string) {
	results := map[uint64]dsh.Step{}
	for _, step := range history {
		if result, ok := step.Data.(event.ToolResult); ok {
			results[result.Call] = step
		}
	}
	c := &conversation{}
	for i, step := range history {
		switch d := step.Data.(type) {
		case event.AssistantMessage:
			c.begin(step.Time, d)
		case event.ToolCall:
			c.call(step.Time, d, results[uint64(i+1)])
		case event.ToolResult:
			if d.Call == 0 {
				c.stray(step, d)
			}
		case event.SkillLoaded:
			// The event would claim a revision of the snapshot, which the log does not give.
			c.notes = append(c.notes, fmt.Sprintf("the log shows a load of %q with no call by the model, which is not counted", short(d.Name)))
		case event.SkillLoadFailed:
		case event.UserMessage:
			if d.Source.Kind == event.SourceCatalog {
				d.Source.Kind = sourceOldCatalog
			}
			c.after, c.spoken = append(c.after, dsh.Step{Time: step.Time, Data: d}), true
		case event.TurnEnded:
			c.after, c.spoken = append(c.after, step), true
		default:
			c.after = append(c.after, step)
		}
	}
	c.flush()
	if c.supplied > 0 {
		c.notes = append(c.notes, fmt.Sprintf("calls with no result in the log, which were given an error that says so: %d", c.supplied))
	}
	return c.steps, slices.Compact(c.notes)
}

func (c *conversation) begin(at time.Time, reply event.AssistantMessage) {
	c.flush()
	c.reply, c.waiting = &dsh.Step{Time: at, Data: reply}, map[string][]int{}
	for i, call := range reply.Calls {
		c.calls = append(c.calls, exchange{Call: call})
		c.waiting[call.ID] = append(c.waiting[call.ID], i)
	}
}

// take returns the reply's first call with that id that has not started, or nil.
func (c *conversation) take(id string) *exchange {
	waiting := c.waiting[id]
	if len(waiting) == 0 {
		return nil
	}
	c.waiting[id] = waiting[1:]
	return &c.calls[waiting[0]]
}

func (c *conversation) call(at time.Time, d event.ToolCall, result dsh.Step) {
	x := c.take(d.CallID)
	if x == nil {
		if c.reply == nil || c.spoken {
			c.begin(at, event.AssistantMessage{})
		}
		c.calls = append(c.calls, exchange{})
		x = &c.calls[len(c.calls)-1]
	}
	*x = exchange{Call: event.Call{ID: d.CallID, Name: d.Name, Arguments: d.Arguments}, started: true, at: at, result: result}
}

// stray takes a result with no call, which the harness writes for one that never started.
func (c *conversation) stray(step dsh.Step, d event.ToolResult) {
	if x := c.take(d.CallID); x != nil {
		x.result = step
	} else {
		c.after = append(c.after, step)
	}
}

// unanswered is the result of a call that has none in the log.
func (x exchange) unanswered() event.ToolResult {
	code, why := "tool_not_started", "never started"
	if x.started {
		code, why = "tool_outcome_unknown", "started, and may have had all, some or none of its effects"
	}
	return event.ToolResult{CallID: x.ID, IsError: true, Code: code, Text: fmt.Sprintf("The imported log has no result: this call %s (%s).", why, code)}
}

func (c *conversation) flush() {
	if c.reply != nil {
		reply, _ := c.reply.Data.(event.AssistantMessage)
		reply.Calls = nil
		for _, x := range c.calls {
			reply.Calls = append(reply.Calls, x.Call)
		}
		c.steps = append(c.steps, dsh.Step{Time: c.reply.Time, Data: reply})
	}
	for _, x := range c.calls {
		result, logged := x.result.Data.(event.ToolResult)
		if !logged {
			result = x.unanswered()
			c.supplied++
		}
		c.steps = append(c.steps, dsh.Step{Time: x.at, Data: event.ToolCall{CallID: x.ID, Name: x.Name, Arguments: x.Arguments}})
		result.Call = uint64(len(c.steps))
		c.steps = append(c.steps, dsh.Step{Time: x.result.Time, Data: result})
	}
	c.steps = append(c.steps, c.after...)
	c.reply, c.calls, c.waiting, c.after, c.spoken = nil, nil, nil, nil, false
}
