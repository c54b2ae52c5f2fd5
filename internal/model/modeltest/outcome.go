package modeltest

import (
	"cmp"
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

// Refusal is an error that makes a Server refuse for a category such as "cyber".
// Claude gives it as the reason to stop. OpenAI gives an error with a code such
// as cyber_policy, inside the stream if the reply beside it has text.
type Refusal struct{ Category, Explanation string }

func (r Refusal) Error() string { return "the test asked for a refusal: " + r.Category }

// Needs is an error that says how many tokens the reply beside it takes. A
// Server cuts the reply if the request allows fewer, and reports what it spent.
type Needs int

func (n Needs) Error() string { return fmt.Sprintf("the reply needs %d tokens", int(n)) }

func (n Needs) spend(reply model.Reply, x *exchange) model.Reply {
	needs := int(n)
	usage := *cmp.Or(reply.Usage, &model.Usage{})
	usage.Output = min(needs, cmp.Or(x.req.Settings.MaxOutputTokens, needs))
	reply.Usage = &usage
	if usage.Output == needs {
		return reply
	}
	half := func(text string) string { return string([]rune(text)[:len([]rune(text))/2]) }
	reply.Stop, reply.Calls = model.StopLength, slices.Clone(reply.Calls)
	if last := len(reply.Calls) - 1; last >= 0 {
		reply.Calls[last].Arguments = half(reply.Calls[last].Arguments)
	} else {
		reply.Text = half(reply.Text)
	}
	return reply
}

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
