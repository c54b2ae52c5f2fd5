package chat

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

func replyTo(t *testing.T, body string) (model.Reply, error) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	return open(t, url+"/v1").Complete(t.Context(), look)
}

func deltas(list ...string) (stream string) {
	for _, delta := range list {
		stream += `data: {"choices":[{"delta":` + delta + `,"finish_reason":null}],"usage":null}` + "\n\n"
	}
	return stream
}

func finish(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"
}

const done = "data: [DONE]\n\n"

func TestCallsAreJoinedHoweverTheyAreLabelled(t *testing.T) {
	// A fragment is index|id|name|arguments, and a call id|name|arguments.
	for name, c := range map[string]struct{ fragments, want []string }{
		"index from 1, id in the first fragment": {
			[]string{`1|a|grep|`, `1|||{"q":`, `1|||1}`, `2|b|glob|{}`}, []string{`a|grep|{"q":1}`, `b|glob|{}`}},
		"interleaved": {
			[]string{`0|a|grep|{"q":`, `1|b|grep|{"q":`, `0|||1}`, `1|||2}`}, []string{`a|grep|{"q":1}`, `b|grep|{"q":2}`}},
		"interleaved by id alone": {
			[]string{`|a|grep|{"q":`, `|b|grep|{"q":`, `|a||1}`, `|b||2}`}, []string{`a|grep|{"q":1}`, `b|grep|{"q":2}`}},
		"index always 0, new ids": {
			[]string{`0|a|grep|{"q":`, `0|||1}`, `0|b|grep|`, `0|||{"q":2}`}, []string{`a|grep|{"q":1}`, `b|grep|{"q":2}`}},
		"no index and no id": {
			[]string{`||grep|{"q":`, `|||1}`, `||grep|{"q":1}`, `||now|`, `||glob|{}`}, []string{`|grep|{"q":1}`, `|grep|{"q":1}`, `|now|`, `|glob|{}`}},
		"no labels, and each name ahead of its arguments": {
			[]string{`0||grep|`, `0|||{"q":1}`, `0||grep|`, `0|||{"q":2}`}, []string{`|grep|{"q":1}`, `|grep|{"q":2}`}},
		"one id for two calls": {
			[]string{`0|a|grep|{"q":1}`, `1|a|grep|{"q":1}`}, []string{`a|grep|{"q":1}`, `a|grep|{"q":1}`}},
		"name and id in each fragment": {
			[]string{`0|a|grep|`, `0|a|grep|{"q":`, `0|a|grep|{"r":1}`, `0|a|grep|}`, `0|a|grep|`}, []string{`a|grep|{"q":{"r":1}}`}},
		"a new id in each fragment": {
			[]string{`0|a|grep|`, `0|b||{"q":`, `0|c||1}`}, []string{`a|grep|{"q":1}`}},
		"a new id in an empty last fragment": {
			[]string{`0|a|grep|{}`, `0|b||`}, []string{`a|grep|{}`}},
		"a new index in each fragment": {
			[]string{`0|a|grep|`, `1|||{"q":`, `2|||1}`}, []string{`a|grep|{"q":1}`}},
		"id and name late, the name in pieces": {
			[]string{`0||read|`, `0|a|_file|`, `0|||{}`, `1|b||`, `1||glob|{}`}, []string{`a|read_file|{}`, `b|glob|{}`}},
		"arguments ahead of the name": {
			[]string{`0|a||{"q":1}`, `0||grep|`}, []string{`a|grep|{"q":1}`}},
		"a placeholder first": {
			[]string{`0|a|grep|{}`, `0|||{"q":1}`}, []string{`a|grep|{"q":1}`}},
		"the whole call again at the end": {
			[]string{`0|a|grep|{"q":`, `0|||1}`, `0|a|grep|{"q":1}`}, []string{`a|grep|{"q":1}`}},
		"arguments that are empty or not JSON": {
			[]string{`0|a|now|`, `1|b|grep|q=1`, `2|c|grep|{"q":1}`, `2|||{"q":2}`}, []string{`a|now|`, `b|grep|q=1`, `c|grep|{"q":1}{"q":2}`}},
	} {
		t.Run(name, func(t *testing.T) {
			var stream string
			for _, fragment := range c.fragments {
				f := strings.Split(fragment, "|")
				if f[0] != "" {
					f[0] = `"index":` + f[0] + ","
				}
				stream += deltas(fmt.Sprintf(`{"tool_calls":[{%s"id":%q,"function":{"name":%q,"arguments":%q}}]}`, f[0], f[1], f[2], f[3]))
			}
			reply, err := replyTo(t, stream+finish("stop")+done)
			require.NoError(t, err)
			var got []string
			for _, call := range reply.Calls {
				got = append(got, call.ID+"|"+call.Name+"|"+call.Arguments)
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestReplies(t *testing.T) {
	hi := deltas(`{"content":"h"}`, `{"content":"i"}`)
	said := model.Reply{Text: "hi", Stop: model.StopDone}
	for name, c := range map[string]struct {
		body string
		want model.Reply
	}{
		"no [DONE]":               {hi + finish("stop"), said},
		"no finish_reason":        {hi + "data: [DONE]", said},
		"tool_calls but no calls": {hi + finish("tool_calls") + done, said},
		"comments, CRLF, a BOM":   {"\uFEFF: wait\r\n\r\ndata:\r\n\r\nevent: ping\r\ndata: up\r\n\r\n" + strings.ReplaceAll(hi+done, "\n", "\r\n"), said},
		"a null error":            {`data: {"error":null,"choices":[]}` + "\n\n" + hi + done, said},
		"content in parts":        {deltas(`{"content":[{"type":"thinking"},{"type":"text","text":"hi"}]}`) + done, said},
		"the whole message again": {hi + `data: {"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`, said},
		"cut, then stop":          {hi + finish("length") + finish("stop") + done, model.Reply{Text: "hi", Stop: model.StopLength}},
		"filtered":                {finish("content_filter") + done, model.Reply{Stop: model.StopRefusal}},
		"refusal":                 {deltas(`{"refusal":"No"}`, `{"refusal":"."}`) + finish("stop"), model.Reply{Text: "No.", Stop: model.StopRefusal}},
		"null reasoning":          {deltas(`{"content":"hi","reasoning_content":null}`) + done, said},
		"empty reasoning": {deltas(`{"content":"hi","reasoning_content":""}`) + done,
			model.Reply{Text: "hi", Stop: model.StopDone, Reasoning: []model.Reasoning{{Kind: "reasoning_content"}}}},
		"arguments as an object": {deltas(`{"tool_calls":[{"id":7,"function":{"name":"grep","arguments":{"q": 1}}}]}`) + done,
			model.Reply{Calls: []model.Call{{ID: "7", Name: "grep", Arguments: `{"q": 1}`}}, Stop: model.StopDone}},
		"function_call": {deltas(`{"function_call":{"name":"grep"}}`, `{"function_call":{"arguments":"{}"}}`) + done,
			model.Reply{Calls: []model.Call{{Name: "grep", Arguments: `{}`}}, Stop: model.StopDone}},
		"a signature after its call": {deltas(`{"tool_calls":[{"id":"a","function":{"name":"grep","arguments":"{}"}}]}`, `{"tool_calls":[{"extra_content":{"s":"x"}}]}`) + done,
			model.Reply{Calls: []model.Call{{ID: "a", Name: "grep", Arguments: `{}`, Extra: `{"extra_content":{"s":"x"}}`}}, Stop: model.StopDone}},
		"plain JSON": {"\n\n" + `{"choices":[{"message":{"content":null,"tool_calls":[{"function":{"name":"now"}},{"function":{"name":"now"}}]}}],"usage":{"prompt_tokens":5,"completion_tokens":2}}`,
			model.Reply{Calls: []model.Call{{Name: "now"}, {Name: "now"}}, Stop: model.StopDone, Usage: &model.Usage{Input: 5, Output: 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			reply, err := replyTo(t, c.body)
			require.NoError(t, err)
			assert.Equal(t, c.want, reply)
		})
	}
}

func TestWhatIsNoReply(t *testing.T) {
	hi := deltas(`{"content":"hi"}`)
	halfCall := deltas(`{"tool_calls":[{"function":{"name":"grep","arguments":"{\"q"}}]}`)
	for body, code := range map[string]string{
		halfCall + done:                       "model_unavailable",
		"":                                    "model_unavailable",
		"OK":                                  "model_unavailable",
		`{"choices":[{"message":{"con`:        "model_unavailable",
		`{"status":"up"}`:                     "model_unavailable",
		hi + finish(""):                       "model_unavailable",
		hi + finish("stop") + hi:              "model_unavailable",
		hi + finish("error") + done:           "model_unavailable",
		hi + "data: {lost\n\n" + done:         "model_unavailable",
		hi + "event: error\ndata: oh\n\n":     "model_unavailable",
		hi + `data: {"error":{"code":"429"}}`: "model_rate_limited",
		`{"error":{"code":401}}`:              "model_auth_failed",
	} {
		reply, err := replyTo(t, body)
		assert.Equal(t, code, fault.Code(err), body)
		assert.Zero(t, reply)
	}
}

func TestUsage(t *testing.T) {
	for usage, want := range map[string]*model.Usage{
		`{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":64}}`:              {Input: 36, Output: 7, CacheRead: 64},
		`{"prompt_tokens":100,"completion_tokens":7,"prompt_cache_hit_tokens":64,"prompt_tokens_details":null}`: {Input: 36, Output: 7, CacheRead: 64},
		`{"prompt_tokens":100.0,"completion_tokens":7,"total_tokens":150}`:                                      {Input: 100, Output: 50},
		`{"prompt_tokens":0,"completion_tokens":0}`:                                                             nil,
	} {
		reply, err := replyTo(t, finish("stop")+`data: {"choices":[],"usage":`+usage+"}\n\n"+done)
		require.NoError(t, err)
		assert.Equal(t, want, reply.Usage, usage)
	}
}

func TestReasoningDetailsGoBackWhole(t *testing.T) {
	reply, err := replyTo(t, deltas(
		`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"Is ","signature":null}]}`,
		`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"it?"}]}`,
		`{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"s"},{"type":"reasoning.encrypted","data":"d"},{"type":"reasoning.encrypted","data":"e"}]}`,
		`{"content":"hi","extra_content":{"s":"x"}}`)+done)
	require.NoError(t, err)
	sent, err := json.Marshal(new(Client).assistantMessage(&model.Message{Text: reply.Text, Reasoning: reply.Reasoning}))
	require.NoError(t, err)
	assert.JSONEq(t, `{"role":"assistant","content":"hi","extra_content":{"s":"x"},"reasoning_details":[
		{"type":"reasoning.text","index":0,"text":"Is it?","signature":"s"},
		{"type":"reasoning.encrypted","data":"d"},{"type":"reasoning.encrypted","data":"e"}]}`, string(sent))
}
