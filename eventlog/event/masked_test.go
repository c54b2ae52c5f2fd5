package event

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMaskingChangesTextAndNothingElse(t *testing.T) {
	turn := func(text string) Data {
		return TurnEnded{Result: text, Error: &Failure{"a", text}, Request: "a", Output: Output{Bundle: "a", Files: []string{text}}}
	}
	reply := func(text string) Data {
		return AssistantMessage{Model: "a", Text: text, Calls: []Call{{ID: "a", Name: "a", Arguments: text}}, Usage: &Usage{Input: 1}}
	}
	result := func(text string) Data { return ToolResult{CallID: "a", Text: text, Output: "a", Apart: Skills} }
	failed := func(text string) Data { return RunFailed{Failure{"a", text}} }
	started := func(text string) Data {
		return RunStarted{Objective: text, Agent: "a", Workspace: Workspace{Path: "a"}, Secrets: []string{"a"}}
	}
	created := func(text string) Data {
		return AgentCreated{AgentID: "a", Snapshot: Snapshot{Manifest: "a", Profile: "a"}, Message: text}
	}
	for _, data := range []func(string) Data{created, turn, reply, result, failed, started} {
		given := data("a")
		assert.Equal(t, data("A"), Masked(given, func(text string, kind Text) string {
			if kind == PathText {
				return text
			}
			return strings.ToUpper(text)
		}))
		assert.Equal(t, data("a"), given)
	}
}
