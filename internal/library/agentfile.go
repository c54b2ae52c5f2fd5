package library

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/textfile"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/presets"
)

// rootID is how the log and scripts name the root, so no agent may have it.
const rootID = "root"

func validAgentID(id string) bool {
	const alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	return id != "" && len(id) <= 128 && strings.Contains(alphanumeric, id[:1]) && strings.Trim(id, alphanumeric+"_.-") == ""
}

// agentFiles are the files by id.
type agentFiles struct {
	builtIn, plugins map[string]*agentFile
	shared, user     agentFolder
}

// agentFolder has two sets, so that a file in YAML can extend the one in Markdown that has its id.
type agentFolder struct{ markdown, yaml map[string]*agentFile }

// sets returns them so that each overrides those before it.
func (a agentFiles) sets() []map[string]*agentFile {
	return []map[string]*agentFile{a.builtIn, a.plugins, a.shared.markdown, a.shared.yaml, a.user.markdown, a.user.yaml}
}

// agentFile is one agent as it is written, before "extends" is applied.
type agentFile struct {
	path   string // from the home
	err    *fault.Error
	digest string // of its text, if they could be read
	// Only a file in Markdown has these.
	tools ToolLimit
	notes []string

	Description  string
	Extends      yamlfile.Located[string]
	Prompt       string
	Model        yamlfile.Located[string]
	Temperature  yamlfile.Located[float64]
	Skills       []yamlfile.Located[Ref]
	Revoked      []yamlfile.Located[Ref]
	Servers      []yamlfile.Located[string] `yaml:"mcp_servers"`
	Integrations []yamlfile.Located[string]
	Labels       []yamlfile.Located[string]
	Reviews      yamlfile.Located[bool] `yaml:"reviews_findings"`
	Shared       config.Shared          `yaml:",inline"`
}

// Ref names what is granted: a skill, or every skill of a pack. In a file it is
// a name, {type: skill, id: NAME} or {type: pack, id: NAME}.
type Ref struct {
	Name string
	Pack bool
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Ref) UnmarshalYAML(node *yaml.Node) error {
	var long struct{ Type, ID string }
	if node.Kind != yaml.MappingNode {
		long.ID = node.Value
	} else if err := yamlfile.DecodeNode(node, &long); err != nil {
		return err
	}
	const hint = "write a skill's name, {type: skill, id: NAME} or {type: pack, id: NAME}"
	switch *r = (Ref{strings.TrimSpace(long.ID), long.Type == "pack"}); {
	case long.Type != "" && long.Type != "skill" && !r.Pack:
		return fault.New("yaml_invalid", "has the unknown type %q", long.Type).WithHint(hint)
	case r.Name == "":
		return fault.New("yaml_invalid", "names no skill").WithHint(hint)
	}
	return nil
}

// MarshalYAML implements yaml.Marshaler.
func (r Ref) MarshalYAML() (any, error) {
	if r.Pack {
		return struct{ Type, ID string }{"pack", r.Name}, nil
	}
	return r.Name, nil
}

func (r Ref) canonical() Ref {
	if !r.Pack {
		r.Name, _ = skill.Canonical(r.Name)
	}
	return r
}

func (r Ref) String() string {
	if r.Pack {
		return "pack " + r.Name
	}
	return r.Name
}

var builtInAgents = sync.OnceValues(func() (map[string]*agentFile, error) {
	entries, err := fs.ReadDir(presets.Agents(), ".")
	return readAgents(builtInLabel, entries, func(name string) ([]byte, error) { return fs.ReadFile(presets.Agents(), name) }).yaml, err
})

// listAgentFiles fails if the folder cannot be listed: to go on would run
// agents in place of their overrides.
func listAgentFiles(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && (!errors.Is(err, fs.ErrNotExist) || disk.IsLink(dir)) {
		return nil, fault.New("agents_unreadable", "the agents cannot be listed: %w", err).WithHint("make %s a folder that you can read, or remove it", dir)
	}
	return entries, nil
}

func readAgentFiles(dir string) (files agentFiles, err error) {
	entries, err := listAgentFiles(dir)
	if err != nil {
		return files, err
	}
	files.shared = readAgents(store.Agents, entries, func(name string) ([]byte, error) { return yamlfile.ReadFile(filepath.Join(dir, name)) })
	files.builtIn, err = builtInAgents()
	return files, err
}

func readAgents(label string, entries []fs.DirEntry, read func(name string) ([]byte, error)) agentFolder {
	folder := agentFolder{map[string]*agentFile{}, map[string]*agentFile{}}
	for _, entry := range entries {
		name := entry.Name()
		if !store.IsAgentFile(name) {
			continue
		}
		id, f := strings.TrimSuffix(name, filepath.Ext(name)), &agentFile{path: label + "/" + name}
		if !isMarkdown(name) {
			f.err = f.load(read)
			f.addTo(folder.yaml, id)
		} else if data, err := read(name); err != nil {
			f.err = f.unread(err)
			f.addTo(folder.markdown, id)
		} else if id, f = readSubagent(f.path, data, nil); f != nil {
			f.addTo(folder.markdown, id)
		}
	}
	return folder
}

// digestOfText is the same in every encoding.
func digestOfText(data []byte) string {
	text, _ := textfile.Decode(data)
	return event.Digest([]byte(text))
}

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// addTo puts the file in a set, as broken if it cannot have that id.
func (f *agentFile) addTo(files map[string]*agentFile, id string) {
	switch {
	case id == rootID:
		f.err = f.invalid(1, "the id %q is reserved for the agent that delegates", id).WithHint("rename the file")
	case !validAgentID(id):
		f.err = f.invalid(1, "the file's name %q cannot be an agent's id", id).WithHint("rename the file, with only ASCII letters, digits, - and _")
	case files[id] != nil:
		f.err = f.invalid(1, "agent %q is also defined in %s", id, files[id].path).WithHint("keep one of the two files")
	}
	files[id] = f
}

func (f *agentFile) unread(err error) *fault.Error {
	if problem, ok := errors.AsType[*yamlfile.Problem](err); ok {
		return yamlfile.Invalid(f.path, problem.Line, "%s", problem.Cause).WithHint("%s", problem.Hint)
	}
	if unopened, ok := errors.AsType[*fs.PathError](err); ok {
		return f.invalid(1, "the file cannot be read: %v", unopened.Err).WithHint("check its permissions, and where it leads if it is a link")
	}
	return fault.From(err)
}

func (f *agentFile) load(read func(name string) ([]byte, error)) *fault.Error {
	data, err := read(path.Base(f.path))
	if err != nil {
		return f.unread(err)
	}
	f.digest, err = digestOfText(data), yamlfile.Decode(f.path, data, f)
	if err == nil {
		err = f.Shared.Check(f.path)
	}
	if err != nil {
		return fault.From(err)
	}
	f.Description, f.Prompt = strings.TrimSpace(f.Description), strings.TrimSpace(f.Prompt)
	return f.check()
}

func (f *agentFile) check() *fault.Error {
	for _, label := range f.Labels {
		if err := event.CheckLabel(label.Value); err != nil {
			return f.invalid(label.Line, "%w", err).WithHint("rename it here and on the workers")
		}
	}
	provider, model, _ := strings.Cut(f.Model.Value, "/")
	inRange := f.Temperature.Value >= 0 && f.Temperature.Value <= 2
	switch {
	case f.Description == "" && f.Extends.Value == "":
		return f.invalid(1, "the agent has no description").WithHint(`add "description: " and say what it is for; the root chooses agents by that`)
	case f.Model.Value != "" && (provider == "" || model == ""):
		return f.invalid(f.Model.Line, `"model" must be PROVIDER/NAME, not %q`, f.Model.Value).
			WithHint("write it like openai/NAME, or remove the line to use the run's model")
	case !inRange:
		return f.invalid(f.Temperature.Line, `"temperature" must be from 0 to 2`).WithHint("change it, or remove the line")
	}
	return nil
}

func (f *agentFile) invalid(line int, format string, args ...any) *fault.Error {
	return fault.New("agent_invalid", "%s:%d: "+format, append([]any{f.path, line}, args...)...)
}
