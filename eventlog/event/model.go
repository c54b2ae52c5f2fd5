package event

// The events with which a session says how it asks its model.

// ModelOptions are an operator's settings for what a snapshot leaves open. What is zero is not set.
type ModelOptions struct {
	ContextWindow   int    `json:"contextWindow,omitempty"`
	MaxOutputTokens int    `json:"maxOutputTokens,omitempty"`
	ReasoningEffort string `json:"reasoningEffort,omitempty" mask:"no"`
}

// ModelSettings hold for the requests that follow. What is zero is not known.
type ModelSettings struct {
	Model string `json:"model" mask:"path"`
	ModelOptions
	// OutputLimit is the most that the model can write in a reply.
	OutputLimit int `json:"outputLimit,omitempty"`
	// Price holds unless Prices has one for the model.
	Price   *Price  `json:"price,omitempty"`
	Sources Sources `json:"sources,omitzero"`
}

// Type implements Data.
func (ModelSettings) Type() Type { return "model/settings" }
func init()                      { register[ModelSettings]() }

// Sources say where each fact that no user set came from: "server" or "catalog".
type Sources struct {
	ContextWindow string `json:"contextWindow,omitempty"`
	OutputLimit   string `json:"outputLimit,omitempty"`
	Price         string `json:"price,omitempty"`
}

// Reserved is what a budget holds for the request that is sent next. If no
// outcome of that request is ever stored, all of it counts as spent.
type Reserved struct {
	Model  string `json:"model" mask:"path"`
	Input  int    `json:"input"`
	Output int    `json:"output,omitempty"`
}

// Type implements Data.
func (Reserved) Type() Type { return "model/reserved" }
func init()                 { register[Reserved]() }

// ReasoningDropped takes reasoning that a provider would refuse out of the conversation.
type ReasoningDropped struct {
	// Reason is "compaction", "narrowing", "withdrawal", "model" or "rejected".
	Reason string   `json:"reason"`
	Kinds  []string `json:"kinds" mask:"no"` // of reasoning, or "extra" for what a provider attached to calls
}

// Type implements Data.
func (ReasoningDropped) Type() Type { return "context/reasoning-dropped" }
func init()                         { register[ReasoningDropped]() }

// CallExtra stands, among the kinds of reasoning, for what a provider attached to calls.
const CallExtra = "extra"
