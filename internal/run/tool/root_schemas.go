package tool

import (
	"encoding/json"

	"github.com/remit/remit/internal/model"
)

// The root's tools.
const (
	Delegate = "delegate"
	Await    = "await"
	Message  = "message"
	Cancel   = "cancel"
	Coverage = "coverage"
)

// RootSchemas describes the root's tools.
func RootSchemas() []model.Tool {
	const delegation = `"delegation":{"type":"string","description":"Its id, such as D-001."}`
	return []model.Tool{{
		Name: Delegate,
		Description: "Give tasks to agents. The tasks of one call run side by side, and the call returns when all have ended, " +
			"with each one's result. A task that needs another's result belongs in a later call.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"tasks":{"type":"array","minItems":1,"items":{"type":"object","properties":{` +
			`"agent":{"type":"string","description":"The id of one of the agents that you were told of."},` +
			`"task":{"type":"string","description":"All that the agent needs to know: it sees nothing of this conversation."},` +
			`"skills":{"type":"array","items":{"type":"string"},"description":"Skills that the user named, to load before the agent begins. It must have them already."}},` +
			`"required":["agent","task"]}},` +
			`"background":{"type":"boolean","description":"Return at once with the delegations' ids. Collect each result with await."}},"required":["tasks"]}`),
	}, {
		Name:        Await,
		Description: "Wait until a delegation has ended, and return its result.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{` + delegation + `},"required":["delegation"]}`),
	}, {
		Name: Message,
		Description: "Send a delegation a message. One that is at work reads it before its next step, and one that has ended gets a new turn. " +
			"The call returns at once; collect the answer with await.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` + delegation + `,"text":{"type":"string"}},"required":["delegation","text"]}`),
	}, {
		Name:        Cancel,
		Description: "End a delegation that is at work, and its commands. What it has written is kept.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{` + delegation + `},"required":["delegation"]}`),
	}, {
		Name:        Coverage,
		Description: "Learn from the record which files nobody has read, which endpoints nobody has requested, and what agents skipped or left as leads.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"folder":{"type":"string","description":"Only the files below this one."}}}`),
	}}
}
