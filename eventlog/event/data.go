package event

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Type names a kind of event.
type Type string

// Known reports whether this release can decode events of type t.
func (t Type) Known() bool { return decoders[t] != nil }

// Trait is a rule about a type of event. It is declared beside the type.
type Trait int

const (
	// Control events stand in a run's control session, and all others in an agent's.
	Control Trait = iota
	// WakesDriver marks what another process may add while one drives the run.
	WakesDriver
	// WakesWorker marks what a turn must hear of while it is at work.
	WakesWorker
	// Milestone marks the events of a delegation's turn that its orchestrator acts on.
	Milestone
	// Outside marks what can be added to a run that no process works on, so that its
	// time says nothing of how long the work went on.
	Outside
)

var having = map[Trait][]Type{}

// Types returns the types that have the trait.
func (t Trait) Types() []Type { return slices.Clone(having[t]) }

// Is reports whether the type has the trait.
func (t Type) Is(trait Trait) bool { return slices.Contains(having[trait], t) }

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
		if d.Seen != nil {
			return nil
		}
		return d
	}
	return nil
}

var decoders = map[Type]func([]byte) (Data, error){}

func register[D Data](traits ...Trait) {
	var zero D
	for _, trait := range traits {
		having[trait] = append(having[trait], zero.Type())
	}
	decoders[zero.Type()] = func(data []byte) (Data, error) {
		var d D
		if err := Unmarshal(data, &d); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		return d, nil
	}
}

// Failure says why something failed.
type Failure struct {
	Code    string `json:"code" mask:"no"`
	Message string `json:"message" mask:"own"`
}
