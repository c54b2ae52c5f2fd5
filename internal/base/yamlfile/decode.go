package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
)

// DecodeNode is Decode for a part of a parsed file. An UnmarshalYAML calls it in
// place of node.Decode, to keep the checks, and returns its error unchanged.
func DecodeNode(node *yaml.Node, into any) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("yamlfile: cannot decode into %T", into)
	}
	if problem := decode(node, target.Elem(), place{"the file", node.Line}); problem != nil {
		return problem
	}
	return nil
}

// place is how a message speaks of a value.
type place struct {
	subject string
	line    int
}

func decode(node *yaml.Node, out reflect.Value, at place) *Problem {
	node = resolved(node)
	if isNull(node) {
		return nil
	}
	switch target := out.Addr().Interface().(type) {
	case *yaml.Node:
		*target = *node
		return nil
	case interface{ locate(line int) any }:
		return decode(node, reflect.ValueOf(target.locate(at.line)).Elem(), at)
	case yaml.Unmarshaler:
		return at.refusal(node, target.UnmarshalYAML(node))
	case *time.Duration:
		var ok bool
		if *target, ok = ParseDuration(node.Value); !ok {
			return at.mismatch(node, "a length of time", "write a number and a unit, such as 90s, 5m or 1h30m")
		}
		return nil
	case encoding.TextUnmarshaler:
		if node.Kind != yaml.ScalarNode {
			return at.mismatch(node, "a single value", "write it after the key, on the same line")
		}
		return at.refusal(node, target.UnmarshalText([]byte(node.Value)))
	}
	switch out.Kind() {
	case reflect.Pointer:
		if out.IsNil() {
			out.Set(reflect.New(out.Type().Elem()))
		}
		return decode(node, out.Elem(), at)
	case reflect.Struct:
		return decodeStruct(node, out, at)
	case reflect.Map:
		return decodeMap(node, out, at)
	case reflect.Slice:
		return decodeList(node, out, at)
	case reflect.Interface:
		return decodeAny(node, out, at)
	default:
		return decodeScalar(node, out, at)
	}
}

func decodeList(node *yaml.Node, out reflect.Value, at place) *Problem {
	if node.Kind != yaml.SequenceNode {
		return at.mismatch(node, "a list", `write it as [a, b], or each item on its own line after "- "`)
	}
	out.Set(reflect.MakeSlice(out.Type(), 0, len(node.Content)))
	for _, child := range node.Content {
		if isNull(child) && out.Type().Elem().Kind() != reflect.Interface {
			continue
		}
		item := reflect.New(out.Type().Elem()).Elem()
		if problem := decode(child, item, place{"an item of " + at.subject, child.Line}); problem != nil {
			return problem
		}
		out.Set(reflect.Append(out, item))
	}
	return nil
}

// decodeAny gives values that JSON can hold: keys are text, and so are dates.
func decodeAny(node *yaml.Node, out reflect.Value, at place) *Problem {
	var value reflect.Value
	switch {
	case node.Kind == yaml.MappingNode:
		value = reflect.ValueOf(new(map[string]any)).Elem()
	case node.Kind == yaml.SequenceNode:
		value = reflect.ValueOf(new([]any)).Elem()
	case node.ShortTag() == "!!timestamp":
		value = reflect.ValueOf(new(string)).Elem()
	default:
		return at.refusal(node, node.Decode(out.Addr().Interface()))
	}
	problem := decode(node, value, at)
	out.Set(value)
	return problem
}

func decodeScalar(node *yaml.Node, out reflect.Value, at place) *Problem {
	text := node.Value
	// A number or a flag in quotes means what it does without them.
	bare := yaml.Node{Kind: yaml.ScalarNode, Value: text}
	stored := func() bool {
		return node.Kind == yaml.ScalarNode && !isNull(&bare) && bare.Decode(out.Addr().Interface()) == nil
	}
	switch {
	case out.Kind() == reflect.String:
		if node.Kind != yaml.ScalarNode {
			return at.mismatch(node, "text", "put the text in quotes")
		}
		out.SetString(text)
	case out.Kind() == reflect.Bool:
		if bare.Value = strings.ToLower(text); !stored() {
			return at.mismatch(node, "true or false", "write one of the two")
		}
	case out.CanFloat():
		if !stored() {
			return at.mismatch(node, "a number", "write it in digits, such as 0.5")
		}
	default:
		number, err := strconv.ParseFloat(text, 64)
		if fraction := err == nil && number != float64(int64(number)); fraction || !stored() {
			return at.mismatch(node, "a whole number", "write it in digits, such as 8")
		}
	}
	return nil
}

func (at place) mismatch(node *yaml.Node, want, hint string) *Problem {
	got := format.Quote(node.Value)
	switch node.Kind {
	case yaml.MappingNode:
		got = "keys and values"
	case yaml.SequenceNode:
		got = "a list"
	}
	return problemAt(node, hint, "%s must be %s, not %s", at.subject, want, got)
}

// refusal places the error, if any, of a type that decodes itself.
func (at place) refusal(node *yaml.Node, err error) *Problem {
	var problem *Problem
	var mistyped *yaml.TypeError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &problem):
		return problem
	case errors.As(err, &mistyped) && len(mistyped.Errors) > 0:
		line, _ := splitComplaint(mistyped.Errors[0])
		return &Problem{Line: max(line, node.Line), Cause: at.subject + " has a value of the wrong kind", Hint: "check whether text, a number or a list belongs there"}
	}
	return problemAt(node, fault.From(err).Hint, "%s %s", at.subject, strings.TrimPrefix(err.Error(), "yaml: "))
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
