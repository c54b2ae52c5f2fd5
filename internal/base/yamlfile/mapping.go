package yamlfile

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
)

type pair struct{ key, value *yaml.Node }

func (p pair) place() place { return place{format.Quote(p.key.Value), p.key.Line} }

// pairs returns a mapping's own entries, then those that "<<" merges into it.
func pairs(node *yaml.Node, at place) ([]pair, *Problem) {
	if node.Kind != yaml.MappingNode {
		return nil, at.mismatch(node, "keys and values", `write each as "key: value", with a space after the colon`)
	}
	var out []pair
	var merged []*yaml.Node
	lines := map[string]int{}
	for entry := range slices.Chunk(node.Content, 2) {
		key, value := resolved(entry[0]), resolved(entry[1])
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return nil, problemAt(key, "if it is text with brackets, put it in quotes", "a key must be text")
		case node.Style&yaml.FlowStyle != 0 && value.ShortTag() == "!!null" && len(key.Value) == 3 && strings.Trim(key.Value, "0123456789") == "":
			return nil, problemAt(key, "leave the commas out of the number, or put it in quotes", "between braces, a comma ends a value, and %s is left over", format.Quote(key.Value))
		case repeated:
			return nil, problemAt(key, "keep one of the two", "%s is already set on line %d", format.Quote(key.Value), first)
		case key.ShortTag() != "!!merge":
			out = append(out, pair{key, value})
		case value.Kind == yaml.SequenceNode:
			merged = value.Content
		default:
			merged = []*yaml.Node{value}
		}
		lines[key.Value] = key.Line
	}
	for _, source := range merged {
		inherited, problem := pairs(resolved(source), place{`"<<"`, source.Line})
		if problem != nil {
			return nil, problem
		}
		for _, p := range inherited {
			if _, set := lines[p.key.Value]; !set {
				out, lines[p.key.Value] = append(out, p), p.key.Line
			}
		}
	}
	return out, nil
}

func decodeMap(node *yaml.Node, out reflect.Value, at place) *Problem {
	entries, problem := pairs(node, at)
	if problem != nil {
		return problem
	}
	if out.IsNil() {
		out.Set(reflect.MakeMap(out.Type()))
	}
	for _, p := range entries {
		key, value := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
		if problem := cmp.Or(decode(p.key, key, place{"a key", p.key.Line}), decode(p.value, value, p.place())); problem != nil {
			return problem
		}
		out.SetMapIndex(key, value)
	}
	return nil
}

func decodeStruct(node *yaml.Node, out reflect.Value, at place) *Problem {
	entries, problem := pairs(node, at)
	if problem != nil {
		return problem
	}
	fields := fieldsOf(out)
	for _, p := range entries {
		field, known := fields[p.key.Value]
		if !known {
			return unknownKey(p.key, slices.Sorted(maps.Keys(fields)))
		}
		if problem := decode(p.value, field, p.place()); problem != nil {
			return problem
		}
	}
	return nil
}

func fieldsOf(value reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for i := range value.NumField() {
		field := value.Type().Field(i)
		key, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(options, "inline") && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(value.Field(i)))
		case field.IsExported() && key != "-":
			fields[cmp.Or(key, strings.ToLower(field.Name))] = value.Field(i)
		}
	}
	return fields
}

func unknownKey(key *yaml.Node, known []string) *Problem {
	hint := "the keys here are " + strings.Join(known, ", ")
	if nearest := fault.Nearest(key.Value, known); nearest != "" {
		hint = fmt.Sprintf("did you mean %q?", nearest)
	} else if strings.Contains(key.Value, " ") { // between braces, a comma ends a value
		hint = "put quotes around a value that has a comma; " + hint
	}
	return problemAt(key, hint, "unknown key %s", format.Quote(key.Value))
}
