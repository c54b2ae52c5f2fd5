package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/remit/remit/internal/model"
)

// responsesAPI is OpenAI's Responses. It also rejects three things that OpenAI
// takes without a word, to the user's harm: a response that is stored, a tool
// that does not say whether it is strict, and a message that lost its phase.
type responsesAPI struct{}

const minOutputTokens = 16

var legalResponsesID = regexp.MustCompile(`(?s)^.{1,64}$`)

type responsesRequest struct {
	Model        string      `json:"model"`
	Instructions string      `json:"instructions"`
	Input        []inputItem `json:"input"`
	Tools        []struct {
		Type   string `json:"type"`
		Strict *bool  `json:"strict"`
		model.Tool
	} `json:"tools"`
	Stream          bool                                      `json:"stream"`
	Store           *bool                                     `json:"store"`
	Include         []string                                  `json:"include"`
	MaxOutputTokens *int                                      `json:"max_output_tokens"`
	Temperature     *float64                                  `json:"temperature"`
	Reasoning       struct{ Effort, Summary, Context string } `json:"reasoning"`
	PromptCacheKey  string                                    `json:"prompt_cache_key"`
}

type inputItem struct {
	Type             string                        `json:"type"`
	ID               string                        `json:"id"`
	Status           string                        `json:"status"`
	Role             string                        `json:"role"`
	Phase            string                        `json:"phase"`
	Content          json.RawMessage               `json:"content"`
	CallID           string                        `json:"call_id"`
	Name             string                        `json:"name"`
	Arguments        string                        `json:"arguments"`
	Output           json.RawMessage               `json:"output"`
	Summary          []struct{ Type, Text string } `json:"summary"`
	EncryptedContent string                        `json:"encrypted_content"`
}

func (responsesAPI) parse(x *exchange) error {
	var in responsesRequest
	if err := decodeStrictly(x.body, &in); err != nil {
		return err
	}
	limit := *cmp.Or(in.MaxOutputTokens, new(0))
	x.req = model.Request{System: in.Instructions, Settings: model.Settings{MaxOutputTokens: limit, Temperature: in.Temperature, ReasoningEffort: in.Reasoning.Effort}}
	switch err := x.choose(in.Model); {
	case err != nil:
		return err
	case !in.Stream:
		return errOnlyStreams
	case in.Store == nil || *in.Store:
		return errors.New("store must be false, or the provider keeps the conversation")
	case in.MaxOutputTokens != nil && limit < minOutputTokens:
		return invalidParam("max_output_tokens", "integer_below_min_value",
			"Invalid 'max_output_tokens': integer below minimum value. Expected a value >= %d, but got %d instead.", minOutputTokens, limit)
	case x.tooLong():
		return invalidParam("max_output_tokens", "integer_above_max_value",
			"Invalid 'max_output_tokens': integer above maximum value. Expected a value <= %d, but got %d instead.", x.traits.output, limit)
	}
	x.thinks = (x.traits.family == "" || x.traits.efforts != "") && in.Reasoning.Effort != "none"
	x.hidesThinking = in.Reasoning.Summary == ""
	for i, tool := range in.Tools {
		if tool.Type != "function" || tool.Strict == nil {
			return fmt.Errorf("tools[%d] must be a function that sets strict, or its optional arguments become required", i)
		}
		x.req.Tools = append(x.req.Tools, tool.Tool)
	}
	if err := x.addInput(in.Input); err != nil {
		return err
	}
	return cmp.Or(x.checkEffort("reasoning.effort"), x.checkGPT(), checkRequest(x.req, legalResponsesID), x.checkWindow())
}

// checkGPT holds the rules that OpenAI's two APIs share.
func (x *exchange) checkGPT() error {
	if x.traits.family == gpt && x.wrongTemperature() && x.req.Settings.ReasoningEffort != "none" {
		return invalidParam("temperature", "unsupported_parameter", "Unsupported parameter: 'temperature' is not supported with this model.")
	}
	if i := firstToolWith(x.req.Tools, "oneOf anyOf allOf enum not"); i >= 0 {
		return invalidParam("tools", "invalid_function_parameters",
			"Invalid schema for function '%s': schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.", x.req.Tools[i].Name)
	}
	return nil
}

// inputParser joins the items of one reply into one message.
type inputParser struct {
	*exchange
	ids   map[string]bool
	phase string // that the next message was given with
}

func (x *exchange) addInput(items []inputItem) error {
	p := inputParser{exchange: x, ids: map[string]bool{"": true}}
	for i, item := range items {
		if item.Type == "reasoning" && (i+1 == len(items) || !items[i+1].fromModel()) {
			return invalidParam("input", "", "Item '%s' of type 'reasoning' was provided without its required following item.", item.ID)
		}
		if err := p.add(item); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

func (item inputItem) fromModel() bool {
	return item.Role == "assistant" || item.Type == "function_call" || item.Type == "reasoning"
}

func (p *inputParser) add(item inputItem) error {
	_, thoughtID, _ := strings.Cut(item.ID, afterThought)
	switch {
	case item.ID != "" && p.ids[item.ID]:
		return invalidParam("input", "", "Duplicate item found with id %s. Remove duplicate items from your input and try again.", item.ID)
	case !p.ids[thoughtID]:
		return invalidParam("input", "", "Item '%s' of type '%s' was provided without its required 'reasoning' item: '%s'.", item.ID, item.Type, thoughtID)
	}
	p.ids[item.ID] = true
	switch item.Type {
	case "reasoning":
		return p.addReasoning(item)
	case "function_call":
		reply := p.reply()
		reply.Calls = append(reply.Calls, model.Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
		return nil
	case "function_call_output":
		texts, err := itemTexts(item.Output, "input_text")
		p.req.Messages, p.phase = append(p.req.Messages, model.Message{Role: model.RoleTool, CallID: item.CallID, Text: strings.Join(texts, "")}), ""
		return err
	case "", "message":
		return p.addMessage(item)
	default:
		return fmt.Errorf("unknown type of item %q", item.Type)
	}
}

// reply is the assistant's message that an item belongs to.
func (p *inputParser) reply() *model.Message {
	if n := len(p.req.Messages); n == 0 || p.req.Messages[n-1].Role != model.RoleAssistant {
		p.req.Messages = append(p.req.Messages, model.Message{Role: model.RoleAssistant})
	}
	return &p.req.Messages[len(p.req.Messages)-1]
}

func (p *inputParser) addReasoning(item inputItem) error {
	s := unseal(item.EncryptedContent)
	switch {
	case item.Summary == nil:
		return invalidParam("input", "missing_required_parameter", "Missing required parameter: 'summary'.")
	case item.EncryptedContent == "":
		return failed(http.StatusNotFound, "", "Item with id '%s' not found. Items are not persisted when `store` is set to false. "+
			"Try again with `store` set to true, or remove this item from your input.", item.ID)
	case s.Issuer != p.name || item.ID != "" && item.ID != s.Of:
		return failed(http.StatusBadRequest, "invalid_encrypted_content", "The encrypted content for item %s could not be verified.", item.ID)
	}
	part := model.Reasoning{Kind: item.Type, Signature: item.EncryptedContent}
	for _, summary := range item.Summary {
		part.Text += summary.Text
	}
	reply := p.reply()
	reply.Reasoning, p.phase = append(reply.Reasoning, part), s.Phase
	return nil
}

func (p *inputParser) addMessage(item inputItem) error {
	kind := "input_text"
	if item.Role == "assistant" {
		kind = "output_text"
	}
	texts, err := itemTexts(item.Content, kind)
	switch text := strings.Join(texts, ""); {
	case err != nil:
		return err
	case blank(text):
		return errors.New("empty content")
	case item.Role == "assistant" && p.phase != "" && item.Phase != p.phase:
		return fmt.Errorf("the phase %q of this message was dropped or altered", p.phase)
	case item.Role == "assistant":
		p.reply().Text += text
	case item.Role == "user":
		for _, text := range texts {
			p.req.Messages = append(p.req.Messages, model.Message{Role: model.RoleUser, Text: text})
		}
	case among("system developer", item.Role) && p.req.Messages == nil:
		p.req.System += text
	default:
		return fmt.Errorf("role order: %q may not come here", item.Role)
	}
	p.phase = ""
	return nil
}

// itemTexts reads content that is a string, or parts of that kind.
func itemTexts(content json.RawMessage, kind string) (texts []string, err error) {
	parts, err := decodeContent[struct {
		Type, Text            string
		Annotations, Logprobs []any
	}](content)
	for _, part := range parts {
		if part.Type != kind && content[0] != '"' {
			return nil, invalidParam("input", "invalid_value", "Invalid value: '%s'. Supported values are: '%s'.", part.Type, kind)
		}
		texts = append(texts, part.Text)
	}
	return texts, err
}

// afterThought joins an item's id to that of the reasoning which it needs.
const afterThought = "_after_"

func phaseOf(reply model.Reply) string {
	if len(reply.Calls) > 0 {
		return "commentary"
	}
	return "final_answer"
}

func (responsesAPI) carried(x *exchange, reply model.Reply) model.Reply {
	given := thoughts(reply)
	reply.Reasoning = nil
	if !x.thinks {
		return reply
	}
	for i, text := range given {
		s := seal{Issuer: x.name, Of: "rs_" + digest(string(x.body), fmt.Sprint(i)), Phase: phaseOf(reply)}
		if x.hidesThinking {
			text = ""
		}
		reply.Reasoning = append(reply.Reasoning, model.Reasoning{Text: text, Signature: s.String()})
	}
	return reply
}

// outputItem is an item as it begins and as it ends, and what streams between.
type outputItem struct {
	added, done object
	event, text string
}

func outputItems(x *exchange, reply model.Reply) (items []outputItem) {
	var needs string
	add := func(done, unfinished object, event, text string) {
		items = append(items, outputItem{merged(done, unfinished), done, event, text})
	}
	id := func(kind string) string { return kind + digest(string(x.body), fmt.Sprint(len(items))) + needs }
	for _, part := range reply.Reasoning {
		summary := []object{}
		if part.Text != "" {
			summary = append(summary, object{"type": "summary_text", "text": part.Text})
		}
		thoughtID := unseal(part.Signature).Of
		needs = afterThought + thoughtID
		add(object{"type": "reasoning", "id": thoughtID, "summary": summary, "encrypted_content": part.Signature},
			object{"summary": []object{}, "encrypted_content": part.Signature[:len(part.Signature)/2]}, "reasoning_summary_text", part.Text)
	}
	if reply.Text != "" {
		content := []object{{"type": "output_text", "text": reply.Text, "annotations": []object{}}}
		add(object{"type": "message", "id": id("msg_"), "role": "assistant", "status": "completed", "phase": phaseOf(reply), "content": content},
			object{"status": "in_progress", "content": []object{}}, "output_text", reply.Text)
	}
	for _, call := range reply.Calls {
		add(object{"type": "function_call", "id": id("fc_"), "status": "completed", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments},
			object{"status": "in_progress", "arguments": ""}, "function_call_arguments", call.Arguments)
	}
	return items
}

func (responsesAPI) stream(x *exchange, out *stream, reply model.Reply) {
	sent := 0
	send := func(name string, data object) {
		out.send(name, merged(data, object{"type": name, "sequence_number": sent}))
		sent++
	}
	response := object{"id": "resp_test", "object": "response", "model": x.req.Settings.Name, "status": "in_progress", "output": []object{}}
	send("response.created", object{"response": response})
	output := []object{}
	for i, item := range outputItems(x, reply) {
		send("response.output_item.added", object{"output_index": i, "item": item.added})
		for _, piece := range fragments(item.text) {
			send("response."+item.event+".delta", object{"output_index": i, "item_id": item.done["id"], "delta": piece})
		}
		send("response.output_item.done", object{"output_index": i, "item": item.done})
		output = append(output, item.done)
	}
	out.beforeFinish()
	response["output"], response["status"] = output, "completed"
	if u := reply.Usage; u != nil {
		input := u.Input + u.CacheRead + u.CacheWrite
		response["usage"] = object{
			"input_tokens": input, "output_tokens": u.Output, "total_tokens": input + u.Output,
			"input_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		}
	}
	if reason := (map[model.Stop]string{model.StopLength: "max_output_tokens", model.StopRefusal: "content_filter"})[reply.Stop]; reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	if x.late != nil {
		response["status"], response["error"] = "failed", openAIError(x.late)
		send("error", object{"error": response["error"]})
	}
	send(fmt.Sprint("response.", response["status"]), object{"response": response})
}
