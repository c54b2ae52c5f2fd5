package worker

import (
	"context"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/tool"
)

type approver struct {
	*run
	approvals  event.Approvals
	delegation string
}

func (a approver) Request(call model.Call) (event.ApprovalRequested, bool) {
	rule, needed := tool.NeedsApproval(a.approvals.Require, call.Name, call.Arguments)
	return event.ApprovalRequested{
		ToolCall: event.ToolCall{CallID: call.ID, Name: call.Name, Arguments: call.Arguments}, Rule: rule,
		Deadline: a.deadline(),
	}, needed
}

func (a approver) deadline() time.Time {
	return time.Now().Add(time.Duration(a.approvals.TimeoutMS) * time.Millisecond).UTC().Truncate(time.Millisecond)
}

func (a approver) Await(ctx context.Context, seq uint64, asked event.ApprovalRequested) (event.ApprovalSettled, error) {
	deadline := time.NewTimer(time.Until(asked.Deadline))
	defer deadline.Stop()
	for {
		a.mu.Lock()
		d, answered := a.state.Find(a.delegation).Decision(seq)
		if !answered {
			d, answered = a.state.Standing(asked.Held) // in answer to another delegation
		}
		decided := a.decided
		a.mu.Unlock()
		if answered {
			return event.ApprovalSettled{Request: seq, Approved: d.Approved, Reason: d.Reason, Actor: d.Actor}, nil
		}
		select {
		case <-decided:
		case <-deadline.C:
			return event.ApprovalSettled{Request: seq, TimedOut: true}, nil
		case <-ctx.Done():
			return event.ApprovalSettled{}, context.Cause(ctx)
		}
	}
}
