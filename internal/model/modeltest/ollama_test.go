package modeltest_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func ollamaStep(result string) string {
	return `{"role":"assistant","tool_calls":[{"id":"` + result[:1] + `","function":{"name":"grep","arguments":{}}}]},{"role":"tool","tool_call_id":"` + result[:1] + `","tool_name":"grep","content":"` + result + `"}`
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
		{name: "leave to drop messages", door: d, breaks: to(`"truncate":false,`, ""), says: "must be false"},
		{name: "leave to drop tokens", door: d, breaks: to(`"shift":false,`, ""), says: "must be false"},
		{name: "arguments as text", door: d, keeps: d.then(ollamaStep("found")), breaks: to(`{}`, `"{}"`), says: "not a JSON object"},
	})
}

func TestOllamaRefusesWhatDoesNotFit(t *testing.T) {
	long := ollama.of("qwen3").then(ollamaStep(strings.Repeat("word", 2500)), ollamaStep(strings.Repeat("more", 2500)))
	for asked, window := range map[string]int{"6000": 6000, "99999": 40960} {
		server := ollama.start(t, thinker, nil)
		send(t, server, http.MethodPost, ollama.path, edited(t, long, `"num_predict":99`, `"num_ctx":`+asked))
		assert.Len(t, server.Requests()[0].Messages, 5)
		assert.Equal(t, window, server.Requests()[0].Settings.ContextWindow)
	}
	status, answer := send(t, ollama.start(t, thinker, nil), http.MethodPost, ollama.path, long)
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, answer, "exceeds the context length")
}
