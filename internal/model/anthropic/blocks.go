package anthropic

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

// neutral is the inverse of assistantBlocks. A position counts the blocks that
// will be sent back, which blank text will not.
func neutral(blocks []*block, cut bool) model.Reply {
	reply := model.Reply{Stop: model.StopDone}
	var (
		text               strings.Builder
		position           int
		thought, scattered bool
	)
	for i, b := range blocks {
		cutHere := cut && i == len(blocks)-1
		switch kind := b.start.Type; {
		case kind == "tool_use":
			reply.Calls = append(reply.Calls, model.Call{ID: b.start.ID, Name: b.start.Name, Arguments: b.arguments(cutHere)})
		case kind == model.KindThinking && cutHere && len(b.signature) == 0:
			continue // half a thought has no signature, and would be refused
		case kind == model.KindThinking, kind == model.KindRedacted:
			thought = true
			reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: kind, Text: string(b.text), Signature: string(b.signature), Position: position})
		case kind == model.KindText && !wire.Blank(string(b.text)):
			scattered = scattered || text.Len() > 0 || len(reply.Calls) > 0
			text.Write(b.text)
			reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: kind, Text: string(b.text), Position: position})
		default:
			continue
		}
		position++
	}
	reply.Text = text.String()
	// The text's places matter only where they fix those of signed thoughts.
	if !thought {
		reply.Reasoning = nil
	} else if !scattered {
		reply.Reasoning = slices.DeleteFunc(reply.Reasoning, func(part model.Reasoning) bool { return part.Kind == model.KindText })
	}
	return reply
}

// arguments are what was streamed, or else what the block began with. A stream
// begins each call with {}, which must not pass for the arguments of one that
// was cut before they came.
func (b *block) arguments(cut bool) string {
	if len(b.text) > 0 || cut && !wire.Present(b.start.Input) {
		return string(b.text)
	}
	return wire.Text(b.start.Input)
}
