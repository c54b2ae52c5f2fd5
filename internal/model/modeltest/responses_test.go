package modeltest_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/remit/remit/internal/model"
)

func TestResponsesRejects(t *testing.T) {
	const (
		said   = `{"role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"So."}]}`
		output = `{"type":"function_call_output","call_id":"a","output":"found"}`
	)
	d := openAI.of("gpt-6.1-sol").with(`"reasoning":{"effort":"low"},"tools":[{"type":"function","name":"grep","strict":false,"parameters":` + schema + `}]`)
	answer := d.answer(t, d.first)
	id, whole := regexp.MustCompile(`rs_\w+`).FindString(answer), last(t, answer, "encrypted_content")
	early := regexp.MustCompile(`"encrypted_content":"([^"]+)`).FindStringSubmatch(answer)[1]
	reasoning := `{"type":"reasoning","id":"` + id + `","summary":[],"encrypted_content":"` + whole + `"}`
	callID := `"id":"` + regexp.MustCompile(`fc_\w+`).FindString(answer) + `",`
	call := `{"type":"function_call",` + callID + `"call_id":"a","name":"grep","arguments":"{}"}`
	body := d.then(reasoning, said, call, output)
	rules := []rule{
		{name: "stored", breaks: to(`"store":false,`, ""), says: "store must be false"},
		{name: "strict by default", breaks: to(`"strict":false,`, ""), says: "sets strict"},
		{name: "a choice of schemas", breaks: to(schema, eitherOr), says: "at the top level"},
		{name: "too little output", breaks: to(":99,", ":15,"), says: ">= 16"},
		{name: "too much output", breaks: to(":99,", ":128001,"), says: "<= 128000"},
		{name: "a level of effort", breaks: to(`"low"`, `"none"`), says: "does not support 'none'"},
		{name: "no effort", breaks: to("gpt-6.1-sol", "gpt-4o"), says: "'reasoning.effort' is not supported"},
		{name: "temperature", breaks: to(`"stream"`, `"temperature":0,"stream"`), says: "'temperature' is not supported"},
		{name: "only an id", breaks: to(whole, ""), status: 404, says: "not persisted"},
		{name: "the content of the early event", breaks: to(whole, early), says: "invalid_encrypted_content"},
		{name: "another id", breaks: to(id, "rs_1"), says: "invalid_encrypted_content"},
		{name: "no summary", breaks: to(`"summary":[],`, ""), says: "'summary'"},
		{name: "reasoning alone", breaks: to(said+","+call+","+output, look), says: "required following item"},
		{name: "an id without its reasoning", breaks: to(reasoning+",", ""), says: "required 'reasoning' item"},
		{name: "an item twice", breaks: to(reasoning, reasoning+","+reasoning), says: "Duplicate item"},
		{name: "no phase", breaks: to(`"phase":"commentary",`, ""), says: "phase"},
		{name: "the user's kind of text", breaks: to("output_text", "input_text"), says: "Invalid value: 'input_text'"},
		{name: "no output", breaks: to(output, look), says: "has no result"},
		{name: "no call", breaks: to(call+",", ""), says: "has no call"},
	}
	for i := range rules {
		rules[i].door, rules[i].keeps = d, body
	}
	testRules(t, rules)
	d.answer(t, edited(t, body, reasoning+",", "", callID, ""))

	_, answer = send(t, azure.start(t, thinker, nil), http.MethodPost, azure.path, body)
	assert.Contains(t, answer, "invalid_encrypted_content", "another provider cannot read it")

	server := d.start(t, thinker, nil)
	send(t, server, http.MethodPost, d.path, body)
	assert.Equal(t, []model.Message{
		{Role: model.RoleUser, Text: "look"},
		{Role: model.RoleAssistant, Text: "So.", Reasoning: []model.Reasoning{{Kind: "reasoning", Signature: whole}}, Calls: []model.Call{{ID: "a", Name: "grep", Arguments: "{}"}}},
		{Role: model.RoleTool, CallID: "a", Text: "found"},
	}, server.Requests()[0].Messages)
}
