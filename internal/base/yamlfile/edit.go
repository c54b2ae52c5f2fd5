package yamlfile

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Append returns data with item at the end of the list at key, such as
// "skills.disabled". It makes the list if there is none.
//
// Append and Remove change only the list's own text where they can, and else
// write the document anew with its comments. Either way they keep the file's
// encoding, and check that nothing but the list has changed its meaning. The only
// comment that may go is one on the line of an item that is removed.
func Append(name string, data []byte, key string, item any) ([]byte, error) {
	var node yaml.Node
	if err := node.Encode(item); err != nil {
		return nil, err
	}
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	} else if strings.ContainsAny(node.Value, ",[]{}\n") {
		node.Style = yaml.DoubleQuotedStyle // so that it can stand in either kind of list
	}
	written, err := yaml.Marshal(&node)
	if err != nil {
		return nil, err
	}
	d, err := openDraft(name, data, key)
	if err != nil {
		return nil, err
	}
	var value any
	if err := DecodeNode(&node, &value); err != nil {
		return nil, err
	}
	return d.settle(append(d.items(), value), d.withItem(strings.TrimSpace(string(written))), func(list *yaml.Node) {
		list.Content = append(list.Content, &node)
	})
}

// Remove returns data without those items of the list at key that can be decoded as a T that matches.
func Remove[T any](name string, data []byte, key string, matches func(T) bool) ([]byte, error) {
	for {
		d, err := openDraft(name, data, key)
		if err != nil || d.list() == nil {
			return data, err
		}
		i := slices.IndexFunc(d.list().Content, func(node *yaml.Node) bool {
			var item T
			return DecodeNode(node, &item) == nil && matches(item)
		})
		if i < 0 {
			return data, nil
		}
		d.leaving = d.list().Content[i].Line
		data, err = d.settle(slices.Delete(d.items(), i, i+1), d.withoutItem(i), func(list *yaml.Node) {
			list.Content = slices.Delete(list.Content, i, i+1)
		})
		if err != nil {
			return nil, err
		}
	}
}

// draft is a file in which one list is about to change.
type draft struct {
	name   string
	data   []byte
	text   string
	path   []string
	root   *yaml.Node // nil if the file is empty
	found  []pair     // as much of the path as the file has
	values any        // what the file means

	leaving int // the line of the item that is being removed, or 0
}

func openDraft(name string, data []byte, key string) (*draft, error) {
	d := &draft{name: name, data: data, path: strings.Split(key, ".")}
	if err := Decode(name, data, &d.values); err != nil {
		return nil, err
	}
	if d.text, _ = Text(data); d.text != "" && !strings.HasSuffix(d.text, "\n") {
		// A block of text that ends the file gains this line end too, as it would in most editors.
		d.text, d.values = d.text+"\n", nil
		if err := Decode(name, []byte(d.text), &d.values); err != nil {
			return nil, err
		}
	}
	d.root, _ = parse([]byte(d.text)) // it has just been decoded
	for node := d.root; node != nil && !isNull(node) && len(d.found) < len(d.path); {
		entries, problem := pairs(node, place{"what holds " + quoted(key), node.Line})
		if problem != nil {
			return nil, problem.in(name)
		}
		i := slices.IndexFunc(entries, func(p pair) bool { return p.key.Value == d.path[len(d.found)] })
		if i < 0 {
			break
		}
		d.found, node = append(d.found, entries[i]), entries[i].value
	}
	if n := len(d.found); n == len(d.path) && d.list() == nil && !isNull(d.found[n-1].value) {
		return nil, d.found[n-1].place().mismatch(d.found[n-1].value, "a list", "write it as [a, b]").in(name)
	}
	return d, nil
}

func (d *draft) list() *yaml.Node {
	if n := len(d.found); n == len(d.path) && d.found[n-1].value.Kind == yaml.SequenceNode {
		return d.found[n-1].value
	}
	return nil
}

func (d *draft) items() []any { return listAt(d.values, d.path) }

func listAt(value any, path []string) []any {
	for _, key := range path {
		mapping, _ := value.(map[string]any)
		value = mapping[key]
	}
	items, _ := value.([]any)
	return slices.Clone(items)
}

// settle returns the first text in which the list holds items and all else means
// what it did: one of the tries, or the document after a change to its tree.
func (d *draft) settle(items []any, tries []string, change func(list *yaml.Node)) ([]byte, error) {
	want := withList(d.values, d.path, items)
	means := func(text string) bool {
		var got any
		return Decode(d.name, []byte(text), &got) == nil && reflect.DeepEqual(withList(got, d.path, listAt(got, d.path)), want)
	}
	if i := slices.IndexFunc(tries, means); i >= 0 {
		return encodeLike(d.data, d.withComments(tries[i], means)), nil
	}
	if text := d.rewritten(change); means(text) {
		return encodeLike(d.data, d.withComments(text, means)), nil
	}
	return nil, Invalid(d.name, 1, "%s cannot be changed without changing something else in the file", quoted(strings.Join(d.path, "."))).
		WithHint("edit it by hand, or write the list out with no anchor or alias")
}

// withList returns a copy of value with items at path. No items and an empty list are the same.
func withList(value any, path []string, items []any) any {
	if len(path) == 0 {
		return append([]any{}, items...)
	}
	old, _ := value.(map[string]any)
	mapping := map[string]any{path[0]: withList(old[path[0]], path[1:], items)}
	for key, other := range old {
		if key != path[0] {
			mapping[key] = other
		}
	}
	return mapping
}

func (d *draft) rewritten(change func(list *yaml.Node)) string {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(d.text), &doc) != nil || len(doc.Content) == 0 {
		return ""
	}
	node := doc.Content[0]
	for _, key := range d.path {
		node = entryOf(node, key)
	}
	if isNull(node) {
		node.Kind, node.Tag, node.Value = yaml.SequenceNode, "", ""
	}
	if node.Kind != yaml.SequenceNode || d.list() != nil && len(node.Content) != len(d.list().Content) {
		return "" // the list is somewhere else, behind an alias
	}
	change(node)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if encoder.Encode(&doc) != nil {
		return ""
	}
	return out.String()
}

// entryOf returns the value of a key in a mapping, and adds a null one if there is none.
func entryOf(mapping *yaml.Node, key string) *yaml.Node {
	if isNull(mapping) {
		mapping.Kind, mapping.Tag, mapping.Value = yaml.MappingNode, "", ""
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	value := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	return value
}
