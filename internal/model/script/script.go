// Package script is a model whose replies are written in a YAML file. A reply
// is a function of the request alone, so a resumed session gets what the
// interrupted one would have got.
package script

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

const codeExhausted = "script_exhausted"

type client struct {
	name     string
	sessions []session
}

// Complete implements model.Client.
func (c *client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if req.ForSummary {
		return model.Reply{}, fault.New(model.CodeRequestRejected, "a script writes no summary")
	}
	step := 1 + req.Compacted
	for _, message := range req.Messages {
		if message.Role == model.RoleAssistant {
			step++
		}
	}
	at := slices.IndexFunc(c.sessions, func(s session) bool { return s.matches(req) })
	if at < 0 {
		return model.Reply{}, fault.New(codeExhausted, "%s has no session that matches agent %q, at step %d", c.name, req.Agent, step).
			WithHint("add one, or check the `when` of those that name it")
	}
	matched := c.sessions[at]
	if step > len(matched.Replies) {
		return model.Reply{}, fault.New(codeExhausted, "%s:%d: no reply is left for agent %q at step %d", c.name, matched.Agent.Line, req.Agent, step).
			WithHint("add one; a turn ends at a reply with no calls")
	}
	next := matched.Replies[step-1]
	if delay := next.Delay; delay > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		}
	}
	if err := ctx.Err(); err != nil {
		return model.Reply{}, err
	}
	out := model.Reply{Text: next.Say, Stop: model.StopDone}
	for i, call := range next.Calls {
		out.Calls = append(out.Calls, model.Call{ID: fmt.Sprintf("call_%d_%d", step, i+1), Name: call.Value.Tool, Arguments: string(*cmp.Or(call.Value.Args, new(arguments("{}"))))})
	}
	return out, nil
}

func (s session) matches(req model.Request) bool {
	if agent := s.Agent.Value; agent != "*" && agent != req.Agent {
		return false
	}
	return s.When == "" || slices.ContainsFunc(req.Messages, func(message model.Message) bool {
		return message.Role == model.RoleUser && strings.Contains(message.Text, s.When)
	})
}
