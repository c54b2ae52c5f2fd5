package anthropic

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

func open(t *testing.T, url string) *Client {
	address, err := wire.ParseAddress("URL", url)
	require.NoError(t, err)
	server, err := wire.NewServer(wire.Config{Address: address, Key: "key-12345678"}, func(string) string { return "" })
	require.NoError(t, err)
	return &Client{Server: server}
}

func replyTo(t *testing.T, body ...string) (model.Reply, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.Join(body, "")) }))
	defer server.Close()
	return open(t, server.URL).Complete(t.Context(), model.Request{})
}

func sse(name, fields string) string { return "event: " + name + "\ndata: {" + fields + "}\n\n" }

func begin(index int, block string) string {
	return sse("content_block_start", fmt.Sprintf(`"index":%d,"content_block":%s`, index, block))
}

func more(index int, kind, field, text string) string {
	return sse("content_block_delta", fmt.Sprintf(`"index":%d,"delta":{"type":%q,%q:%q}`, index, kind, field, text))
}

func use(index int, id string) string {
	return begin(index, `{"type":"tool_use","id":"`+id+`","name":"grep","input":{}}`)
}

func args(index int, text string) string {
	return more(index, "input_json_delta", "partial_json", text)
}

func stop(reason string) string { return sse("message_delta", `"delta":{"stop_reason":"`+reason+`"}`) }

func TestReplies(t *testing.T) {
	grep := func(id, arguments string) model.Call { return model.Call{ID: id, Name: "grep", Arguments: arguments} }
	two := model.Reply{Calls: []model.Call{grep("a", `{"q": 1}`), grep("b", `{}`)}, Stop: model.StopDone}
	for name, c := range map[string]struct {
		body []string
		want model.Reply
	}{
		"index from 1, end_turn":  {[]string{use(1, "a"), args(1, `{"q":`), use(2, "b"), args(1, ` 1}`), stop("end_turn")}, two},
		"index always 0":          {[]string{use(0, "a"), args(0, `{"q": 1}`), use(0, "b"), args(0, ""), sse("message_stop", "")}, two},
		"plain JSON":              {[]string{`{"content":[{"type":"tool_use","id":"a","name":"grep","input":{"q": 1}},{"type":"tool_use","id":"b","name":"grep","input":{}}]}`}, two},
		"text with no start":      {[]string{more(0, "text_delta", "text", "h"), sse("novel", ""), more(0, "text_delta", "text", "i"), stop("end_turn")}, model.Reply{Text: "hi", Stop: model.StopDone}},
		"cut in the arguments":    {[]string{use(0, "a"), args(0, `{"q":`), stop("max_tokens")}, model.Reply{Calls: []model.Call{grep("a", `{"q":`)}, Stop: model.StopLength}},
		"cut ahead of arguments":  {[]string{use(0, "a"), stop("max_tokens")}, model.Reply{Calls: []model.Call{grep("a", "")}, Stop: model.StopLength}},
		"cut in a later thought":  {[]string{use(0, "a"), more(1, "thinking_delta", "thinking", "and"), stop("max_tokens")}, model.Reply{Calls: []model.Call{grep("a", "{}")}, Stop: model.StopLength}},
		"a refusal with its key":  {[]string{sse("message_delta", `"delta":{"stop_reason":"refusal","stop_details":{"explanation":"not for key-12345678"}}`)}, model.Reply{Text: "not for [hidden]", Stop: model.StopRefusal}},
		"the server's own call":   {[]string{use(0, "a"), begin(1, `{"type":"server_tool_use"}`), args(1, `{"x":1}`), stop("tool_use")}, model.Reply{Calls: []model.Call{grep("a", "{}")}, Stop: model.StopDone}},
		"usage only at the close": {[]string{sse("message_delta", `"delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":4,"output_tokens":2}`)}, model.Reply{Stop: model.StopDone, Usage: &model.Usage{Input: 4, Output: 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			reply, err := replyTo(t, c.body...)
			require.NoError(t, err)
			assert.Equal(t, c.want, reply)
		})
	}
}

func TestAFailedReplyKeepsOnlyItsUsage(t *testing.T) {
	start := sse("message_start", `"message":{"usage":{"input_tokens":700}}`) + begin(0, `{"type":"text","text":"so"}`)
	for end, code := range map[string]string{
		"data: [DONE]\n\n":                    "model_unavailable",
		start + stop("end_turn"):              "model_unavailable",
		args(5, "{}") + stop("tool_use"):      "model_unavailable",
		stop("pause_turn"):                    "model_unavailable",
		stop("model_context_window_exceeded"): "model_context_full",
		sse("error", `"type":"error","error":{"type":"rate_limit_error"}`): "model_rate_limited",
	} {
		reply, err := replyTo(t, start, end)
		assert.Equal(t, code, fault.Code(err), end)
		assert.Equal(t, model.Reply{Usage: &model.Usage{Input: 700}}, reply)
	}
}

func TestInterleavedBlocksGoBackInTheirOrder(t *testing.T) {
	const content = `[
		{"type":"thinking","thinking":"one","signature":"s1"},
		{"type":"text","text":"First. "},
		{"type":"tool_use","id":"a","name":"grep","input":{"q":1}},
		{"type":"redacted_thinking","data":"d"},
		{"type":"thinking","thinking":"","signature":"s2"},
		{"type":"text","text":"Second."},
		{"type":"tool_use","id":"b","name":"grep","input":{}}]`
	reply, err := replyTo(t, `{"content":[{"type":"text","text":"\n"},`, content[1:], `}`)
	require.NoError(t, err)
	assert.Equal(t, "First. Second.", reply.Text)
	message := model.Message{Text: reply.Text, Reasoning: reply.Reasoning, Calls: reply.Calls}
	sent, err := json.Marshal(assistantBlocks(&message))
	require.NoError(t, err)
	assert.JSONEq(t, content, string(sent))

	message.Text = "Masked."
	sent, err = json.Marshal(assistantBlocks(&message))
	require.NoError(t, err)
	assert.Contains(t, string(sent), "Masked.")
	assert.NotContains(t, string(sent), "Second.", "the message's text wins over its copy")
}

func TestRequestMarksWhatToCache(t *testing.T) {
	req := model.Request{Settings: model.Settings{Name: "small", Temperature: new(0.5)}, System: "Review.", Tools: []model.Tool{{Name: "now"}}, Messages: []model.Message{
		{Role: model.RoleUser, Text: "one"},
		{Role: model.RoleAssistant, Text: "ok", Reasoning: []model.Reasoning{{Kind: "reasoning_content", Text: "another API's"}}},
		{Role: model.RoleUser, Text: "two"},
		{Role: model.RoleAssistant, Calls: []model.Call{{ID: "a", Name: "now"}}},
		{Role: model.RoleTool, IsError: true},
	}}
	body, err := json.Marshal(requestOf(req))
	require.NoError(t, err)
	assert.JSONEq(t, strings.ReplaceAll(`{"model":"small","max_tokens":16384,"stream":true,
		"tools":[{"name":"now","description":"","input_schema":{"type":"object","properties":{}},CACHE}],
		"system":[{"type":"text","text":"Review.",CACHE}],
		"messages":[
			{"role":"user","content":[{"type":"text","text":"one"}]},
			{"role":"assistant","content":[{"type":"text","text":"ok"}]},
			{"role":"user","content":[{"type":"text","text":"two",CACHE}]},
			{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"now","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[{"type":"text","text":"(no text)"}],CACHE}]}]}`,
		"CACHE", `"cache_control":{"type":"ephemeral"}`), string(body))
}
