// Package engagement reads the file that gives a run its rules and its steps.
//
// Whatever is unclear in it is refused with its line, before anything runs. What
// it returns has one spelling, and is what the log then holds.
package engagement

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/base/yamlfile"
)

// Schema is the file's JSON Schema, for editors.
//
//go:embed engagement.schema.json
var Schema string

// Engagement is a file, checked. Its paths are absolute.
type Engagement struct {
	File                        string
	Objective, Workspace, Model string
	Heading                     event.Heading
	Rules                       event.Rules
	// Lines say where "workspace", "model", "approvals" and "scope.window" stand.
	Lines map[string]int
	// Steps are in an order in which each comes after those that it waits for.
	Steps []Step
}

type file struct {
	Schema                 string `yaml:"$schema"`
	Objective              string
	Project, Title, Client string
	Workspace              yamlfile.Located[workspace]
	Model                  yamlfile.Located[string]
	Image                  string
	Scope                  yamlfile.Located[*scope]
	Secrets                logins
	Tools                  list[yamlfile.Located[string]]
	Budget                 budget
	Approvals              yamlfile.Located[approvals]
	Steps                  []yamlfile.Located[step]
}

// Load reads an engagement. A relative path in it starts from the file's folder.
func Load(path string) (*Engagement, error) {
	data, err := yamlfile.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New("file_not_found", "there is no engagement file %s", path)
	} else if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return parse(source{name: path, dir: dir, open: os.OpenFile}, data)
}

// Parse is Load for a file in memory, which errors call name. It may come from another user, so the files that it names must lie in dir.
func Parse(name, dir string, data []byte) (*Engagement, error) {
	return parse(source{name: name, dir: dir, open: func(path string, flag int, mode fs.FileMode) (*os.File, error) {
		root, err := os.OpenRoot(cmp.Or(dir, "."))
		if err != nil {
			return nil, err
		}
		defer root.Close()
		if inside, err := filepath.Rel(dir, path); err == nil {
			path = inside
		}
		return root.OpenFile(path, flag, mode)
	}}, data)
}

// source is an engagement's file, and the way to those that it names.
type source struct {
	name, dir string
	open      func(string, int, fs.FileMode) (*os.File, error)
}

func (s source) path(typed string) string {
	if typed == "" || filepath.IsAbs(typed) {
		return typed
	}
	return filepath.Join(s.dir, typed)
}

const maxNamedFile = 4 << 20

func (s source) read(named yamlfile.Located[string]) ([]byte, error) {
	data, err := textfile.Load(s.open, s.path(named.Value), maxNamedFile)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	} else if len(data) > maxNamedFile {
		err = fmt.Errorf("it has more than %d MiB", maxNamedFile>>20)
	}
	if err != nil {
		return nil, yamlfile.Invalid(s.name, named.Line, "%.200s cannot be read: %v", named.Value, err).
			WithHint("its path starts from the engagement's folder; on a server it must lie in the server's workspace")
	}
	return data, nil
}

func parse(src source, data []byte) (e *Engagement, err error) {
	name, from := src.name, src.path
	var f file
	if err := yamlfile.Decode(name, data, &f); err != nil {
		return nil, err
	}
	if strings.TrimSpace(f.Objective) == "" {
		return nil, yamlfile.Invalid(name, 1, `"objective" is missing`).WithHint("say in a sentence what the run is for")
	}
	e = &Engagement{File: name, Objective: strings.TrimSpace(f.Objective), Workspace: from(f.Workspace.Value.Path), Model: f.Model.Value}
	e.Lines = map[string]int{"workspace": f.Workspace.Line, "model": f.Model.Line, "approvals": f.Approvals.Line}
	if e.Heading, err = TidyHeading(event.Heading{Project: f.Project, Title: f.Title, Client: f.Client}); err != nil {
		return nil, yamlfile.Invalid(name, 1, "%s", err.Error())
	}
	if script, ok := strings.CutPrefix(e.Model, "script/"); ok {
		e.Model = "script/" + from(script)
	}
	e.Rules = event.Rules{Writable: f.Workspace.Value.Writable, ShowCredentials: f.Workspace.Value.ShowCredentials, Budget: f.Budget.event(), Image: event.Image{Name: strings.TrimSpace(f.Image)}}
	if f.Scope.Line > 0 {
		if e.Rules.Scope, err = f.Scope.Value.event(src, f.Scope.Line); err != nil {
			return nil, err
		}
		e.Lines["scope.window"] = f.Scope.Value.Window.Line
	}
	if e.Rules.Logins, err = f.Secrets.event(name, e.Rules.Scope); err != nil {
		return nil, err
	}
	for _, tool := range f.Tools {
		if rest, personal := strings.CutPrefix(tool.Value, "~/"); personal || tool.Value == "~" {
			home, _ := os.UserHomeDir() // without one, no such folder is found
			tool.Value = filepath.Join("/", home, strings.TrimPrefix(rest, "~"))
		}
		e.Rules.Tools, e.Lines["tools"] = append(e.Rules.Tools, filepath.Clean(from(tool.Value))), tool.Line
	}
	if e.Rules.Approvals, err = f.Approvals.Value.event(name); err != nil {
		return nil, err
	}
	e.Steps, err = order(name, f.Steps)
	return e, err
}

const maxHeading = 200

// TidyHeading puts each part on one line.
func TidyHeading(h event.Heading) (event.Heading, error) {
	for name, part := range map[string]*string{"project": &h.Project, "title": &h.Title, "client": &h.Client} {
		if *part = strings.Join(strings.Fields(*part), " "); utf8.RuneCountInString(*part) > maxHeading {
			return h, fault.New("usage", "the %s has more than %d characters", name, maxHeading)
		}
	}
	return h, nil
}

// workspace is a path, or a mapping.
type workspace struct {
	Path            string
	Writable        bool
	ShowCredentials bool `yaml:"show_credentials"`
}

func (w *workspace) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return yamlfile.DecodeNode(node, &w.Path)
	}
	type plain workspace
	return yamlfile.DecodeNode(node, (*plain)(w))
}

// list is one value, or a list of them.
type list[T any] []T

func (l *list[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		node = &yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{node}}
	}
	return yamlfile.DecodeNode(node, (*[]T)(l))
}

func mustBe(what string, text []byte, hint string) error {
	return fault.New("yaml_invalid", "must be %s, not %.60q", what, text).WithHint("%s", hint)
}
