package script_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/script"
)

const example = `sessions:
  - agent: web
    when: login
    replies:
      - say: Looking.
        calls:
          - {tool: exec, args: {command: a && b, timeout_s: 5, tags: [x, true]}}
          - {tool: exec, args: '{"cut'}
          - {tool: now, args: ""}
          - {tool: now}
      - {say: Done., delay: 2m}
  - agent: "*"
    when: task
    replies: [{say: Anyone.}]
`

func load(t *testing.T) model.Client {
	path := filepath.Join(t.TempDir(), "replies.yaml")
	require.NoError(t, os.WriteFile(path, []byte("\uFEFF"+example), 0o600))
	client, err := script.New(path)
	require.NoError(t, err)
	return client
}

// at is a request after so many replies, whose text would match the first session.
func at(agent, task string, replies int) model.Request {
	req := model.Request{Agent: agent, Messages: []model.Message{{Role: model.RoleUser, Text: "catalog"}, {Role: model.RoleUser, Text: task}}}
	for range replies {
		req.Messages = append(req.Messages, model.Message{Role: model.RoleAssistant, Text: "login"}, model.Message{Role: model.RoleTool, Text: "login"})
	}
	return req
}

func TestTheRequestAloneChoosesTheReply(t *testing.T) {
	client := load(t)
	for range 2 {
		reply, err := client.Complete(t.Context(), at("web", "task: the login page", 0))
		require.NoError(t, err)
		assert.Equal(t, model.Reply{Text: "Looking.", Stop: model.StopDone, Calls: []model.Call{
			{ID: "call_1_1", Name: "exec", Arguments: `{"command":"a && b","tags":["x",true],"timeout_s":5}`},
			{ID: "call_1_2", Name: "exec", Arguments: `{"cut`},
			{ID: "call_1_3", Name: "now"},
			{ID: "call_1_4", Name: "now", Arguments: "{}"},
		}}, reply)
	}
	for _, req := range []model.Request{at("web", "task: the cart", 0), at("root", "task: login", 0)} {
		reply, err := client.Complete(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, "Anyone.", reply.Text)
	}
}

func TestDelay(t *testing.T) {
	client := load(t)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		start := time.Now()
		reply, err := client.Complete(ctx, at("web", "login", 1))
		require.NoError(t, err)
		assert.Equal(t, "Done.", reply.Text)
		assert.Equal(t, 2*time.Minute, time.Since(start))

		_, err = client.Complete(ctx, at("web", "login", 1))
		assert.Equal(t, context.DeadlineExceeded, err)
		assert.Equal(t, 3*time.Minute, time.Since(start))
	})
}

func TestRunningOutIsNotRetried(t *testing.T) {
	for says, req := range map[string]model.Request{
		`replies.yaml:12: no reply is left for agent "web" at step 2`: at("web", "task", 1),
		`no session that matches agent "root", at step 1`:             at("root", "other", 0),
	} {
		_, err := model.Ask(t.Context(), load(t), req, func(model.Retry) error { return assert.AnError })
		assert.Equal(t, "script_exhausted", fault.Code(err))
		assert.ErrorContains(t, err, says)
	}
}

func TestABadScriptNamesItsLine(t *testing.T) {
	const head = "sessions:\n- agent: a\n  replies:\n"
	for text, says := range map[string]string{
		"":                                 "s.yaml:1: the script has no sessions",
		"sessions:\n- when: x":             "s.yaml:2: the session has no agent",
		head + "  - sya: x":                "s.yaml:4:",
		head + "  - delay: -1s":            "s.yaml:4:",
		head + "  - calls:\n    - args: x": "s.yaml:5: the call has no tool",
		head + "  - calls: [{tool: t, args: [1]}]":       "must be a mapping or a string",
		head + "  - calls: [{tool: t, args: {n: .inf}}]": "only what JSON can",
	} {
		_, err := script.Parse("s.yaml", []byte(text))
		assert.Equal(t, "yaml_invalid", fault.Code(err), text)
		assert.ErrorContains(t, err, says)
	}
	_, err := script.New(filepath.Join(t.TempDir(), "none.yaml"))
	assert.Equal(t, "model_not_found", fault.Code(err))
	assert.ErrorContains(t, err, "none.yaml")
}
