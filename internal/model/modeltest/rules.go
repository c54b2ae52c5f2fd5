package modeltest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/remit/remit/internal/model"
)

var (
	legalName      = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	errOnlyStreams = errors.New("this server only streams")
)

func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// decodeContent reads content that is a list, or a string that stands for a
// list of one text.
func decodeContent[T any](content json.RawMessage) (list []T, err error) {
	if len(content) == 0 {
		return nil, nil
	}
	if content[0] == '"' {
		content = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, content)
	}
	err = decodeStrictly(content, &list)
	return list, err
}

func isObject(text string) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal([]byte(text), &fields) == nil && fields != nil
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// checkRequest holds the rules that the APIs share.
func checkRequest(req model.Request, legalID *regexp.Regexp) error {
	switch {
	case req.Settings.Name == "":
		return errors.New("model is required")
	case len(req.Messages) == 0:
		return errors.New("messages must not be empty")
	case req.Messages[0].Role == model.RoleAssistant:
		return errors.New("role order: the first message must be the user's")
	}
	if err := checkTools(req.Tools); err != nil {
		return err
	}
	var open []string // the calls that have no result yet
	seen := map[string]bool{}
	for i, message := range req.Messages {
		if message.Role == model.RoleTool {
			at := slices.Index(open, message.CallID)
			if at < 0 {
				return fmt.Errorf("result %q has no call in the message before", message.CallID)
			}
			open = slices.Delete(open, at, at+1)
		} else if len(open) > 0 {
			return fmt.Errorf("call %q has no result directly after it", open[0])
		}
		if message.Role == model.RoleAssistant && req.Messages[i-1].Role == model.RoleAssistant {
			return errors.New("role order: two assistant messages in a row")
		}
		if blank(message.Text) && len(message.Calls) == 0 {
			return fmt.Errorf("a message from the %s has empty content", message.Role)
		}
		for _, call := range message.Calls {
			if err := checkCall(call, legalID, seen); err != nil {
				return err
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("call %q has no result directly after it", open[0])
	}
	if req.Messages[len(req.Messages)-1].Role == model.RoleAssistant {
		return errors.New("role order: the last message must not be the assistant's")
	}
	return nil
}

func checkCall(call model.Call, legalID *regexp.Regexp, seen map[string]bool) error {
	switch {
	case !legalID.MatchString(call.ID):
		return fmt.Errorf("illegal call id %q", call.ID)
	case seen[call.ID]:
		return fmt.Errorf("duplicate call id %q", call.ID)
	case !legalName.MatchString(call.Name):
		return fmt.Errorf("illegal tool name %q", call.Name)
	case !isObject(call.Arguments):
		return fmt.Errorf("the arguments of call %q are not a JSON object", call.ID)
	}
	seen[call.ID] = true
	return nil
}

// firstToolWith finds a tool whose schema has one of the keywords at its top, or is -1.
func firstToolWith(tools []model.Tool, keywords string) int {
	return slices.IndexFunc(tools, func(tool model.Tool) bool { return firstField(tool.Parameters, keywords) != "" })
}

// firstField is the first of the names that a JSON object has, if any.
func firstField(data []byte, names string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(data, &fields) // what is no object has none
	for name := range strings.FieldsSeq(names) {
		if fields[name] != nil {
			return name
		}
	}
	return ""
}

func checkTools(tools []model.Tool) error {
	seen := map[string]bool{}
	for _, tool := range tools {
		var schema struct{ Type string }
		switch {
		case !legalName.MatchString(tool.Name):
			return fmt.Errorf("illegal tool name %q", tool.Name)
		case seen[tool.Name]:
			return fmt.Errorf("duplicate tool name %q", tool.Name)
		case json.Unmarshal(tool.Parameters, &schema) != nil || schema.Type != "object":
			return fmt.Errorf("the schema of tool %q is not of type object", tool.Name)
		}
		seen[tool.Name] = true
	}
	return nil
}
