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
	retries int
	failure *event.Failure
}

// ask sends the session's request. If nothing was sent, the answer has no digest.
func (d *Driver) ask(ctx context.Context) (a answer, err error) {
	if err := d.Commit(ctx); err != nil {
		return a, err
	}
	a.request = d.State.Request()
	client, failed := d.Models(a.request.Settings)
	if failed != nil {
		return answer{failure: Failure(failed)}, context.Cause(ctx)
	}
	spending := &budgeted{Client: client, d: d}
	if d.Budget != nil {
		client = spending
	}
	a.digest = d.State.Digest()
	a.Reply, failed = model.Ask(ctx, client, d.revealed(d.State.limited(a.request)), func(r model.Retry) error {
		d.Record(event.ModelRetry{
			Request: a.digest, Attempt: r.Attempt, Failure: event.Failure{Code: r.Code, Message: r.Message},
			WaitMS: r.Wait.Milliseconds(), Usage: (*event.Usage)(r.Usage),
		})
		if a.retries = r.Attempt; r.Begun {
			d.Record(d.estimate(model.Reply{Usage: r.Usage})...)
		}
		err = d.Commit(ctx)
		return err
	})
	if spending.refusal != nil {
		return answer{failure: spending.refusal}, nil
	}
	if failed != nil {
		a.failure, err = Failure(failed), cmp.Or(err, spending.trouble, context.Cause(ctx))
	}
	return a, err
}

// revealed is the request as it is sent. Its digest covers the markers, so that an export replays without the values.
func (d *Driver) revealed(req model.Request) model.Request {
	reveal := d.Journal.Revealer()
	if reveal == nil || !slices.ContainsFunc(req.Messages, hasMarker) {
		return req
	}
	req.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		if hasMarker(m) {
			req.Messages[i] = event.Masked(m, func(text string, _ event.Text) string { return reveal(text) })
		}
	}
	return req
}

func hasMarker(m model.Message) bool {
	return event.HasMarker(m.Text) || slices.ContainsFunc(m.Calls, func(c model.Call) bool { return event.HasMarker(c.Arguments) }) ||
		slices.ContainsFunc(m.Reasoning, func(r model.Reasoning) bool { return event.HasMarker(r.Text) })
}

func (d *Driver) fail(ctx context.Context, a answer) error {
	return d.end(ctx, event.TurnEnded{Error: a.failure, Request: a.digest, Usage: (*event.Usage)(a.Usage)})
}

func (d *Driver) callModel(ctx context.Context) error {
	a, err := d.ask(ctx)
	if err != nil {
		return err
	}
	if a.failure == nil {
		d.Record(append([]event.Data{assistantMessage(a.request, a.digest, a.Reply)}, d.estimate(a.Reply)...)...)
	} else if remedy := d.State.remedy(a); remedy != nil {
		d.Record(remedy...)
	} else {
		return d.fail(ctx, a)
	}
	return nil
}

const cutNotice = "Your reply was cut off by the limit on its length, and is lost. Give a much shorter one."

// remedy returns the events that change a failed request so that it may succeed, if there are any.
func (s *State) remedy(a answer) []event.Data {
	usage := (*event.Usage)(a.Usage)
	retry := event.ModelRetry{Request: a.digest, Attempt: a.retries + 1, Failure: *a.failure, Usage: usage}
	switch code := a.failure.Code; {
	case code == model.CodeContextFull, code == model.CodeReplyTruncated && s.filled(usage):
		if plan, helps := s.overflow(); helps {
			plan.Request, plan.Usage = a.digest, usage
			return []event.Data{plan}
		}
	case code == model.CodeReplyTruncated && a.Stop == model.StopLength && s.entries[len(s.entries)-1].Text != cutNotice:
		return []event.Data{retry, say(event.SourceNotice, cutNotice).UserMessage}
	case code == model.CodeReasoningRejected && len(s.kinds(sent)) > 0:
		return []event.Data{retry, event.ReasoningDropped{Reason: "rejected", Kinds: s.kinds(sent)}}
	}
	return nil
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
