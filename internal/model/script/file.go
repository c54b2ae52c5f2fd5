package script

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/model"
)

type session struct {
	Agent   yamlfile.Located[string] `yaml:"agent"`
	When    string                   `yaml:"when"`
	Replies []reply                  `yaml:"replies"`
}

type reply struct {
	Say   string                   `yaml:"say"`
	Calls []yamlfile.Located[call] `yaml:"calls"`
	Delay time.Duration            `yaml:"delay"`
}

type call struct {
	Tool string     `yaml:"tool"`
	Args *arguments `yaml:"args"`
}

// New returns the model scripted in the file at path.
func New(path string) (model.Client, error) {
	data, err := yamlfile.ReadFile(path)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.New(model.CodeNotFound, "cannot read the script %s: %w", path, unreadable.Err).
			WithHint("name it with --model script/PATH; an absolute path gives two slashes, as in script//tmp/replies.yaml")
	}
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is New for a script in memory. Errors call it name.
func Parse(name string, data []byte) (model.Client, error) {
	var file struct {
		Sessions []yamlfile.Located[session] `yaml:"sessions"`
	}
	if err := yamlfile.Decode(name, data, &file); err != nil {
		return nil, err
	}
	if len(file.Sessions) == 0 {
		return nil, yamlfile.Invalid(name, 1, "the script has no sessions").WithHint("list them under `sessions`, each with `agent` and `replies`")
	}
	c := &client{name: name}
	for _, s := range file.Sessions {
		if err := s.Value.check(name, s.Line); err != nil {
			return nil, err
		}
		c.sessions = append(c.sessions, s.Value)
	}
	return c, nil
}

func (s session) check(name string, line int) error {
	if s.Agent.Value == "" {
		return yamlfile.Invalid(name, line, "the session has no agent").WithHint(`give an agent's id, or "*" for any`)
	}
	for _, r := range s.Replies {
		for _, c := range r.Calls {
			if c.Value.Tool == "" {
				return yamlfile.Invalid(name, c.Line, "the call has no tool").WithHint("write it like {tool: exec, args: {command: ls}}")
			}
		}
	}
	return nil
}

// arguments is the text that a call sends.
type arguments string

// UnmarshalYAML takes a string as it is, so that a script can send what is not
// JSON, and writes a mapping as JSON.
func (a *arguments) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*a = arguments(node.Value)
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return errors.New("must be a mapping or a string")
	}
	var value any
	if err := yamlfile.DecodeNode(node, &value); err != nil {
		return err
	}
	var text strings.Builder
	if format.WriteJSON(&text, value, "") != nil {
		return errors.New("must hold only what JSON can, which .inf and .nan are not")
	}
	*a = arguments(strings.TrimSuffix(text.String(), "\n"))
	return nil
}
