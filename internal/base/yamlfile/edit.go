package yamlfile

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/base/textfile"
)

// Append returns data with item at the end of the list at key, such as
// "skills.disabled". It makes the list if there is none.
//
// Append and Remove write the document anew, so its spacing may change. They keep
// the file's encoding, and check that nothing but the list has changed its meaning.
// The only comment that may go is one on the line of an item that is removed.
func Append(name string, data []byte, key string, item any) ([]byte, error) {
	var node yaml.Node
	if err := node.Encode(item); err != nil {
		return nil, err
	}
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	return edit(name, data, key, func(*yaml.Node) bool { return false }, &node)
}

// Remove returns data without those items of the list at key that can be decoded as a T that matches.
func Remove[T any](name string, data []byte, key string, matches func(T) bool) ([]byte, error) {
	return edit(name, data, key, func(node *yaml.Node) bool {
		var item T
		return DecodeNode(node, &item) == nil && matches(item)
	})
}

// Set returns data with value at key, or with nil without the key. It keeps all else, as Append does.
func Set(name string, data []byte, key string, value any) ([]byte, error) {
	d, err := openDraft(name, data, key)
	if err != nil {
		return nil, err
	}
	entry := d.way[len(d.way)-1]
	var old any
	if err := DecodeNode(entry.value, &old); err == nil && reflect.DeepEqual(old, value) {
		return data, nil
	}
	if value == nil {
		holder := d.doc.Content[0]
		if len(d.way) > 1 {
			holder = d.way[len(d.way)-2].value
		}
		holder.Content = slices.DeleteFunc(holder.Content, func(n *yaml.Node) bool { return n == entry.key || n == entry.value })
		return d.write(nil, nil)
	}
	comment := entry.value.LineComment
	if err := entry.value.Encode(value); err != nil {
		return nil, err
	}
	entry.value.LineComment = comment
	return d.write(value, nil)
}

// draft is a document while the value of one key is changed.
type draft struct {
	name, key string
	data      []byte
	values    map[string]any
	doc       yaml.Node
	way       []pair // to the key
}

func openDraft(name string, data []byte, key string) (*draft, error) {
	d := &draft{name: name, key: key, data: data}
	if err := Decode(name, data, &d.values); err != nil {
		return nil, err
	}
	if text, _ := textfile.Decode(data); yaml.Unmarshal([]byte(text), &d.doc) != nil || d.values == nil {
		d.doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	var problem *Problem
	if d.way, problem = reach(d.doc.Content[0], strings.Split(key, ".")); problem != nil {
		return nil, problem.in(name)
	}
	return d, nil
}

func edit(name string, data []byte, key string, drop func(*yaml.Node) bool, add ...*yaml.Node) ([]byte, error) {
	d, err := openDraft(name, data, key)
	if err != nil {
		return nil, err
	}
	entry := d.way[len(d.way)-1]
	list, dropped := entry.value, map[int]bool{}
	if isNull(list) {
		*list = yaml.Node{Kind: yaml.SequenceNode}
	} else if list.Kind != yaml.SequenceNode {
		return nil, entry.place().mismatch(list, "a list", "write it as [a, b]").in(name)
	}
	for _, item := range list.Content {
		if drop(item) {
			dropped[item.Line] = true
		}
	}
	list.Content = append(slices.DeleteFunc(list.Content, drop), add...)
	var items any
	if err := DecodeNode(list, &items); err != nil || len(add)+len(dropped) == 0 {
		return data, err
	}
	return d.write(items, dropped)
}

// write encodes the draft, whose key must now have value. Only comments on the dropped lines may be lost.
func (d *draft) write(value any, dropped map[int]bool) ([]byte, error) {
	text, _ := textfile.Decode(d.data)
	edited := encode(&d.doc)
	if lost := lostComments(text, edited, dropped); lost != "" {
		above := d.way[0].key
		if value == nil {
			above = &d.doc
		}
		above.HeadComment = strings.TrimSpace(above.HeadComment + "\n" + lost)
		edited = encode(&d.doc)
	}
	if !reflect.DeepEqual(meaning(edited), with(d.values, strings.Split(d.key, "."), value)) || lostComments(text, edited, dropped) != "" {
		return nil, Invalid(d.name, 1, "%s cannot be changed without changing something else in the file", format.Quote(d.key)).
			WithHint("edit it by hand, or write the list out with no anchor or alias")
	}
	e := textfile.Encoding(string(d.data))
	if original, _ := e.NewDecoder().String(string(d.data)); strings.Contains(original, "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	return e.NewEncoder().Bytes([]byte(edited))
}

// reach returns the entry of each key on the way to a value, and adds those that are missing.
func reach(node *yaml.Node, path []string) (way []pair, _ *Problem) {
	for n, key := range path {
		entries, problem := pairs(node, place{"what holds " + format.Quote(key), node.Line})
		if problem != nil {
			return nil, problem
		}
		entry := pair{&yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{Kind: yaml.ScalarNode}}
		if i := slices.IndexFunc(entries, func(p pair) bool { return p.key.Value == key }); i >= 0 {
			entry = entries[i]
		} else {
			node.Content = append(node.Content, entry.key, entry.value)
		}
		if way, node = append(way, entry), entry.value; isNull(node) && n < len(path)-1 {
			*node = yaml.Node{Kind: yaml.MappingNode}
		}
	}
	return way, nil
}

// with returns value with items at path, or with nil without that key.
func with(value any, path []string, items any) any {
	if len(path) == 0 {
		return items
	}
	mapping, _ := value.(map[string]any)
	if mapping == nil {
		mapping = map[string]any{}
	}
	if mapping[path[0]] = with(mapping[path[0]], path[1:], items); mapping[path[0]] == nil {
		delete(mapping, path[0])
	}
	return mapping
}

// meaning is the values of a document, or the error that keeps it from having any.
func meaning(text string) (values any) {
	if err := Decode("", []byte(text), &values); err != nil {
		return err
	}
	return values
}

func encode(doc *yaml.Node) string {
	simplify(doc)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(doc) // a text that is cut short has another meaning
	return out.String()
}

// simplify takes out what the encoder would write wrongly: a folded text of several
// lines, and a comment between a key and its brackets, which then counts as lost.
func simplify(node *yaml.Node) {
	if node.Style&yaml.FoldedStyle != 0 && strings.Contains(strings.TrimSuffix(node.Value, "\n"), "\n") {
		node.Style = yaml.LiteralStyle
	}
	for i, child := range node.Content {
		if simplify(child); i%2 == 1 && child.Kind != yaml.ScalarNode && (child.Style&yaml.FlowStyle != 0 || len(child.Content) == 0) {
			node.Content[i-1].LineComment = ""
		}
	}
}
