package modeltest_test

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

// flaw spoils a valid request: it replaces one piece of it.
type flaw struct{ name, piece, with, says string }

var issued = model.Reply{
	Reasoning: []model.Reasoning{{Kind: "thinking", Text: "hm", Signature: "sig"}, {Kind: "reasoning_content", Text: "hm"}},
	Calls:     []model.Call{{ID: "a", Name: "grep", Arguments: `{"q":"a long enough pattern"}`, Extra: `{"extra_content":"sig"}`}},
}

// send writes to a path below the server's base URL. The headers are pairs of a
// name and a value.
func send(t *testing.T, server *modeltest.Server, method, path, body string, headers ...string) (status int, answer string) {
	_, url, _ := strings.Cut(server.Env()[0], "=")
	req, err := http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body))
	require.NoError(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + modeltest.Key}, "Anthropic-Version": {"1"}}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	res, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	return res.StatusCode, string(text)
}

func post(t *testing.T, server *modeltest.Server, path, key, body string) (status int, answer string) {
	return send(t, server, http.MethodPost, path, body, "Authorization", "Bearer "+key)
}

func testRejects(t *testing.T, api, path, head, rest string, flaws []flaw) {
	server := modeltest.Start(api, func(model.Request) (model.Reply, error) { return issued, nil })
	defer server.Close()
	valid := head + rest + "]}"
	for _, body := range []string{head + "]}", valid} {
		status, answer := post(t, server, path, modeltest.Key, body)
		require.Equal(t, http.StatusOK, status, answer)
		assert.NotContains(t, answer, "long enough", "arguments come in fragments")
	}
	for _, f := range flaws {
		require.Contains(t, valid, f.piece, f.name)
		status, answer := post(t, server, path, modeltest.Key, strings.Replace(valid, f.piece, f.with, 1))
		assert.Equal(t, http.StatusBadRequest, status, f.name)
		assert.Contains(t, answer, f.says, f.name)
	}
	status, _ := post(t, server, path, "wrong", valid)
	assert.Equal(t, http.StatusUnauthorized, status)
	status, _ = post(t, server, "/v1"+path, modeltest.Key, valid)
	assert.Equal(t, http.StatusNotFound, status)
	assert.Len(t, server.Rejections(), len(flaws)+2)
	assert.Len(t, server.Requests(), 2)
}

func TestChatCompletionsRejects(t *testing.T) {
	const (
		user      = `{"role":"user","content":"look"}`
		arguments = `"{\"q\":\"a long enough pattern\"}"`
		reply     = `,{"role":"assistant","reasoning_content":"hm","tool_calls":[{"id":"a","type":"function","extra_content":"sig","function":{"name":"grep","arguments":` + arguments + `}}]}`
		result    = `,{"role":"tool","tool_call_id":"a","content":"found"}`
		said      = `,{"role":"assistant","content":"so"}`
	)
	testRejects(t, "openai", "/chat/completions", `{"model":"m","stream":true,"messages":[`+user, reply+result, []flaw{
		{"a call with no result", result, ``, "has no result"},
		{"a late result", result, `,` + user + result, "has no result"},
		{"a result with no call", reply, ``, "has no call"},
		{"two results", result, result + result, "has no call"},
		{"the assistant first", user + `,`, ``, "role order"},
		{"two users", user, user + `,` + user, "role order"},
		{"two assistants", user, user + said, "role order"},
		{"the assistant last", result, result + said, "role order"},
		{"a late system", result, result + `,{"role":"system","content":"x"}`, "role order"},
		{"a duplicate id", result, result + reply + result, "duplicate call id"},
		{"an empty id", `"id":"a"`, `"id":""`, "illegal call id"},
		{"a long id", `"id":"a"`, `"id":"` + strings.Repeat("a", 41) + `"`, "illegal call id"},
		{"an illegal name", `"grep"`, `"a.b"`, "illegal tool name"},
		{"empty text", `"look"`, `""`, "empty content"},
		{"an empty result", `"found"`, `null`, "empty content"},
		{"cut arguments", arguments, `"{\"q\":"`, "not a JSON object"},
		{"empty arguments", arguments, `""`, "not a JSON object"},
		{"arguments that are no string", arguments, `{}`, "strings"},
		{"dropped reasoning", `"reasoning_content":"hm",`, ``, "dropped"},
		{"altered reasoning", `"hm"`, `"hm "`, "altered"},
		{"a dropped signature", `"extra_content":"sig",`, ``, "dropped"},
		{"no tools in a list", `"stream"`, `"tools":[],"stream"`, "empty array"},
		{"an unknown field", `"stream"`, `"system":"x","stream"`, "unknown field"},
		{"bad UTF-8", `look`, "\xff", "UTF-8"},
	})
}

func TestMessagesRejects(t *testing.T) {
	const (
		user     = `{"role":"user","content":"look"}`
		thinking = `{"type":"thinking","thinking":"hm","signature":"sig"}`
		input    = `{"q":"a long enough pattern"}`
		call     = `{"type":"tool_use","id":"a","name":"grep","input":` + input + `}`
		reply    = `,{"role":"assistant","content":[` + thinking + `,` + call + `]}`
		block    = `{"type":"tool_result","tool_use_id":"a","content":"found"}`
		result   = `,{"role":"user","content":[` + block + `]}`
		cached   = `,{"type":"text","text":"x","cache_control":{"type":"ephemeral"}}`
	)
	testRejects(t, "anthropic", "/v1/messages", `{"model":"m","max_tokens":9,"stream":true,"messages":[`+user, reply+result, []flaw{
		{"a call with no result", result, `,` + user, "has no result"},
		{"text ahead of a result", block, `{"type":"text","text":"x"},` + block, "has no result"},
		{"a result with no call", `"tool_use_id":"a"`, `"tool_use_id":"b"`, "has no call"},
		{"the assistant first", user + `,`, ``, "role order"},
		{"two users", user, user + `,` + user, "role order"},
		{"a tool role", `"user","content":[`, `"tool","content":[`, "role order"},
		{"a duplicate id", result, result + reply + result, "duplicate call id"},
		{"an illegal id", `"id":"a"`, `"id":"functions.grep:0"`, "illegal call id"},
		{"an empty name", `"grep"`, `""`, "illegal tool name"},
		{"blank text", `"look"`, `" "`, "empty content"},
		{"no blocks", `"look"`, `[]`, "empty content"},
		{"input that is no object", input, `"{}"`, "not a JSON object"},
		{"altered thinking", `"hm"`, `"hm "`, "altered"},
		{"an altered signature", `"sig"`, `"gis"`, "altered"},
		{"dropped thinking", thinking + `,`, ``, "dropped"},
		{"thinking last", thinking + `,` + call, call + `,` + thinking, "last"},
		{"no max_tokens", `"max_tokens":9,`, ``, "max_tokens"},
		{"five breakpoints", block, block + strings.Repeat(cached, 5), "5 cache breakpoints"},
		{"a schema of no type", `"stream"`, `"tools":[{"name":"t","input_schema":{}}],"stream"`, "schema"},
	})
}
