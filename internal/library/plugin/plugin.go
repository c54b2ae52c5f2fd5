// Package plugin reads a folder in the Agent Plugins 1.0.0 format, or in Claude Code's.
//
// It runs nothing, fetches nothing, and reads no file outside the folder. A
// fault in plugin.json refuses the plugin; one in mcp.json costs only the
// servers that it touches.
package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/textfile"
	"github.com/remit/remit/internal/base/yamlfile"
)

// SkillsFolder holds a plugin's skills, each in a folder directly below it.
const SkillsFolder = "skills"

const (
	manifestFile = "plugin.json"
	schemas      = "https://agent-plugins.org/schemas/1.0.0/"
)

// Plugin is what a folder declares.
type Plugin struct {
	Name        string   `json:"name"`
	Version     string   `json:"version,omitempty"`
	Description string   `json:"description,omitempty"`
	Servers     []Server `json:"mcpServers,omitempty"`
	// Warnings say what was passed over, and why.
	Warnings []string `json:"warnings,omitempty"`
	// Notes name the parts that are in order, and that Remit does not use.
	Notes []string `json:"notes,omitempty"`
	// SkillPaths are skills, or folders of them, outside the SkillsFolder. They and AgentFiles are relative, with slashes.
	SkillPaths []string `json:"-"`
	AgentFiles []string `json:"-"`
}

// Read reads the plugin in dir, or fails with plugin_invalid.
func Read(dir string) (Plugin, error) {
	var p Plugin
	root, err := filepath.EvalSymlinks(dir)
	if err == nil {
		if err = p.readManifest(root); err != nil && isClaudes(root) {
			return readClaudes(root)
		}
	}
	if unopened, ok := errors.AsType[*fs.PathError](err); ok {
		err = unopened.Err
	}
	if err != nil {
		return Plugin{}, fault.New("plugin_invalid", "%s: %v", manifestFile, err).
			WithHint(`a plugin's folder has a %s with "$schema": %q and a "name", or has Claude Code's %s`, manifestFile, schemas+"plugin.schema.json", claudeManifest)
	}
	if err := p.readServers(root); err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.warn("%s is passed over: %s", serversFile, strings.ReplaceAll(err.Error(), root+"/", ""))
	}
	return p, nil
}

func (p *Plugin) warn(format string, args ...any) {
	if len(p.Warnings) < 100 {
		p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
	}
}

func (p *Plugin) readManifest(root string) error {
	o, err := readObject(root, manifestFile, "plugin.schema.json")
	if err != nil {
		return err
	}
	var text string
	var author map[string]string
	err = errors.Join(
		o.take("name", &p.Name), o.take("version", &p.Version), o.take("description", &p.Description), o.take("author", &author),
		o.take("homepage", &text), o.take("repository", &text), o.take("license", &text), o.take("keywords", new([]string)),
	)
	if err != nil {
		return err
	}
	for key := range author {
		if key != "name" && key != "email" && key != "url" {
			return fmt.Errorf(`"author" has the unknown key %.60q`, key)
		}
	}
	if !validName(p.Name) {
		return fmt.Errorf("the name %.70q is not 1 to 64 lower-case letters and digits, joined by single hyphens or periods", p.Name)
	}
	if err := o.take("extensions", new(object)); err != nil {
		p.warn("%s: %v, and is passed over", manifestFile, err)
	}
	for _, key := range o.keys() {
		p.warn("%s: the unknown key %.60q is passed over", manifestFile, key)
	}
	return nil
}

func validName(name string) bool {
	return name != "" && len(name) <= 64 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == "" &&
		strings.Trim(name, "-.") == name && !strings.Contains(name, "--") && !strings.Contains(name, "..")
}

// object is a JSON object, whose keys are matched exactly and taken out as they are read.
type object map[string]json.RawMessage

// ReadFile reads a file of the plugin in root, which is a real path.
func ReadFile(root, name string) ([]byte, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil {
		return nil, err
	}
	if !inside(root, path) {
		return nil, errors.New("it is a link that leads out of the plugin")
	}
	data, err := yamlfile.ReadFile(path)
	if problem, ok := errors.AsType[*yamlfile.Problem](err); ok {
		return nil, problem
	} else if err != nil {
		return nil, err
	}
	if len(data) > 1<<20 {
		return nil, errors.New("it is larger than 1 MiB")
	}
	return data, nil
}

func readJSON(root, name string) (object, error) {
	data, err := ReadFile(root, name)
	if err != nil {
		return nil, err
	}
	text, _ := textfile.Decode(data)
	var o object
	err = json.Unmarshal([]byte(text), &o)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err)
	} else if err != nil {
		return nil, errors.New("it is not a JSON object")
	}
	return o, nil
}

func readObject(root, name, schema string) (object, error) {
	o, err := readJSON(root, name)
	if err != nil {
		return nil, err
	}
	var declared string
	if o.take("$schema", &declared) != nil || declared != schemas+schema {
		return nil, fmt.Errorf(`"$schema" is %.100q, which is not that of Agent Plugins 1.0.0`, declared)
	}
	return o, nil
}

func (o object) take(key string, into any) error {
	value, ok := o[key]
	if delete(o, key); ok && (string(value) == "null" || json.Unmarshal(value, into) != nil) {
		return fmt.Errorf("%q has a value of the wrong kind", key)
	}
	return nil
}

func (o object) keys() []string { return slices.Sorted(maps.Keys(o)) }

// closed fails if a key has not been taken.
func (o object) closed() error {
	if len(o) > 0 {
		return fmt.Errorf("it has the unknown key %.60q", o.keys()[0])
	}
	return nil
}

// inside reports whether path, with its links followed as far as it exists, is in root.
func inside(root, path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) && path != filepath.Dir(path) {
		return inside(root, filepath.Dir(path))
	}
	return err == nil && disk.Within(resolved, root)
}
