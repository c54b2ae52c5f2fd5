package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
)

// issued remembers the reasoning that a server gave out, as a real one can tell
// it by its signatures. It leaves alone the reasoning that has a seal.
type issued struct {
	replies map[string][]string      // by a reply's model and what it said and called, each reasoning that went with that
	signed  map[model.Reasoning]bool // every signed block, without its position
}

func sealed(reasoning []model.Reasoning) bool {
	return slices.ContainsFunc(reasoning, func(part model.Reasoning) bool { return unseal(part.Signature).Issuer != "" })
}

func (is *issued) add(by string, reply model.Reply) {
	if sealed(reply.Reasoning) {
		reply.Reasoning = nil // a client may leave it out
	}
	for _, part := range reply.Reasoning {
		part.Position = 0
		is.signed[part] = true
	}
	key, reasoning := by+visible(reply.Text, reply.Calls), hidden(reply.Reasoning, reply.Calls)
	if !slices.Contains(is.replies[key], reasoning) {
		is.replies[key] = append(is.replies[key], reasoning)
	}
}

// check demands that signed blocks are this server's, and that a reply with
// calls comes back with all its reasoning.
func (is *issued) check(name string, messages []model.Message) error {
	for _, message := range messages {
		if sealed(message.Reasoning) {
			continue
		}
		for _, part := range message.Reasoning {
			part.Position = 0
			if (part.Kind == "thinking" || part.Kind == "redacted_thinking") && !is.signed[part] {
				return errors.New("a thinking block was altered: its signature does not match")
			}
		}
		if len(message.Calls) == 0 {
			continue
		}
		given, known := is.replies[name+visible(message.Text, message.Calls)]
		if known && !slices.Contains(given, hidden(message.Reasoning, message.Calls)) {
			return fmt.Errorf("the thinking that came with call %q was dropped, moved or altered", message.Calls[0].ID)
		}
	}
	return nil
}

// visible identifies a reply by what a client may not change. It may mend ids,
// and arguments that are not an object.
func visible(text string, calls []model.Call) string {
	key := []string{strings.TrimSpace(text)}
	for _, call := range calls {
		arguments := "{}"
		if isObject(call.Arguments) {
			arguments = canonical(call.Arguments)
		}
		key = append(key, call.Name, arguments)
	}
	return fmt.Sprintf("%q", key)
}

func hidden(reasoning []model.Reasoning, calls []model.Call) string {
	var key []string
	for _, part := range reasoning {
		key = append(key, fmt.Sprint(part.Position), part.Kind, part.Text, part.Signature)
	}
	for _, call := range calls {
		key = append(key, canonical(call.Extra))
	}
	return fmt.Sprintf("%q", key)
}

// canonical gives equal JSON values one spelling.
func canonical(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	encoded, _ := json.Marshal(value) // it was just read from JSON
	return string(encoded)
}
