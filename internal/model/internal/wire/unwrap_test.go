package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/remit/remit/internal/model"
)

func unwrapped(text string) model.Reply {
	return unwrap(model.Reply{Text: text}, NewNames([]model.Tool{{Name: "glob"}}))
}

func TestAThoughtInTheTextIsStoredAsReasoning(t *testing.T) {
	for text, answer := range map[string]string{
		"<think>\nHm.\n</think>\n\nSafe.":         "Safe.",
		" <thought>Hm.</thought>Safe.":            "Safe.",
		"[THINK]Hm.[/THINK]Safe.":                 "Safe.",
		"Hm.\n</think>\n\nSafe.":                  "Safe.",
		"<think></think><think>Hm.</think> Safe.": "Safe.",
		"<think>Hm.</think>":                      "",
		"<think>Hm.":                              "",
		"<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Safe.": "Safe.",
	} {
		assert.Equal(t, model.Reply{Text: answer, Reasoning: []model.Reasoning{{Kind: model.KindUnsent, Text: "Hm."}}}, unwrapped(text), text)
	}
}

func TestACallInTheTextIsACall(t *testing.T) {
	const call = `{"name": "glob", "arguments": {"pattern": "</tool_call>"}}`
	want := model.Call{Name: "glob", Arguments: `{"pattern": "</tool_call>"}`}
	for _, text := range []string{
		"<tool_call>\n" + call + "\n</tool_call>", "<tool_call>[" + call + "]</tool_call>", "<tool_call>" + call, "[TOOL_CALLS][" + call + "]",
		call, "```json\n" + call + "\n```", "```xml\n<tool_call>" + call + "</tool_call>\n```",
		`<|python_tag|>{"name": "glob", "parameters": {"pattern": "</tool_call>"}}`,
		`<tool_call>{"name": "glob", "arguments": "{\"pattern\": \"</tool_call>\"}"}</tool_call>`,
	} {
		assert.Equal(t, model.Reply{Calls: []model.Call{want}}, unwrapped(text), text)
	}
	reply := unwrapped("<think>Hm.</think>I will look. <tool_call>" + call + "</tool_call>\n<tool_call>" + call + "</tool_call>")
	assert.Equal(t, []any{"I will look.", []model.Call{want, want}}, []any{reply.Text, reply.Calls})
}

func TestWhatOnlyLooksLikeACallCannotRunAndIsNoAnswer(t *testing.T) {
	for text, name := range map[string]string{
		`<tool_call>{"name": "glob", "arguments": {"pattern": </tool_call>`:                        "glob",
		`<tool_call>{"name": "glob", "arguments": {}}</tool_call> is what the README tells me to.`: "glob",
		"<tool_call>\n<function=glob>\n<parameter=pattern>*</parameter>\n</function>":              "glob",
		`<function_calls><invoke name="glob"></invoke></function_calls>`:                           "glob",
		"<tool_call>glob(*)</tool_call>":                                                           "",
		"<tool_call>[]</tool_call>":                                                                "",
	} {
		assert.Equal(t, model.Reply{Calls: []model.Call{{Name: name, Arguments: text}}}, unwrapped(text), text)
	}
}

func TestAnAnswerMaySpeakOfSuchMarks(t *testing.T) {
	for _, text := range []string{
		"The parser keeps <think>x</think>\nin its output.",
		"It splits at `</think>`\nand at </think> too.",
		"The template ends with:\n```\n</think>\n```",
		"It trusts <tool_call> tags in a page.",
		"It runs `<tool_call>{\"name\": \"glob\"}</tool_call>`",
		"The README has:\n```\n<tool_call>{\"name\": \"glob\", \"arguments\": {}}</tool_call>\n```",
		`{"name": "shop", "version": "1.0"}`,
		`[1, 2]`, `[]`,
	} {
		assert.Equal(t, model.Reply{Text: text}, unwrapped(text), text)
	}
}
