package wire

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/remit/remit/internal/model"
)

// What stands in where an API demands something and the history has nothing.
const (
	NoText   = "(no text)"
	noResult = "(no result was recorded)"
	goOn     = "Continue."
)

// Turn is one round of a conversation: what a model is given, then its reply.
type Turn struct {
	Results []model.Message // one for each call of the reply before, in order, with text
	Texts   []string        // user messages, none blank; there is one at least if there are no results
	Reply   *model.Message  // nil in the last turn alone; it has calls, or text that is not blank
}

// Turns arranges any history as both APIs demand. Each call gets a legal name,
// an object for arguments, an id that is unique and that legalID accepts, and
// one result. A turn depends only on those before it, so a longer history has
// the same prefix and the server's cache stays good.
func Turns(history []model.Message, names *Names, legalID func(string) bool) []Turn {
	var (
		turns []Turn
		turn  Turn
		calls []model.Call // those that turn answers
		ids   = callIDs{legal: legalID, used: map[string]bool{}}
	)
	answer := func(text string, isError bool) {
		turn.Results = append(turn.Results, model.Message{Role: model.RoleTool, CallID: calls[len(turn.Results)].ID, Text: text, IsError: isError})
	}
	end := func(reply *model.Message) {
		for len(turn.Results) < len(calls) {
			answer(noResult, true)
		}
		if len(turn.Results)+len(turn.Texts) == 0 {
			turn.Texts = []string{goOn}
		}
		turn.Reply = reply
		turns, turn = append(turns, turn), Turn{}
	}
	for _, message := range history {
		switch {
		case message.Role == model.RoleAssistant:
			reply := legalReply(message, names, &ids)
			end(&reply)
			calls = reply.Calls
		case message.Role == model.RoleTool && len(turn.Results) < len(calls):
			answer(orNoText(message.Text), message.IsError)
		case message.Role == model.RoleTool:
			turn.Texts = append(turn.Texts, "(the output of a tool, whose call is not in this conversation)\n"+message.Text)
		case !Blank(message.Text):
			turn.Texts = append(turn.Texts, message.Text)
		}
	}
	end(nil)
	return turns
}

func legalReply(reply model.Message, names *Names, ids *callIDs) model.Message {
	calls := make([]model.Call, len(reply.Calls))
	for i, call := range reply.Calls {
		calls[i] = model.Call{ID: ids.take(call.ID), Name: names.Legal(call.Name), Arguments: objectOr(call.Arguments, "{}"), Extra: call.Extra}
	}
	reply.Calls = calls
	if len(calls) == 0 {
		reply.Text = orNoText(reply.Text)
	} else if Blank(reply.Text) {
		reply.Text = ""
	}
	return reply
}

// Blank reports whether an API would take text for empty.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

func orNoText(text string) string {
	if Blank(text) {
		return NoText
	}
	return text
}

// escape matches a surrogate pair, half of one, or any other escape.
var escape = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u[dD][89a-fA-F]..|\\.`)

// objectOr returns text if it is a JSON object, and otherwise the fallback. Bad
// UTF-8 and halves of surrogate pairs, which Go accepts and servers do not,
// become U+FFFD.
func objectOr(text, fallback string) string {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") || !json.Valid([]byte(text)) {
		return fallback
	}
	if strings.Contains(text, `\ud`) || strings.Contains(text, `\uD`) {
		text = escape.ReplaceAllStringFunc(text, func(found string) string {
			if len(found) == len(`\ud800`) {
				return `\ufffd`
			}
			return found
		})
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Schema is a tool's parameters, or those of a tool that takes none.
func Schema(tool model.Tool) json.RawMessage {
	const none = `{"type":"object","properties":{}}`
	if !Present(tool.Parameters) {
		return json.RawMessage(none)
	}
	return json.RawMessage(objectOr(string(tool.Parameters), none))
}

// Function is a tool as Chat Completions has it, and the APIs that follow that.
type Function struct {
	Type     string     `json:"type"`
	Function model.Tool `json:"function"`
}

// Functions gives each tool its legal name and a schema.
func Functions(tools []model.Tool, names *Names) (all []Function) {
	for _, tool := range tools {
		all = append(all, Function{"function", model.Tool{Name: names.Legal(tool.Name), Description: tool.Description, Parameters: Schema(tool)}})
	}
	return all
}

// CacheMark asks a server of Claude to keep a request up to the part that has it. The zero value asks nothing.
type CacheMark struct {
	Type string `json:"type"`
}

// Cached returns a mark, if one is wanted.
func Cached(wanted bool) CacheMark {
	if wanted {
		return CacheMark{"ephemeral"}
	}
	return CacheMark{}
}
