// Package model is the request and the reply in a form that no provider owns.
// The log stores and digests this form; the packages below it translate it to
// each provider's API. A Client returns a whole reply or an error, never a part.
package model

import (
	"context"
	"encoding/json"
	"strings"
)

// Settings choose a model and how it answers. They are frozen with a
// delegation, so they hold no address and no key: those are read from the
// environment at each use.
type Settings struct {
	Provider        string   `json:"provider"`
	Name            string   `json:"name"`
	MaxOutputTokens int      `json:"maxOutputTokens,omitempty"` // 0 takes the provider's default
	Temperature     *float64 `json:"temperature,omitempty"`
	ReasoningEffort string   `json:"reasoningEffort,omitempty"` // one of Efforts; "" takes the model's default
	ContextWindow   int      `json:"contextWindow,omitempty"`   // in tokens; 0 if it is not known
}

// String is the PROVIDER/NAME that a user types.
func (s Settings) String() string { return s.Provider + "/" + s.Name }

// Tool is what a model is told about a tool.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"` // a JSON Schema of type object
}

// Role says who a Message is from.
type Role string

// The roles. A RoleTool message answers one call; the answers to a reply's
// calls follow it directly, in the order of the calls.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role      Role        `json:"role"`
	Text      string      `json:"text"`
	Reasoning []Reasoning `json:"reasoning,omitempty"` // assistant
	Calls     []Call      `json:"calls,omitempty"`     // assistant
	CallID    string      `json:"callId,omitempty"`    // tool
	IsError   bool        `json:"isError,omitempty"`   // tool
}

// Call is a tool call as the model sent it. Its id may repeat or be empty, and
// its arguments need not be JSON.
type Call struct {
	ID        string `json:"callId"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Extra     string `json:"extra,omitempty"` // what the provider attached and wants back
}

// Reasoning is a part of a reply that its provider wants back unchanged.
type Reasoning struct {
	Kind      string `json:"kind"` // the provider's name for it; others leave it out of a request
	Text      string `json:"text"`
	Signature string `json:"signature,omitempty"`
	Position  int    `json:"position,omitempty"` // its place among the reply's parts, where that matters
}

// Kinds of Reasoning that more than one API has to know of.
const (
	KindThinking = "thinking"
	KindRedacted = "redacted_thinking" // its data is kept as the signature
	KindText     = "text"              // the place of text among thinking blocks
	KindDetails  = "reasoning_details" // JSON, from a gateway to many providers
	KindUnsent   = "thought"           // no provider wants it back
)

// Bound reports whether a provider takes r back only after the very system
// prompt, tools and messages that it was written after, as Claude's do.
func (r Reasoning) Bound() bool {
	return r.Kind == KindThinking || r.Kind == KindRedacted || r.Kind == KindText ||
		r.Kind == KindDetails && strings.Contains(r.Text, `"anthropic-claude`)
}

// Request is all that a model sees at one step.
type Request struct {
	Agent    string   `json:"agent"` // the agent's id, which only a script reads
	Settings Settings `json:"model"`
	System   string   `json:"system"`
	Tools    []Tool   `json:"tools"`
	// Compacted counts the replies that Messages no longer has, and ForSummary marks
	// the request for their summary. Neither is sent.
	Compacted  int       `json:"compacted,omitempty"`
	ForSummary bool      `json:"forSummary,omitempty"`
	Messages   []Message `json:"messages,omitempty"`
	// RaiseTo is how far Ask may raise the output limit after it has cut a reply.
	RaiseTo int `json:"-"`
}

// Usage counts the tokens of one request. The four counts do not overlap.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead,omitempty"`
	CacheWrite int `json:"cacheWrite,omitempty"`
}

// Stop says why a reply ended.
type Stop string

// The ways in which a reply ends.
const (
	StopDone    Stop = "done"
	StopLength  Stop = "length"
	StopRefusal Stop = "refusal"
)

// Reply is a model's answer to a Request.
type Reply struct {
	Text      string
	Reasoning []Reasoning
	Calls     []Call
	Stop      Stop
	Category  string // of a refusal: the provider's policy, if it names one
	Usage     *Usage // nil when the server reported none
}

// Client makes one attempt at a request. It does not change the request, and
// is safe for concurrent use.
type Client interface {
	Complete(ctx context.Context, req Request) (Reply, error)
}
