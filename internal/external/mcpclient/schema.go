package mcpclient

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/remit/remit/eventlog/event"
)

// portable makes a schema one that both model APIs take: an object with properties whose names
// are legal, no choice at its top, and no array without items. The server still checks each call.
func portable(schema any) (map[string]any, renames) {
	out, properties := map[string]any{}, map[string]any{}
	if given, ok := withItems(schema).(map[string]any); ok {
		out = given
	}
	var parts []any
	for _, key := range []string{"allOf", "anyOf", "oneOf", "not", "enum"} {
		branches, _ := out[key].([]any)
		parts = append(parts, branches...)
		delete(out, key)
	}
	renamed := renames{}
	for _, part := range append(parts, out) {
		object, _ := part.(map[string]any)
		own, _ := object["properties"].(map[string]any)
		for name, property := range own {
			legal := argumentName(name)
			if properties[legal] = property; legal != name {
				renamed[legal] = name
			}
		}
	}
	required, _ := out["required"].([]any)
	for i, entry := range required {
		if name, ok := entry.(string); ok && renamed[argumentName(name)] == name && name != "" {
			required[i] = argumentName(name)
		}
	}
	out["type"], out["properties"] = "object", properties
	return out, renamed
}

// withItems copies a schema, and gives each array the items without which OpenAI refuses the whole request.
func withItems(schema any) any {
	switch given := schema.(type) {
	case []any:
		out := make([]any, len(given))
		for i, part := range given {
			out[i] = withItems(part)
		}
		return out
	case map[string]any:
		out := maps.Clone(given)
		for key, value := range given {
			switch key {
			case "default", "const", "enum", "examples": // values, not schemas
			case "properties", "patternProperties", "$defs", "definitions": // whose keys are names
				if named, ok := value.(map[string]any); ok {
					named = maps.Clone(named)
					for name, part := range named {
						named[name] = withItems(part)
					}
					out[key] = named
				}
			default:
				out[key] = withItems(value)
			}
		}
		kinds, _ := out["type"].([]any)
		if out["items"] == nil && (out["type"] == "array" || slices.Contains(kinds, "array")) {
			out["items"] = map[string]any{}
		}
		return out
	}
	return schema
}

var illegalInArgument = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// argumentName mends a name such as $filter, for which Anthropic refuses the whole request.
func argumentName(name string) string {
	legal := illegalInArgument.ReplaceAllString(name, "_")
	if legal == name && name != "" && len(name) <= maxNameBytes {
		return name
	}
	return marked(legal, name)
}

// renames has the server's own name for each argument that the model knows by another.
type renames map[string]string

func (r renames) undo(arguments json.RawMessage) json.RawMessage {
	var given map[string]json.RawMessage
	if len(r) == 0 || json.Unmarshal(arguments, &given) != nil {
		return arguments
	}
	for legal, own := range r {
		if value, ok := given[legal]; ok {
			delete(given, legal)
			given[own] = value
		}
	}
	return event.Marshal(given)
}
