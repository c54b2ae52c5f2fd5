package modeltest_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/remit/remit/internal/model/modeltest"
)

func ollamaStep(result string) string {
	return `{"role":"assistant","tool_calls":[{"function":{"name":"grep","arguments":{}}}]},{"role":"tool","tool_name":"grep","content":"` + result + `"}`
}

func TestOllamaRejects(t *testing.T) {
	d := ollama.of("qwen3:8b")
	assert.Equal(t, "hm", last(t, d.answer(t, d.first), "thinking"))
	assert.NotContains(t, d.answer(t, d.with(`"think":false`).first), "thinking")
	testRules(t, []rule{
		{name: "thinking", door: d.with(`"think":true`), breaks: to("qwen3", "llama3.2"), says: "does not support thinking"},
		{name: "no thinking", door: ollama.with(`"think":false`), breaks: to("false", `"low"`), says: "does not support thinking"},
		{name: "a level", door: d.with(`"think":"high"`), breaks: to("high", "xhigh"), says: "invalid think value"},
		{name: "tools", door: d.with(chatTools), breaks: to("qwen3", "gemma3"), says: "does not support tools"},
		{name: "arguments as text", door: d, keeps: d.then(ollamaStep("found")), breaks: to(`{}`, `"{}"`), says: "not a JSON object"},
	})
}

func TestOllamaDropsWhatDoesNotFit(t *testing.T) {
	half := ollamaStep(strings.Repeat("word", 2500))
	long := ollama.of("qwen3").then(half, half)
	for _, c := range []struct {
		edits        []string
		want         string
		kept, window int
	}{
		{nil, `"stop"`, 2, 4096},
		{to(`"num_predict":99`, `"num_ctx":6000`), `"stop"`, 5, 6000},
		{to(`"num_predict":99`, `"num_ctx":99999`), `"stop"`, 5, 40960},
		{to(`"num_predict":99}`, `"num_ctx":5100},"shift":false`), `"length"`, 5, 5100},
	} {
		server := ollama.start(t, thinker, modeltest.Needs(99))
		_, answer := send(t, server, http.MethodPost, ollama.path, edited(t, long, c.edits...))
		assert.Contains(t, answer, c.want)
		assert.Len(t, server.Requests()[0].Messages, c.kept)
		_, answer = send(t, server, http.MethodGet, "/api/ps", "")
		assert.Contains(t, answer, `"context_length":`+strconv.Itoa(c.window))
	}
	status, answer := send(t, ollama.start(t, thinker, nil), http.MethodPost, ollama.path, `{"truncate":false,`+long[1:])
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, answer, "exceeds the context length")
}
