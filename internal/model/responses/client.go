// Package responses speaks OpenAI's Responses API. The server stores nothing:
// reasoning comes back encrypted, and is sent again in its place.
package responses

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// The kinds of Reasoning.
const (
	// kindItem has the summary as its text, and as its signature the item's id and encrypted content.
	kindItem = "reasoning_item"
	// kindMessage has the place of one of a reply's messages, and as its signature its phase.
	kindMessage = "message"
)

const leastOutput = 16 // that the API takes as a limit

// Client implements model.Client.
type Client struct {
	Server *wire.Server
	// Plain is set for a model that is known not to reason. Only such a one is sure to take a temperature.
	Plain bool
}

type request struct {
	Model           string   `json:"model"`
	Stream          bool     `json:"stream"`
	Store           bool     `json:"store"`
	Include         []string `json:"include,omitempty"`
	CacheKey        string   `json:"prompt_cache_key"`
	MaxOutputTokens int      `json:"max_output_tokens,omitempty"`
	Temperature     *float64 `json:"temperature,omitempty"`
	Reasoning       struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
	Instructions string `json:"instructions,omitempty"`
	Tools        []tool `json:"tools,omitempty"`
	Input        []item `json:"input"`
}

type tool struct {
	Type string `json:"type"`
	model.Tool
	// Strict is sent, since by default the server makes every optional argument a required one.
	Strict bool `json:"strict"`
}

// item is an input or an output of any type. Only reasoning goes back with its
// id: a message or a call that has one is refused without its reasoning.
type item struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Role      string `json:"role,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Content   any    `json:"content,omitempty"` // a string, or parts
	Summary   []part `json:"summary,omitzero"`
	Encrypted string `json:"encrypted_content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`
}

type part struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal,omitempty"`
}

// sealed is the signature of a kindItem.
type sealed struct {
	ID        string `json:"id"`
	Encrypted string `json:"encrypted_content"`
}

func legalID(id string) bool { return !wire.Blank(id) && len(id) <= 64 }

// Complete implements model.Client.
func (c *Client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	settings, names := req.Settings, wire.NewNames(req.Tools)
	body := request{Model: settings.Name, Stream: true, Instructions: req.System}
	if body.Reasoning.Effort = settings.ReasoningEffort; !c.Plain {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if c.Plain || settings.ReasoningEffort == "none" {
		body.Temperature = settings.Temperature
	}
	if settings.MaxOutputTokens > 0 {
		body.MaxOutputTokens = max(settings.MaxOutputTokens, leastOutput)
	}
	for _, f := range wire.Functions(req.Tools, names) {
		body.Tools = append(body.Tools, tool{Type: f.Type, Tool: f.Function})
	}
	turns := wire.Turns(req.Messages, names, legalID)
	// The key sends a session's requests to the machine that has its cache.
	key := sha256.Sum256([]byte(req.System + strings.Join(turns[0].Texts, "")))
	body.CacheKey = hex.EncodeToString(key[:16])
	for _, turn := range turns {
		for _, result := range turn.Results {
			body.Input = append(body.Input, item{Type: "function_call_output", CallID: result.CallID, Output: result.Text})
		}
		for _, text := range turn.Texts {
			body.Input = append(body.Input, item{Type: "message", Role: "user", Content: text})
		}
		if turn.Reply != nil {
			body.Input = append(body.Input, replyItems(turn.Reply)...)
		}
	}
	route := "responses"
	if c.Server.Address().Path == "" {
		route = "v1/responses"
	}
	return c.Server.Exchange(ctx, req, wire.Call{Route: route, Body: body}, &assembler{})
}

// replyItems lays out the text and the calls, then puts each item that was kept with a position back in its place.
func replyItems(reply *model.Message) (items []item) {
	var placed []string
	for _, r := range reply.Reasoning {
		if r.Kind == kindMessage {
			placed = append(placed, r.Text)
		}
	}
	textIsPlaced := strings.Join(placed, between) == reply.Text
	if !textIsPlaced && reply.Text != "" {
		items = append(items, item{Type: "message", Role: "assistant", Content: reply.Text})
	}
	for _, call := range reply.Calls {
		items = append(items, item{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: call.Arguments})
	}
	next := 0
	for _, r := range reply.Reasoning {
		var kept item
		var seal sealed
		switch {
		case r.Kind == kindMessage && textIsPlaced && !wire.Blank(r.Text):
			kept = item{Type: "message", Role: "assistant", Phase: r.Signature, Content: r.Text}
		case r.Kind == kindItem && json.Unmarshal([]byte(r.Signature), &seal) == nil:
			if kept = (item{Type: "reasoning", ID: seal.ID, Encrypted: seal.Encrypted, Summary: []part{}}); r.Text != "" {
				kept.Summary = []part{{Type: "summary_text", Text: r.Text}}
			}
		default:
			continue
		}
		at := min(max(r.Position, next), len(items))
		items, next = slices.Insert(items, at, kept), at+1
	}
	for items[len(items)-1].Type == "reasoning" { // which is refused with nothing after it
		items = items[:len(items)-1]
	}
	return items
}
