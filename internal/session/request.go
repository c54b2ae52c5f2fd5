package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// answer is what came of a request.
type answer struct {
	model.Reply
	request model.Request
	digest  string
	failure *event.Failure
}

// ask sends the session's request. If the model cannot even be named, the answer has no digest.
func (d *Driver) ask(ctx context.Context) (a answer, err error) {
	if err := d.Commit(ctx); err != nil {
		return a, err
	}
	if a.failure, err = d.permit(ctx); a.failure != nil || err != nil {
		return a, err
	}
	a.request = d.State.Request()
	client, failed := d.Models(a.request.Settings)
	if failed == nil {
		a.digest = d.State.Digest()
		a.Reply, failed = model.Ask(ctx, client, a.request, func(r model.Retry) error {
			d.Record(event.ModelRetry{
				Request: a.digest, Attempt: r.Attempt, Failure: event.Failure{Code: r.Code, Message: r.Message},
				WaitMS: r.Wait.Milliseconds(), Usage: (*event.Usage)(r.Usage),
			})
			if err = d.Commit(ctx); err == nil {
				a.failure, err = d.permit(ctx)
			}
			if a.failure != nil {
				return (*Ending)(a.failure)
			}
			return err
		})
	}
	if a.failure != nil { // the request before it has been recorded
		return answer{failure: a.failure}, nil
	}
	if failed != nil {
		a.failure, err = Failure(failed), cmp.Or(err, context.Cause(ctx))
	}
	return a, err
}

func (d *Driver) fail(ctx context.Context, a answer) error {
	return d.end(ctx, event.TurnEnded{Error: a.failure, Request: a.digest, Usage: (*event.Usage)(a.Usage)})
}

func (d *Driver) callModel(ctx context.Context) error {
	a, err := d.ask(ctx)
	switch {
	case err != nil:
		return err
	case a.failure == nil:
		d.Record(append([]event.Data{assistantMessage(a.request, a.digest, a.Reply)}, d.estimate(a.Reply)...)...)
		return nil
	case a.failure.Code == model.CodeContextFull:
		if plan, helps := d.State.overflow(); helps {
			plan.Request, plan.Usage = a.digest, (*event.Usage)(a.Usage)
			d.Record(plan)
			return nil
		}
	}
	return d.fail(ctx, a)
}

// noSummary are the failures that belong to the request for a summary, which asking later would not mend.
var noSummary = []string{model.CodeContextFull, model.CodeRequestRejected, model.CodeEmptyReply, model.CodeReplyTruncated, model.CodeRefused}

func (d *Driver) summarize(ctx context.Context) error {
	a, err := d.ask(ctx)
	done := event.Compacted{Request: a.digest, Usage: (*event.Usage)(a.Usage)}
	switch {
	case err != nil:
		return err
	case a.failure == nil && len(a.Calls) == 0:
		done.Summary = clip(strings.TrimSpace(a.Text), d.State.room.compacting.Summary)
	case a.failure == nil:
		done.Summary, done.Outline = d.State.outline(), model.CodeEmptyReply
	case slices.Contains(noSummary, a.failure.Code):
		done.Summary, done.Outline = d.State.outline(), a.failure.Code
	default:
		return d.fail(ctx, a)
	}
	d.Record(append([]event.Data{done}, d.estimate(a.Reply)...)...)
	return nil
}

func assistantMessage(req model.Request, digest string, reply model.Reply) event.AssistantMessage {
	m := event.AssistantMessage{
		Request: digest, Model: req.Settings.String(), Text: reply.Text, Stop: string(reply.Stop), Usage: (*event.Usage)(reply.Usage),
	}
	for _, r := range reply.Reasoning {
		m.Reasoning = append(m.Reasoning, event.Reasoning(r))
	}
	for i, c := range reply.Calls {
		if c.ID == "" {
			c.ID = fmt.Sprintf("call_%d_%d", len(req.Messages), i)
		}
		m.Calls = append(m.Calls, event.Call(c))
	}
	return m
}
