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

func edit(name string, data []byte, key string, drop func(*yaml.Node) bool, add ...*yaml.Node) ([]byte, error) {
	var want map[string]any
	if err := Decode(name, data, &want); err != nil {
		return nil, err
	}
	text, _ := textfile.Decode(data)
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || want == nil {
		doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	path := strings.Split(key, ".")
	entries, problem := reach(doc.Content[0], path)
	if problem != nil {
		return nil, problem.in(name)
	}
	list, dropped := entries[len(path)-1].value, map[int]bool{}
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
	edited := encode(&doc)
	if lost := lostComments(text, edited, dropped); lost != "" {
		entries[0].key.HeadComment = strings.TrimSpace(entries[0].key.HeadComment + "\n" + lost)
		edited = encode(&doc)
	}
	if !reflect.DeepEqual(meaning(edited), with(want, path, items)) || lostComments(text, edited, dropped) != "" {
		return nil, Invalid(name, 1, "%s cannot be changed without changing something else in the file", format.Quote(key)).
			WithHint("edit it by hand, or write the list out with no anchor or alias")
	}
	e := textfile.Encoding(string(data))
	if original, _ := e.NewDecoder().String(string(data)); strings.Contains(original, "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	return e.NewEncoder().Bytes([]byte(edited))
}

// reach returns the entry of each key on the way to a list, and adds those that are missing.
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
		if way, node = append(way, entry), entry.value; isNull(node) && n == len(path)-1 {
			*node = yaml.Node{Kind: yaml.SequenceNode}
		} else if isNull(node) {
			*node = yaml.Node{Kind: yaml.MappingNode}
		}
	}
	if node.Kind != yaml.SequenceNode {
		return nil, way[len(way)-1].place().mismatch(node, "a list", "write it as [a, b]")
	}
	return way, nil
}

// with returns value with items at path.
func with(value any, path []string, items any) any {
	if len(path) == 0 {
		return items
	}
	mapping, _ := value.(map[string]any)
	if mapping == nil {
		mapping = map[string]any{}
	}
	mapping[path[0]] = with(mapping[path[0]], path[1:], items)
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
