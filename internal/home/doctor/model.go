package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

// tryModel goes once through what every step of a run is: a call, its result, and a reply.
func (a patient) tryModel(ctx context.Context, d *Diagnosis) error {
	spec := cmp.Or(a.Model, a.DefaultModel())
	if spec == "" {
		return fault.New("model_missing", "no model is set").WithHint(`set REMIT_MODEL to PROVIDER/NAME, as "remit models" lists them; "remit demo" needs none`)
	}
	settings, err := model.Parse(spec)
	if err != nil {
		return err
	}
	client, err := a.Models(settings)
	if err != nil {
		return err
	}
	if d.Found = spec; settings.Provider == "script" {
		d.warn(fault.New("model_scripted", "the replies come from a file, so no model was asked").WithHint("name a real model for real work"))
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 3*time.Minute, fault.New(model.CodeUnreachable, "%s gave no answer in 3 minutes", spec))
	defer cancel()
	info, options := a.Describe(ctx, settings), a.Config.Models.Of(settings.String())
	if err := info.Unknown(settings); err != nil {
		d.warn(err)
	}
	settings.ContextWindow, settings.ReasoningEffort = info.ContextWindow.Value, info.Effort(options.ReasoningEffort)
	settings.MaxOutputTokens = cmp.Or(options.MaxOutputTokens, min(info.OutputLimit.Value, model.DefaultOutputLimit))
	began, word := time.Now(), strings.ToLower(rand.Text()[:8])
	req := model.Request{
		Agent: "doctor", Settings: settings, System: "You are checking that tools can be called.",
		Tools: []model.Tool{{
			Name: "ping", Description: "Sends one word.",
			Parameters: json.RawMessage(`{"type":"object","properties":{"word":{"type":"string"}},"required":["word"]}`),
		}},
		Messages: []model.Message{{Role: model.RoleUser, Text: "Call ping once, then say that you are done. The word is " + word}},
	}
	reply, err := askTwice(ctx, client, req)
	if err != nil {
		return err
	}
	var got struct{ Word string }
	if len(reply.Calls) == 0 || reply.Calls[0].Name != "ping" || json.Unmarshal([]byte(reply.Calls[0].Arguments), &got) != nil || !strings.Contains(got.Word, word) {
		return fault.New("model_tools_unsupported", "%s answers, but did not make the tool call that it was asked for", spec).
			WithHint("choose a model that can call tools, and turn tool calls on in its server")
	}
	req.Messages = append(req.Messages, model.Message{Role: model.RoleAssistant, Text: reply.Text, Reasoning: reply.Reasoning, Calls: reply.Calls})
	for _, call := range reply.Calls {
		req.Messages = append(req.Messages, model.Message{Role: model.RoleTool, CallID: call.ID, Text: "Sent."})
	}
	if _, err := askTwice(ctx, client, req); err != nil {
		return err
	}
	d.Found = fmt.Sprintf("%s called a tool and took its result, in %s", spec, time.Since(began).Round(time.Millisecond))
	if window := info.ContextWindow; window.Known() {
		d.Found += fmt.Sprintf("; its window is %d tokens, by the %s", window.Value, window.Source)
	}
	return nil
}

// askTwice has less patience than a run, since someone is waiting to hear what is wrong.
func askTwice(ctx context.Context, client model.Client, req model.Request) (model.Reply, error) {
	reply, err := model.Ask(ctx, client, req, func(r model.Retry) error {
		if r.Attempt > 1 || r.Wait > 10*time.Second {
			return fault.New(r.Code, "%s", r.Message)
		}
		return nil
	})
	return reply, cmp.Or(context.Cause(ctx), err)
}
