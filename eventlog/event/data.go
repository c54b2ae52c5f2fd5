package event

import (
	"bytes"
	"errors"
	"fmt"
)

// Type names a kind of event.
type Type string

// Known reports whether this release can decode events of type t.
func (t Type) Known() bool { return decoders[t] != nil }

// Data is the content of an event of one Type.
type Data interface {
	Type() Type
}

// ErrMalformed marks data that does not have the shape of its type.
var ErrMalformed = errors.New("its data is malformed")

// Decode returns the event's data as a value of its type, such as ToolCall,
// fetching the fields that were moved into objects. A type that this release
// does not know gives nil.
func (e Event) Decode(fetch Fetch) (Data, error) {
	if e.exact != nil {
		return e.exact, nil
	}
	decode, known := decoders[e.Type]
	if !known {
		return nil, nil
	}
	data, err := e.Whole(fetch)
	if err != nil {
		return nil, err
	}
	return decode(data)
}

// survives returns a copy of data if it is a part of a step, and its encoding would
// give it back. Of these types, JSON changes only invalid UTF-8 and empty lists.
func survives(data Data, encoded []byte) Data {
	if bytes.Contains(encoded, []byte(`\ufffd`)) {
		return nil
	}
	switch d := data.(type) {
	case AssistantMessage:
		d.Reasoning, d.Calls = append([]Reasoning(nil), d.Reasoning...), append([]Call(nil), d.Calls...)
		if d.Usage != nil {
			d.Usage = new(*d.Usage)
		}
		return d
	case ToolCall:
		return d
	case ToolResult:
		d.ByReference = false
		return d
	}
	return nil
}

var decoders = map[Type]func([]byte) (Data, error){}

func register[D Data]() {
	var zero D
	decoders[zero.Type()] = func(data []byte) (Data, error) {
		var d D
		if flat, ok := any(&d).(interface{ readFlat(*scanner) }); ok {
			s := scanner{rest: string(data)}
			if flat.readFlat(&s); s.rest == "}" {
				return d, nil
			}
			d = zero
		}
		if err := Unmarshal(data, &d); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		return d, nil
	}
}

func init() {
	register[RunStarted]()
	register[RunResumed]()
	register[RunInterrupted]()
	register[RunCompleted]()
	register[RunFailed]()
	register[RunSealed]()
	register[DelegationReserved]()
	register[DelegationFrozen]()
	register[DelegationActive]()
	register[DelegationResumed]()
	register[DelegationCompleted]()
	register[DelegationFailed]()
	register[DelegationMessage]()
	register[CancelRequested]()
	register[StopRequested]()
	register[DelegationCancelled]()
	register[RunCancelled]()
	register[AgentCreated]()
	register[SessionClaimed]()
	register[AgentMounted]()
	register[UserMessage]()
	register[AssistantMessage]()
	register[ModelRetry]()
	register[ModelSettings]()
	register[Reserved]()
	register[ReasoningDropped]()
	register[ToolCall]()
	register[ToolResult]()
	register[SkillLoaded]()
	register[SkillLoadFailed]()
	register[SkillRead]()
	register[SkillWithdrawn]()
	register[SkillReinstated]()
	register[ToolsNarrowed]()
	register[Compacting]()
	register[Compacted]()
	register[TurnEnded]()
	register[SecretBound]()
	register[ServerChanged]()
	register[IntegrationCall]()
	register[IntegrationEnded]()
	register[SessionReleased]()
	register[OutputSaved]()
	register[DelegationWaiting]()
	register[RunWaiting]()
	register[FindingReported]()
	register[FindingJudged]()
	register[Rules]()
	register[ScopeNarrowed]()
	register[Connection]()
	register[ConnectionFailed]()
	register[BudgetChanged]()
	register[Estimated]()
	register[Prices]()
	register[ApprovalRequested]()
	register[ApprovalDecided]()
	register[ApprovalSettled]()
	register[DelegationSkipped]()
}

// Failure says why something failed.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}
