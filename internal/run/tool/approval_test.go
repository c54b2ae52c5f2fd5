package tool

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/remit/remit/eventlog/event"
)

func TestWhichCallsNeedApproval(t *testing.T) {
	rules := []event.ApprovalRule{{Tool: Exec, Command: "curl * -X POST"}, {Tool: "mcp__tracker__*"}, {Tool: "write_file"}}
	for _, c := range []struct {
		name, arguments string
		held            bool
	}{
		{Exec, `{"command":"cd /tmp && curl -s -X POST shop.example"}`, true},
		{Exec, `{"COMMAND":"c\\url \\\n  -X 'post' shop.example"}`, true},
		{Exec, `{"command":"curl -X POST shop.example"}`, true},
		{Exec, `{"command":"curl -X POST shop.example"}` + "\u00a0", true},
		{Exec, `{"command":"curl -X POST shop.example","timeout_s":"5"}`, true},
		{Exec, `{"command":["curl -X POST shop.example"]}`, true},
		{Exec, `"{\"command\":\"curl -X POST shop.example\"}"`, true},
		{Exec, `{"command":"ls","Command":"curl -X POST shop.example"}`, true},
		{Exec, `{"command":"curl shop.example"}`, false},
		{Exec, `{"command":"echo -X POST; curl x"}`, false},
		{"grep", `{"command":"curl -X POST"}`, false},
		{"mcp__tracker__close", ``, true}, {"mcp__trackers__close", ``, false},
		{"write_file", `{`, true}, {"write_files", `{}`, false},
	} {
		_, held := NeedsApproval(rules, c.name, c.arguments)
		assert.Equal(t, c.held, held, "%s %s", c.name, c.arguments)
	}
}
