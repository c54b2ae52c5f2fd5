// Package yamlfile reads the YAML that people type, and edits it.
//
// A file gives the same result with CRLF, and in any encoding that its byte-order mark names.
// Its size, its nesting and what its aliases expand to are bounded. Every fault
// in it is a *fault.Error with the code yaml_invalid, reads "name:line: cause"
// in the file's own terms, and wraps a *Problem.
package yamlfile

import (
	"errors"
	"fmt"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
)

const maxBytes = 1 << 20

// Decode stores the document in data in the value that into points to. An empty
// file and a key with no value change nothing; a key with no field is an error.
//
// Fields are named as yaml.v3 names them. An error from a type's UnmarshalYAML
// or UnmarshalText is reported at its value's line, after its key, and keeps its
// hint: word it to follow the key, as in "must be a size".
func Decode(name string, data []byte, into any) error {
	node, err := Parse(name, data)
	if err != nil || node == nil {
		return err
	}
	var problem *Problem
	if err = DecodeNode(node, into); errors.As(err, &problem) {
		return problem.in(name)
	}
	return err
}

// ReadFile reads a file for Decode. It does not wait on a FIFO, and reads no
// more of a huge file than Decode needs to refuse it.
func ReadFile(path string) ([]byte, error) {
	data, err := textfile.Load(os.OpenFile, path, maxBytes)
	if errors.Is(err, textfile.ErrIrregular) {
		return nil, (&Problem{Line: 1, Cause: "this is not a regular file", Hint: "put a YAML file in its place"}).in(path)
	}
	return data, err
}

// Located is a value with the line of its key, or of its place in a list, for
// checks that are made after decoding. Line is 0 if the file has no such value.
type Located[T any] struct {
	Value T
	Line  int
}

func (l *Located[T]) locate(line int) any {
	l.Line = line
	return &l.Value
}

// Problem is what is wrong with a file, and where.
type Problem struct {
	Line  int
	Cause string
	Hint  string
	// OverLimit marks a file that is too large or too complex, not malformed.
	OverLimit bool
}

func (p *Problem) Error() string { return p.Cause }

func (p *Problem) in(name string) *fault.Error {
	return fault.New("yaml_invalid", "%s:%d: %w", name, p.Line, p).WithHint("%s", p.Hint)
}

// Invalid is the error for a value that decoded well but cannot be used.
func Invalid(name string, line int, format string, args ...any) *fault.Error {
	return (&Problem{Line: line, Cause: fmt.Sprintf(format, args...)}).in(name)
}

func problemAt(node *yaml.Node, hint, format string, args ...any) *Problem {
	return &Problem{Line: node.Line, Cause: fmt.Sprintf(format, args...), Hint: hint}
}
