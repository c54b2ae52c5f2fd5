package session

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
)

func (d *Driver) runCall(ctx context.Context, call OpenCall) error {
	t, started := d.tool(call.Name), call.Seq != 0
	call, err := d.hold(ctx, t)
	if err != nil {
		return err
	}
	if call.Inherited = call.Inherited && !call.Held(); !started {
		call.Seq = d.Record(event.ToolCall{CallID: call.ID, Name: call.Name, Arguments: call.Arguments})
	}
	var result tool.Result
	switch {
	case call.approval.denied():
		result = tool.Failure(call.approval.denial())
	case call.Inherited && t.Effect == tool.Irreversible && started:
		result = tool.Failure(fault.New("tool_outcome_unknown", "the run was interrupted after this call started, and it was not run again").
			WithHint("it may have had all, some or none of its effects, so check before you repeat it"))
	case call.Inherited && t.Effect == tool.Irreversible:
		result = tool.Failure(fault.New("tool_not_started", "the run was interrupted before this call started").
			WithHint("it had no effect, so call again if you still need it"))
	case call.under != "":
		result = tool.Failure(fault.New("skill_withdrawn", "this call was not run, since an operator withdrew the skill %q after you asked for it", call.under).
			WithHint("call again if your task needs it without that skill"))
	case !d.State.allows(call.Name) && slices.Contains(tool.Names(d.Tools), call.Name):
		result = tool.Failure(fault.New("tool_not_allowed", "the allowed-tools of the loaded skills leave out %q", call.Name).WithHint("%s", d.offered()))
	default:
		if t.Effect != tool.None {
			err = d.Commit(ctx)
		}
		if err == nil {
			result, err = d.run(ctx, t, call)
		}
		if err != nil {
			return err
		}
	}
	d.Record(result.Events...)
	d.Record(event.ToolResult{
		CallID: call.ID, Call: call.Seq, IsError: result.Code != "", Code: result.Code,
		Text: result.Text, Output: result.Output, Apart: apart(call.Call, result), Seen: result.Seen,
	})
	return nil
}

var skillFolder = regexp.MustCompile(`/skills\b|\$\{?SKILLS`)

// apart says what a result is a copy of, if an export may have to be without that.
func apart(call model.Call, result tool.Result) string {
	switch {
	case result.Apart != "":
		return result.Apart
	case call.Name == tool.Requests:
		return event.Bodies
	case (call.Name == tool.Exec || call.Name == tool.ReadFile || call.Name == tool.Grep) && result.Seen == nil && skillFolder.MatchString(call.Arguments):
		return event.Skills
	case result.Output != "":
		return event.Outputs
	}
	return ""
}

func (d *Driver) run(ctx context.Context, t tool.Tool, call OpenCall) (tool.Result, error) {
	l := &loan{driver: d}
	defer l.end()
	return t.Run(ctx, tool.Call{Seq: call.Seq, Arguments: d.reveal(call.Arguments), Skills: d.State.skills.loaded, Append: func(all ...event.Data) (uint64, error) {
		return l.append(ctx, all)
	}})
}

// tool returns the named tool, or one that says that there is none.
func (d *Driver) tool(name string) tool.Tool {
	if i := slices.IndexFunc(d.Tools, func(t tool.Tool) bool { return t.Name == name }); i >= 0 {
		return d.Tools[i]
	}
	return tool.Tool{Name: name, Effect: tool.None, Run: func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Failure(fault.New("tool_not_found", "unknown tool %q", name).WithHint("%s", d.offered())), nil
	}}
}

func (d *Driver) offered() string {
	return "your tools are: " + strings.Join(slices.DeleteFunc(tool.Names(d.Tools), func(name string) bool { return !d.State.allows(name) }), ", ")
}
