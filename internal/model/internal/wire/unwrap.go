package wire

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/remit/remit/internal/model"
)

// A server that lacks the parser for its model's template passes the model's
// thoughts and calls on as text, with the marks that the model put around them.

// thoughtMarks open and close a thought.
var thoughtMarks = [][2]string{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"}, {"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"}, {"[THINK]", "[/THINK]"}, {"◁think▷", "◁/think▷"},
	{"<|START_THINKING|>", "<|END_THINKING|>"}, {"<|begin_of_thought|>", "<|end_of_thought|>"}, {"<|channel>thought", "<channel|>"},
	{"<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"},
}

// unwrap takes the thoughts and the calls out of a reply's text.
func unwrap(reply model.Reply, names *Names) model.Reply {
	for thought, rest, found := cutThought(reply.Text); found; thought, rest, found = cutThought(rest) {
		if reply.Text = rest; !Blank(thought) {
			reply.Reasoning = append(reply.Reasoning, model.Reasoning{Kind: model.KindUnsent, Text: strings.TrimSpace(thought)})
		}
	}
	if len(reply.Calls) == 0 && len(names.offered) > 0 {
		reply.Text, reply.Calls = cutCalls(reply.Text, names)
	}
	return reply
}

// cutThought finds a thought at the start of text. Further on, a mark is something that the text speaks of.
func cutThought(text string) (thought, rest string, found bool) {
	for _, marks := range thoughtMarks {
		if inside, ok := strings.CutPrefix(strings.TrimSpace(text), marks[0]); ok {
			thought, rest, _ = strings.Cut(inside, marks[1])
			return thought, strings.TrimSpace(rest), true
		}
	}
	// Some templates open the thought themselves, in the prompt.
	thought, rest, found = strings.Cut(text+"\n", "</think>\n")
	return thought, strings.TrimSpace(rest), found && !strings.Contains(thought, "<think>") && !inCode(thought)
}

// inCode reports whether what follows before is quoted as code.
func inCode(before string) bool {
	return strings.Count(before, "```")%2 == 1 || strings.Count(before[strings.LastIndexByte(before, '\n')+1:], "`")%2 == 1
}

var (
	callMark = regexp.MustCompile(`<tool_calls?>|<function_calls?>|<function=|<invoke name=|<[a-z]+:tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|` +
		`<\|tool_calls?(_section_begin|_start)?\|>|<｜tool▁calls▁begin｜>|<｜DSML｜`)
	// callFrame is what may stand around and between calls that are written as JSON.
	callFrame = regexp.MustCompile(`^(\s|,|` + "```(json)?" + `|</?tool_calls?>|</?function_calls?>|\[TOOL_CALLS\]|<\|python_tag\|>)*`)
	onlyFence = regexp.MustCompile("^\\s*`+(xml|json)?\\s*$")
	callName  = regexp.MustCompile(`(?:"name"\s*:\s*"|<function=|name=")([\w.-]+)`)
)

// cutCalls finds the calls that text ends with. Where it has a call's mark, and
// is anything else, the call that is returned cannot run: its result tells the
// model so. That keeps a call which the model only quotes from having effects.
func cutCalls(text string, names *Names) (before string, calls []model.Call) {
	for _, at := range callMark.FindAllStringIndex(text, maxParts) {
		before, marked := text[:at[0]], text[at[0]:]
		ownLine := Blank(before[strings.LastIndexByte(before, '\n')+1:])
		if onlyFence.MatchString(before) {
			before = ""
		} else if inCode(before) {
			continue
		}
		if calls = writtenCalls(marked); calls != nil {
			return strings.TrimSpace(before), calls
		}
		name := callName.FindStringSubmatch(marked)
		if name != nil {
			return strings.TrimSpace(before), []model.Call{{Name: name[1], Arguments: marked}}
		} else if ownLine || strings.HasSuffix(strings.TrimSpace(marked), ">") {
			return strings.TrimSpace(before), []model.Call{{Arguments: marked}}
		}
	}
	calls = writtenCalls(text) // with no mark, it must be the whole text, and name tools
	for _, call := range calls {
		if _, offered := names.offered[call.Name]; !offered {
			return text, nil
		}
	}
	if calls == nil {
		return text, nil
	}
	return "", calls
}

// writtenCalls reads text that is nothing but calls in JSON, alone or in lists.
func writtenCalls(text string) (calls []model.Call) {
	type written struct {
		Name                  string
		Arguments, Parameters json.RawMessage
	}
	for {
		if text = text[len(callFrame.FindString(text)):]; text == "" {
			return calls
		}
		list, decoder := make([]written, 1), json.NewDecoder(strings.NewReader(text))
		var into any = &list[0]
		if text[0] == '[' {
			into = &list
		}
		if decoder.Decode(into) != nil || len(calls)+len(list) > maxParts {
			return nil
		}
		for _, one := range list {
			if one.Name == "" {
				return nil
			}
			calls = append(calls, model.Call{Name: one.Name, Arguments: cmp.Or(Text(one.Arguments), Text(one.Parameters))})
		}
		text = text[decoder.InputOffset():]
	}
}
