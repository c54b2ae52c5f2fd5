package session

import (
	"context"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/run/budget"
)

// Budget is asked before each attempt at a request, and returns once it has room or never will.
type Budget func(ctx context.Context, wanted event.Reserved) (budget.Answer, error)

// budgeted is a client that sends only what the budget holds, and what the log shows that it holds.
type budgeted struct {
	model.Client
	d *Driver
	// Either of these ended the last attempt before it was sent.
	refusal *event.Failure
	trouble error
}

func (b *budgeted) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	hold := event.Reserved{Model: req.Settings.String(), Input: b.d.State.inputTokens(denseBytesPerToken), Output: req.Settings.MaxOutputTokens}
	answer, err := b.d.Budget(ctx, hold)
	if err == nil && answer.Refusal == nil {
		hold.Output, req.Settings.MaxOutputTokens = answer.Output, answer.Output
		b.d.Record(hold)
		err = b.d.Commit(ctx)
	}
	if b.refusal, b.trouble = answer.Refusal, err; err != nil {
		return model.Reply{}, err
	} else if b.refusal != nil {
		return model.Reply{}, (*Ending)(b.refusal)
	}
	reply, err := b.Client.Complete(ctx, req)
	if short := answer.IfCut; short != nil && err == nil && reply.Stop == model.StopLength {
		return reply, fault.New(short.Code, "%s", short.Message)
	}
	return reply, err
}

// inputTokens estimates the next request, at that many bytes for each token that no provider has counted.
func (s *State) inputTokens(perToken int) int {
	if s.room.compacting != nil {
		return s.asking().size / perToken
	}
	return s.room.metered + max(0, s.size-s.room.meteredSize)/perToken
}

// estimate keeps a server that reports no usage from spending without limit.
func (d *Driver) estimate(reply model.Reply) []event.Data {
	if d.Budget == nil || reply.Usage != nil {
		return nil
	}
	size := len(reply.Text)
	for _, c := range reply.Calls {
		size += len(c.Name) + len(c.Arguments)
	}
	for _, r := range reply.Reasoning {
		size += len(r.Text)
	}
	return []event.Data{event.Estimated{Usage: event.Usage{Input: d.State.inputTokens(bytesPerToken), Output: 1 + size/bytesPerToken}}}
}
