package event

// Fork says which delegation a run starts from.
type Fork struct {
	Run        string `json:"run" mask:"no"`
	Head       Head   `json:"head" mask:"no"` // of that run's control session, when it was forked
	Delegation string `json:"delegation" mask:"no"`
	Session    string `json:"session" mask:"no"`
	At         int    `json:"at"`                           // the request before which it starts, from 1
	Inherited  Head   `json:"inherited,omitzero" mask:"no"` // the last event of that session that it takes over
	Library    string `json:"library" mask:"no"`            // "frozen" or "today"
	Message    string `json:"message,omitempty"`
	// Notice and Deliveries are what the delegation had of those before it: each delivery an object, by its delegation.
	Notice     string            `json:"notice,omitempty"`
	Deliveries map[string]string `json:"deliveries,omitempty" mask:"no"`
}

// Omitted stands in a fork for an event of its parent that does not carry over, so that the others keep their seq.
type Omitted struct {
	Was Type `json:"was" mask:"no"`
}

// Type implements Data.
func (Omitted) Type() Type { return "fork/omitted" }
func init()                { register[Omitted]() }
