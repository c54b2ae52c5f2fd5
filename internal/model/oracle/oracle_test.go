package oracle

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
	"github.com/remit/remit/internal/model/provider"
)

const said, arguments = "Listing “日本語” first.", `{"command":"ls"}`

// converse sends two requests, of which the second has every kind of part. It returns that one, and the server's address.
func converse(t *testing.T, settings model.Settings, thinks bool) (body, address string) {
	server := modeltest.Start(settings.Provider, func(model.Request) (model.Reply, error) {
		reply := modeltest.Call("exec", arguments, "exec", "{}")
		if reply.Text = said; thinks {
			reply = modeltest.Think(reply, "Is a < b?")
		}
		return reply, nil
	})
	t.Cleanup(server.Close)
	env := map[string]string{}
	for _, pair := range server.Env() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	client, err := provider.Open(settings, func(name string) string { return env[name] })
	require.NoError(t, err)
	settings.MaxOutputTokens = 900
	req := model.Request{
		Settings: settings, System: "You review code.",
		Tools:    []model.Tool{{Name: "exec", Description: "Runs.", Parameters: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`)}},
		Messages: []model.Message{{Role: model.RoleUser, Text: "Your skills."}, {Role: model.RoleUser, Text: "Look."}},
	}
	reply, err := client.Complete(t.Context(), req)
	require.NoError(t, err)
	req.Messages = append(req.Messages,
		model.Message{Role: model.RoleAssistant, Text: reply.Text, Reasoning: reply.Reasoning, Calls: reply.Calls},
		model.Message{Role: model.RoleTool, CallID: reply.Calls[0].ID, Text: "main.go"},
		model.Message{Role: model.RoleTool, CallID: reply.Calls[1].ID, Text: "No command.", IsError: true},
		model.Message{Role: model.RoleUser, Text: "Hurry."})
	_, err = client.Complete(t.Context(), req)
	require.NoError(t, err)
	_, address, _ = strings.Cut(server.Env()[0], "=")
	// The SDKs add this member as they send.
	return strings.Replace(server.Bodies()[1], `"stream":true,`, "", 1), address
}

// decode demands that the SDK's type has a place for all of body, so that it encodes to the same again.
func decode[Params any](t *testing.T, body string) Params {
	again := func(body string) (params Params, encoded string) {
		require.NoError(t, json.Unmarshal([]byte(body), &params))
		text, err := json.Marshal(params)
		require.NoError(t, err)
		return params, string(text)
	}
	params, encoded := again(body)
	assert.JSONEq(t, body, encoded)
	_, encoded = again(strings.NewReplacer(`"role":`, `"stray":1,"role":`, `"model":`, `"stray":1,"model":`).Replace(body))
	assert.NotContains(t, encoded, "stray", "the type keeps what it does not know, so it shows nothing")
	return params
}

func TestMessages(t *testing.T) {
	body, address := converse(t, model.Settings{Provider: "anthropic", Name: "claude-opus-5-5", ReasoningEffort: "xhigh"}, true)
	require.Contains(t, body, `"type":"thinking"`)
	messages := anthropic.NewMessageService(anthropicoption.WithBaseURL(address), anthropicoption.WithAPIKey(modeltest.Key), anthropicoption.WithHeader("anthropic-version", "2023-06-01"))
	stream := messages.NewStreaming(t.Context(), decode[anthropic.MessageNewParams](t, body))
	var reply anthropic.Message
	for stream.Next() {
		require.NoError(t, reply.Accumulate(stream.Current()))
	}
	require.NoError(t, stream.Err())
	require.Len(t, reply.Content, 4)
	assert.NotEmpty(t, reply.Content[0].AsThinking().Signature)
	assert.Equal(t, said, reply.Content[1].AsText().Text)
	assert.JSONEq(t, arguments, string(reply.Content[2].AsToolUse().Input))
	assert.Equal(t, anthropic.StopReasonToolUse, reply.StopReason)
}

func TestResponses(t *testing.T) {
	body, address := converse(t, model.Settings{Provider: "openai-responses", Name: "gpt-6-sol", ReasoningEffort: "high"}, true)
	require.Contains(t, body, `"encrypted_content":`)
	service := responses.NewResponseService(option.WithBaseURL(address), option.WithAPIKey(modeltest.Key))
	stream := service.NewStreaming(t.Context(), decode[responses.ResponseNewParams](t, body))
	var reply responses.Response
	for stream.Next() {
		reply = stream.Current().Response
	}
	require.NoError(t, stream.Err())
	require.Len(t, reply.Output, 4)
	assert.NotEmpty(t, reply.Output[0].AsReasoning().EncryptedContent)
	assert.Equal(t, said, reply.OutputText())
	assert.JSONEq(t, arguments, reply.Output[2].AsFunctionCall().Arguments)
	assert.Equal(t, responses.ResponseStatusCompleted, reply.Status)
}

func TestChatCompletions(t *testing.T) {
	body, address := converse(t, model.Settings{Provider: "openai", Name: "any", ReasoningEffort: "low", Temperature: new(0.5)}, false)
	service := openai.NewChatCompletionService(option.WithBaseURL(address), option.WithAPIKey(modeltest.Key))
	stream := service.NewStreaming(t.Context(), decode[openai.ChatCompletionNewParams](t, body))
	var reply openai.ChatCompletionAccumulator
	for stream.Next() {
		reply.AddChunk(stream.Current())
	}
	require.NoError(t, stream.Err())
	message := reply.Choices[0].Message
	assert.Equal(t, said, message.Content)
	require.Len(t, message.ToolCalls, 2)
	assert.JSONEq(t, arguments, message.ToolCalls[0].Function.Arguments)
}
