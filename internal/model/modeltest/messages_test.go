package modeltest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	schema      = `{"type":"object"}`
	eitherOr    = `{"type":"object","anyOf":[]}`
	claudeTools = `"tools":[{"name":"grep","input_schema":` + schema + `}]`
	cacheMark   = `"cache_control":{"type":"ephemeral"}`
)

func TestClaudeHasRulesByModel(t *testing.T) {
	opus, older := anthropic.of("claude-opus-5-5"), anthropic.of("claude-opus-4-6")
	marked := `{"type":"text","text":"x",` + cacheMark + `}`
	testRules(t, []rule{
		{name: "output", door: opus, keeps: edited(t, opus.first, "99", "128000"), breaks: to("128000", "128001"), says: "maximum allowed number of output tokens"},
		{name: "temperature", door: older.with(`"temperature":0`), breaks: to("4-6", "4-7"), says: "`temperature` is deprecated"},
		{name: "a level of effort", door: opus.with(`"output_config":{"effort":"xhigh"}`), breaks: to("5-5", "4-6"), says: "'xhigh'"},
		{name: "no effort", door: opus.with(`"output_config":{"effort":"low"}`), breaks: to("opus-5-5", "haiku-4-5"), says: "does not support the effort"},
		{name: "a setting for thinking", door: opus, breaks: to(`"stream"`, `"thinking":{"type":"adaptive"},"stream"`), says: "unknown field"},
		{name: "a choice of schemas", door: opus.with(claudeTools), breaks: to(schema, eitherOr), says: "at the top level"},
		{
			name: "the automatic breakpoint counts", door: opus.with(fmt.Sprintf(`"system":[%s,%[1]s,%[1]s,%[1]s]`, marked)),
			breaks: to(`"stream"`, cacheMark+`,"stream"`), says: "5 cache breakpoints",
		},
	})
}

func TestClaudeThinksAsItsModelDoes(t *testing.T) {
	for d, want := range map[door][2]bool{ // a signature, and the text
		anthropic.of("claude-opus-5-5"): {true, false},
		anthropic.of("claude-opus-4-6"): {false, false},
	} {
		answer := d.answer(t, d.first)
		assert.Equal(t, want, [2]bool{strings.Contains(answer, "signature_delta"), strings.Contains(answer, `"hm"`)}, d.first)
	}
}

// steps plays three steps, each against a new server. It returns the request for
// the fourth, and the thinking block of each step.
func steps(t *testing.T, d door) (body string, blocks []string) {
	var messages []string
	for i := range 3 {
		block := `{"type":"thinking","thinking":"","signature":"` + last(t, d.answer(t, d.then(messages...)), "signature") + `"},`
		blocks = append(blocks, block)
		messages = append(messages, claudeStep(i, block))
	}
	return d.then(messages...), blocks
}

func claudeStep(i int, block string) string {
	return fmt.Sprintf(`{"role":"assistant","content":[%s{"type":"tool_use","id":"c%d","name":"grep","input":{}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c%[2]d","content":"found %[2]d"}]}`, block, i)
}

func TestThinkingIsBoundToItsConversation(t *testing.T) {
	const bound = ".content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation."
	d := anthropic.of("claude-opus-5-5").with(`"system":"Be brief.",` + claudeTools)
	body, blocks := steps(t, d)
	whileGone := edited(t, blocks[1], last(t, blocks[1], "signature"), last(t, d.answer(t, d.then(claudeStep(0, ""))), "signature"))
	testRules(t, []rule{
		{name: "the system prompt", door: d, keeps: body, breaks: to("Be brief.", "Be long."), says: "block. The `system` prompt differs"},
		{name: "a tool", door: d, keeps: body, breaks: to(`"grep"`, `"glob"`), says: "The `tools` list differs"},
		{name: "the task", door: d, keeps: body, breaks: to("look", "a summary"), says: "messages.1" + bound},
		{name: "a result", door: d, keeps: body, breaks: to("found 1", "cut"), says: "messages.5" + bound},
		{name: "a call", door: d, keeps: body, breaks: to(`"input":{}`, `"input":{"a":1}`), says: "messages.3" + bound},
		{name: "a gap", door: d, keeps: body, breaks: to(blocks[1], ""), says: "messages.5" + bound},
		{name: "a block put back", door: d, keeps: d.then(claudeStep(0, ""), claudeStep(1, whileGone)), breaks: to(claudeStep(0, ""), claudeStep(0, blocks[0])), says: "messages.3" + bound},
		{name: "the text", door: d, keeps: body, breaks: to(`"thinking":""`, `"thinking":"x"`), says: "`thinking` block\""},
		{name: "the signature", door: d, keeps: body, breaks: to(`"signature":"`, `"signature":"AAAA`), says: "`thinking` block\""},
	})
	for _, edits := range [][]string{
		to(blocks[0], ""),
		to(blocks[2], ""),
		to(blocks[0], "", blocks[1], "", blocks[2], "", "Be brief.", "Be long."),
		to(`"max_tokens":99`, `"max_tokens":500,"output_config":{"effort":"max"}`),
		to(`"found 0"`, `"found 0",`+cacheMark),
		to("opus-5-5", "opus-4-8", "Be brief.", "Be long."),
	} {
		d.answer(t, edited(t, body, edits...))
	}
}
