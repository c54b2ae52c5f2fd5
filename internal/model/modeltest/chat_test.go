package modeltest_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

const chatTools = `"tools":[{"type":"function","function":{"name":"grep","parameters":` + schema + `}}]`

// chatStep is a call and its result, with more fields in the message and in the call.
func chatStep(inMessage, inCall string) string {
	return `{"role":"assistant",` + inMessage + `"tool_calls":[{` + inCall + `"id":"a","type":"function","function":{"name":"grep","arguments":"{}"}}]},` +
		`{"role":"tool","tool_call_id":"a","content":"found"}`
}

func TestChatCompletionsHasRulesForGPT(t *testing.T) {
	d := openAIChat.of("gpt-5.5").with(chatTools)
	d.first = edited(t, d.first, "max_tokens", "max_completion_tokens")
	tool := func(i int) string {
		return fmt.Sprintf(`{"type":"function","function":{"name":"t%d","parameters":%s}},`, i, schema)
	}
	full := d.first
	for i := range 127 {
		full = edited(t, full, `"tools":[`, `"tools":[`+tool(i))
	}
	testRules(t, []rule{
		{name: "tools with an effort", door: d, breaks: to(`"stream"`, `"reasoning_effort":"low","stream"`), says: "use /v1/responses"},
		{name: "tools for a newer model", door: d, breaks: to("5.5", "6-astra"), says: "not supported for gpt-6-astra in /v1/chat/completions"},
		{name: "tools with no reasoning", door: d, keeps: edited(t, d.with(`"reasoning_effort":"none"`).first, "5.5", "6-sol"), breaks: to("6-sol", "6-astra"), says: "does not support 'none'"},
		{name: "max_tokens", door: d, breaks: to("max_completion_tokens", "max_tokens"), says: "Use 'max_completion_tokens'"},
		{name: "output", door: d, breaks: to("99", "128001"), says: "at most 128000"},
		{name: "a choice of schemas", door: d, breaks: to(schema, eitherOr), says: "at the top level"},
		{name: "129 tools", door: d, keeps: full, breaks: to(`"tools":[`, `"tools":[`+tool(127)), says: "maximum length 128"},
	})
}

func TestGeminiWantsItsSignatures(t *testing.T) {
	for _, d := range []door{gemini.of("gemini-3.8-flash"), vertexGemini.of("gemini-3.8-flash")} {
		signature := last(t, d.answer(t, d.first), "thought_signature")
		extra := `"extra_content":{"google":{"thought_signature":"` + signature + `"}},`
		signed := d.then(chatStep("", extra))
		testRules(t, []rule{
			{name: "dropped", door: d, keeps: signed, breaks: to(extra, ""), says: "missing a thought_signature"},
			{name: "altered", door: d, keeps: signed, breaks: to(signature, signature[4:]), says: "Corrupted thought signature"},
			{name: "the stand-in", door: d, keeps: edited(t, signed, signature, "skip_thought_signature_validator"), breaks: to("skip_", ""), says: "Corrupted"},
			{name: "only in this turn", door: d, keeps: d.then(chatStep("", ""), look), breaks: to(`"found"},`+look, `"found"}`), says: "missing a thought_signature"},
			{name: "OpenAI's fields", door: d, breaks: to(`"stream"`, `"store":false,"stream"`), says: "unknown field"},
			{name: "output", door: d, breaks: to("99", "65537"), says: "65537 (exclusive)"},
			{name: "effort", door: d.with(`"reasoning_effort":"high"`), breaks: to("high", "max"), says: "'max'"},
		})
	}
}

func TestDeepSeekWantsItsReasoning(t *testing.T) {
	d := deepSeek.of("deepseek-flash").with(chatTools)
	assert.Equal(t, "hm", last(t, d.answer(t, d.first), "reasoning_content"))
	testRules(t, []rule{
		{name: "dropped", door: d, keeps: d.then(chatStep(`"reasoning_content":"",`, "")), breaks: to(`"reasoning_content":"",`, ""), says: "must be passed back"},
		{name: "output", door: d, breaks: to("99", "393217"), says: "[1, 393216]"},
	})
	server := d.start(t, thinker, nil)
	send(t, server, http.MethodPost, d.path, edited(t, d.first, "max_tokens", "max_completion_tokens"))
	assert.Zero(t, server.Requests()[0].Settings.MaxOutputTokens, "it ignores that limit")
}

func TestOpenRouterPassesOnTheMakersRules(t *testing.T) {
	claude, google := openRouter.of("anthropic/claude-opus-5.5").with(chatTools), openRouter.of("google/gemini-3.8-flash")
	details := `"reasoning_details":[{"type":"reasoning.text","text":"hm","signature":"` + last(t, claude.answer(t, claude.first), "signature") + `"}],`
	thought := claude.then(chatStep(details, ""))
	encrypted := google.then(chatStep(`"reasoning_details":[{"type":"reasoning.encrypted","data":"`+last(t, google.answer(t, google.first), "data")+`"}],`, ""))
	testRules(t, []rule{
		{name: "bound", door: claude, keeps: thought, breaks: to(`"look"`, `"a summary"`), says: "bound to a different conversation"},
		{name: "unsigned", door: claude, keeps: thought, breaks: to(details, `"reasoning":"hm",`), says: "Invalid `signature`"},
		{name: "a choice of schemas", door: claude, breaks: to(schema, eitherOr), says: `"Provider returned error","metadata":{"raw":`},
		{name: "another maker's", door: google, keeps: encrypted, breaks: to("google/gemini-3.8-flash", "openai/gpt-6.1-sol"), says: "Corrupted"},
		{name: "its fields elsewhere", door: compatible, breaks: to(`"stream"`, `"reasoning":{"effort":"low"},"stream"`), says: "Cannot find field"},
		{name: "its details elsewhere", door: compatible, keeps: compatible.then(chatStep("", "")), breaks: to(`"tool_calls"`, details+`"tool_calls"`), says: "only OpenRouter"},
	})
}
