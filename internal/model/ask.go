package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/fault"
)

const (
	maxAttempts       = 8
	maxCostlyAttempts = 3
	firstBackoff      = 500 * time.Millisecond
	maxBackoff        = 30 * time.Second
	maxToldWait       = 10 * time.Minute
	raiseFactor       = 4
)

// Retry describes an attempt that failed, and the wait before the next.
type Retry struct {
	Attempt       int // the one that failed, from 1
	Code, Message string
	Wait          time.Duration
	Usage         *Usage // what the failed attempt cost, if the server said
	Begun         bool   // the model had begun its work
}

// Ask gets a usable reply: one that has calls, or whole text. It retries within
// fixed bounds, and calls onRetry, if that is not nil, before each wait.
//
// The error is ctx's, onRetry's or a *fault.Error. The Reply beside it holds
// only the Stop and the Usage of the last attempt, unless onRetry has been given
// that, so each attempt's cost is reported once.
func Ask(ctx context.Context, c Client, req Request, onRetry func(Retry) error) (Reply, error) {
	costly := 0
	for attempt := 1; ctx.Err() == nil; attempt++ {
		reply, err := c.Complete(ctx, req)
		if err == nil {
			err = unusable(&req, reply)
		}
		if err == nil {
			return reply, nil
		}
		spent := Reply{Usage: reply.Usage, Stop: reply.Stop}
		if ctx.Err() != nil {
			return spent, ctx.Err()
		}
		var transient *Transient
		if !errors.As(err, &transient) {
			return spent, fault.From(err)
		}
		if transient.Costly {
			costly++
		}
		cause := transient.Fault
		if attempt == maxAttempts || costly == maxCostlyAttempts {
			return spent, fault.New(cause.Code, "%w (gave up after %d attempts)", cause, attempt).WithHint("%s", cause.Hint)
		}
		wait := transient.After
		if wait > maxToldWait {
			return spent, fault.New(cause.Code, "%w (it asks for a wait of %s, and Remit waits %s at most)", cause, wait.Round(time.Second), maxToldWait).
				WithHint("resume the run after that time")
		}
		if wait <= 0 {
			wait = backoff(attempt)
		}
		if onRetry != nil {
			if err := onRetry(Retry{Attempt: attempt, Code: cause.Code, Message: cause.Message, Wait: wait, Usage: reply.Usage, Begun: transient.Begun}); err != nil {
				return Reply{}, err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return Reply{}, ctx.Err()
}

// backoff doubles with each attempt. Up to a quarter is taken off at random, so
// that sessions which failed together do not come back together.
func backoff(attempt int) time.Duration {
	wait := min(firstBackoff<<(attempt-1), maxBackoff)
	return (wait - rand.N(wait/4)).Round(time.Millisecond)
}

// unusable says why a turn can neither go on nor end with reply, or returns nil.
// It raises the output limit of req if that is the cause, and may be raised.
func unusable(req *Request, reply Reply) error {
	again := func(cause *fault.Error) error { return &Transient{Fault: cause, Costly: true, Begun: true} }
	model := req.Settings
	switch {
	case reply.Stop == StopRefusal && reply.Category != "":
		return Refusal(model, reply.Category, reply.Text) // a policy decides alike each time
	case reply.Stop == StopRefusal:
		return again(Refusal(model, "", reply.Text))
	case reply.Stop == StopLength:
		limit := cmp.Or(model.MaxOutputTokens, cmp.Or(reply.Usage, &Usage{}).Output, DefaultOutputLimit/raiseFactor)
		if raised := min(limit*raiseFactor, req.RaiseTo); raised > limit {
			req.Settings.MaxOutputTokens = raised
			return again(fault.New(CodeReplyTruncated, "the reply of %s was cut at %d tokens, so the limit is raised to %d", model, limit, raised).
				WithHint("set a higher max_output_tokens in config.yaml, or ask for a shorter answer"))
		}
		if len(reply.Calls) > 0 {
			return nil // the result of the call that was cut tells the model
		} else if req.ForSummary && strings.TrimSpace(reply.Text) != "" {
			return nil // a summary is cut to size anyway
		}
		return fault.New(CodeReplyTruncated, "the reply of %s was cut by its token limit", model).
			WithHint("ask for a shorter answer, or raise max_output_tokens or the server's context size")
	case len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) == "":
		return again(fault.New(CodeEmptyReply, "%s replied with no text and no tool call", model).
			WithOption("resume the run, or choose another model with {}", "model"))
	}
	return nil
}

// Refusal is the error for a request that a model or its provider declined. Both category and said may be empty.
func Refusal(model Settings, category, said string) *fault.Error {
	cause, hint := model.String()+" refused the request", "reword the task, or choose another model with --model"
	if category != "" {
		cause += fmt.Sprintf(" under its provider's policy %.40q", category)
		hint = "ask the provider to allow this kind of work for your account, or resume with another --model"
	}
	if said = strings.Join(strings.Fields(said[:min(len(said), 4<<10)]), " "); said != "" {
		cause += fmt.Sprintf(": %.800q", said)
	}
	return fault.New(CodeRefused, "%s", cause).WithHint("%s", hint)
}
