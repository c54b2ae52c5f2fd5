package modeltest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/model"
)

// Status is an error that makes a Server answer with that HTTP status. Those
// worth a retry ask for a wait of 10 ms.
type Status int

func (s Status) Error() string { return fmt.Sprintf("the test asked for status %d", int(s)) }

// ErrCut makes a Server stream the reply beside it, and drop the connection in
// place of the finish marker.
var ErrCut = errors.New("the test asked for a broken stream")

// ErrFull makes a Server say, in its provider's words, that the context is full.
var ErrFull = errors.New("the context is full")

// Refusal is an error that makes a Server refuse for a category such as "cyber".
// Claude gives it as the reason to stop. OpenAI gives an error with a code such
// as cyber_policy, inside the stream if the reply beside it has text.
type Refusal struct{ Category, Explanation string }

func (r Refusal) Error() string { return "the test asked for a refusal: " + r.Category }

// thought is the kind of reasoning that each API puts in its own form.
const thought = "thought"

// Think is reply with one more thought. The Server gives it the form of its API,
// and a signature that any Server can check.
func Think(reply model.Reply, text string) model.Reply {
	reply.Reasoning = append(slices.Clone(reply.Reasoning), model.Reasoning{Kind: thought, Text: text})
	return reply
}

// thoughts is the texts that Think added.
func thoughts(reply model.Reply) (texts []string) {
	for _, part := range reply.Reasoning {
		if part.Kind == thought {
			texts = append(texts, part.Text)
		}
	}
	return texts
}
