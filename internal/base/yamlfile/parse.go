package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/textfile"
)

const (
	maxDepth = 64
	// maxExpanded bounds a document with its aliases written out, where a node
	// counts as its text and nodeCost more.
	maxExpanded = 16 << 20
	nodeCost    = 32
)

// Parse returns the top node of the one document in data, or nil if there is
// none. The tree is within the limits, so it is safe to follow its aliases.
func Parse(name string, data []byte) (*yaml.Node, error) {
	node, problem := parse(data)
	if problem != nil {
		return nil, problem.in(name)
	}
	return node, nil
}

func parse(data []byte) (*yaml.Node, *Problem) {
	if len(data) > maxBytes {
		return nil, &Problem{Line: 1, Cause: "the file is larger than 1 MiB", Hint: "check that it is the right file, or shorten it", OverLimit: true}
	}
	text, badLine := textfile.Decode(data)
	if badLine > 0 {
		return nil, &Problem{Line: badLine, Cause: "this line is not UTF-8 text", Hint: "save the file as UTF-8"}
	}
	docs, err := documents(text)
	switch {
	case err != nil:
		return nil, syntaxProblem(text, err)
	case len(docs) == 0:
		return nil, nil
	case len(docs) > 1:
		return nil, problemAt(docs[1], "remove the --- above it", "a second document starts here, and the file may hold only one")
	}
	room := maxExpanded
	return docs[0], measure(docs[0], 0, &room)
}

// documents returns the top nodes of the first two documents that hold anything.
func documents(text string) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for len(docs) < 2 {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && !isNull(doc.Content[0]) {
			docs = append(docs, doc.Content[0])
		}
	}
	return docs, nil
}

func measure(node *yaml.Node, depth int, room *int) *Problem {
	if depth > maxDepth {
		return tooDeep(node.Line)
	}
	if *room -= nodeCost + len(node.Value); *room < 0 {
		return &Problem{Line: node.Line, Cause: "the file holds too many values once its aliases are written out", Hint: "use fewer values or aliases", OverLimit: true}
	}
	if node.Kind == yaml.AliasNode {
		problem := measure(node.Alias, depth+1, room)
		if problem != nil {
			problem.Line = node.Line
		}
		return problem
	}
	for _, child := range node.Content {
		if problem := measure(child, depth+1, room); problem != nil {
			return problem
		}
	}
	return nil
}

func tooDeep(line int) *Problem {
	return &Problem{
		Line:      line,
		Cause:     fmt.Sprintf("values are nested more than %d deep", maxDepth),
		Hint:      "flatten them, and check that no alias is inside its own anchor",
		OverLimit: true,
	}
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
