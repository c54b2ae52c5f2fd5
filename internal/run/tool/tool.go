// Package tool is what a session knows of a tool, and the schemas of the
// built-in ones. A delegation freezes the schemas, so a later release may word
// them differently but must go on accepting the arguments that they describe.
package tool

import (
	"context"

	"github.com/remit/remit/eventlog/event"
)

// Effect says what may be done with a call that a crash left unanswered.
type Effect int

const (
	// Irreversible calls start only once they are stored, and never run twice.
	Irreversible Effect = iota
	// None marks a tool that changes nothing, so a call may run again.
	None
	// Resumable calls are stored first. Run again, they find their own
	// earlier work in the log by Call.Seq and finish it.
	Resumable
)

// Tool is one thing that a model can do.
type Tool struct {
	Name   string
	Effect Effect
	// Run answers a call. What the model should hear of, failures included, is
	// a Result. An error stops the session and leaves the call unanswered.
	Run func(ctx context.Context, call Call) (Result, error)
}

// Call is one use of a tool.
type Call struct {
	Seq       uint64 // of its tool/call event
	Arguments string // as the model sent them
	// Skills are those that are loaded now, in the order of their loads. The tool must not change them.
	Skills []LoadedSkill
	// Append stores events in the session while the call runs, and returns the last one's seq once they are on disk. It is safe for concurrent use.
	Append func(...event.Data) (uint64, error)
}

// Record is Append for one who needs no seq.
func (c Call) Record(all ...event.Data) error {
	_, err := c.Append(all...)
	return err
}

// LoadedSkill is a granted skill that the session has loaded, and that is not withdrawn.
type LoadedSkill struct {
	Name, Revision string
	Secrets        []event.Secret // that it declares
	// SecretsAutonomous says that its Secrets do not need ByOperator.
	SecretsAutonomous bool
	// ByOperator is set if an operator, and no model, activated it by name in this turn.
	ByOperator bool
}

// Result is the answer to a Call.
type Result struct {
	Text string
	Code string // set when the call failed
	// Output is the digest of an object with more than Text shows.
	Output string
	// Apart is as in event.ToolResult.
	Apart string
	Seen  *event.Seen
	// Events are stored in the same commit as the result.
	Events []event.Data
}

// Names lists the names of tools.
func Names(tools []Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}
