// Package config reads a home's config.yaml. It checks each value and reports a
// bad one with its file and line. It applies no defaults: what the file leaves
// out is zero, for flags, the environment and each setting's owner to fill.
package config

import (
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress"
	"github.com/remit/remit/internal/skill"
)

// File is the name of the settings in a home.
const File = "config.yaml"

// Config is a home's settings. A zero value is unset.
type Config struct {
	Model   string // PROVIDER/NAME
	Sandbox string
	Workers int // delegations at once
	Limits  Limits
	Library Library
	Outside Outside
	// Models and SkillUse hold for each agent that does not set its own.
	Models   Models
	SkillUse skill.Rules
	Prices   map[string]event.Price // by model
	// AllowLoopback are the entries of a scope by which any user of a server may reach that machine itself.
	AllowLoopback []string
	// Tools are folders of programs for every command: absolute, or below "~/".
	Tools      []string
	TimeStamps Authority
}

// Authority is one of RFC 3161. Trust is a PEM file, from the home.
type Authority struct{ URL, Trust string }

// Limits bound what a worker's commands use. Sizes are in bytes.
type Limits struct {
	CommandTimeout    time.Duration // when the call names none
	MaxCommandTimeout time.Duration // the most that a call may ask for
	CommandMemory     int64
	CommandOutput     int64 // the most of a command's output that is stored
	FileSize          int64 // the largest file that a command may write
	CommandDisk       int64 // the most that one command may write
	Output            int64 // the most of /output that is stored
}

var sandboxes = []string{"auto", "bubblewrap", "landlock", "container", "none"}

type file struct {
	Model   yamlfile.Located[string]
	Sandbox yamlfile.Located[string]
	Workers yamlfile.Located[int]
	Limits  struct {
		CommandTimeout    yamlfile.Located[time.Duration] `yaml:"command_timeout"`
		MaxCommandTimeout yamlfile.Located[time.Duration] `yaml:"max_command_timeout"`
		CommandMemory     size                            `yaml:"command_memory"`
		CommandOutput     size                            `yaml:"command_output"`
		CommandDisk       size                            `yaml:"command_disk"`
		FileSize          size                            `yaml:"file_size"`
		Output            size
	}
	Library        libraryKeys                `yaml:",inline"`
	Outside        outsideKeys                `yaml:",inline"`
	Shared         Shared                     `yaml:",inline"`
	AllowLoopback  []yamlfile.Located[string] `yaml:"allow_loopback"`
	ContextWindows map[modelName]window       `yaml:"context_windows"`
	Tools          list
	TimeStamps     struct {
		URL   yamlfile.Located[string]
		Trust string
	} `yaml:"time_stamps"`
	Prices map[modelName]yamlfile.Located[price]
}

// Load reads home/config.yaml, which need not exist.
func Load(home string) (Config, error) {
	path := filepath.Join(home, File)
	data, err := yamlfile.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, nil
	} else if err != nil {
		return Config{}, fault.From(err)
	}
	return Parse(path, data)
}

// Parse is Load for a file in memory. Errors call it path.
func Parse(path string, data []byte) (Config, error) {
	var f file
	if err := yamlfile.Decode(path, data, &f); err != nil {
		return Config{}, err
	}
	if f.Sandbox.Value = strings.ToLower(f.Sandbox.Value); f.Sandbox.Value == "bwrap" { // the name of its program
		f.Sandbox.Value = "bubblewrap"
	}
	if err := f.check(path); err != nil {
		return Config{}, err
	}
	library, err := f.Library.settings(path)
	if err != nil {
		return Config{}, err
	}
	priced, err := prices(path, f.Prices)
	if err != nil {
		return Config{}, err
	}
	outside, err := f.Outside.settings(path)
	if err != nil {
		return Config{}, err
	}
	var loopback []string
	for _, typed := range f.AllowLoopback {
		entry, err := egress.Allowed(typed.Value)
		if err != nil {
			return Config{}, yamlfile.Invalid(path, typed.Line, "%s", fault.From(err).Message).WithHint("write it like localhost:3000")
		}
		loopback = append(loopback, entry)
	}
	c := checker{path: path}
	tools := c.each(f.Tools, `a path that starts with "/" or "~/"`, func(s string) bool { return filepath.IsAbs(s) || strings.HasPrefix(s, "~/") })
	if c.err != nil {
		return Config{}, c.err
	}
	stamps := f.TimeStamps.URL
	if address, err := url.Parse(stamps.Value); stamps.Value != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
		return Config{}, yamlfile.Invalid(path, stamps.Line, "the authority for time stamps needs a URL").WithHint("write it like https://tsa.example/")
	}
	return Config{TimeStamps: Authority{stamps.Value, f.TimeStamps.Trust}, Tools: tools, AllowLoopback: loopback, Model: f.Model.Value, Sandbox: f.Sandbox.Value, Workers: f.Workers.Value, Library: library, Outside: outside, Prices: priced, Limits: Limits{
		CommandTimeout:    f.Limits.CommandTimeout.Value,
		MaxCommandTimeout: f.Limits.MaxCommandTimeout.Value,
		CommandMemory:     int64(f.Limits.CommandMemory),
		CommandOutput:     int64(f.Limits.CommandOutput),
		CommandDisk:       int64(f.Limits.CommandDisk),
		FileSize:          int64(f.Limits.FileSize),
		Output:            int64(f.Limits.Output),
	}, Models: Models{f.Shared.Options(), f.ContextWindows}, SkillUse: f.Shared.Rules()}, nil
}

func (f *file) check(path string) error {
	const orDefault = "raise it, or remove the line to take the default"
	provider, name, _ := strings.Cut(f.Model.Value, "/")
	timeout, longest := f.Limits.CommandTimeout, f.Limits.MaxCommandTimeout
	switch {
	case f.Model.Value != "" && (provider == "" || name == ""):
		return yamlfile.Invalid(path, f.Model.Line, `"model" must be PROVIDER/NAME, not %q`, f.Model.Value).
			WithHint("write it like openai/NAME, anthropic/NAME or ollama/NAME")
	case f.Sandbox.Value != "" && !slices.Contains(sandboxes, f.Sandbox.Value):
		return yamlfile.Invalid(path, f.Sandbox.Line, "there is no sandbox %q", f.Sandbox.Value).
			WithHint("choose one of %s", strings.Join(sandboxes, ", "))
	case f.Workers.Line > 0 && f.Workers.Value < 1:
		return yamlfile.Invalid(path, f.Workers.Line, `"workers" must be at least 1`).WithHint(orDefault)
	case timeout.Line > 0 && timeout.Value == 0:
		return yamlfile.Invalid(path, timeout.Line, `"command_timeout" must be more than zero`).WithHint(orDefault)
	case longest.Line > 0 && longest.Value == 0:
		return yamlfile.Invalid(path, longest.Line, `"max_command_timeout" must be more than zero`).WithHint(orDefault)
	case longest.Line > 0 && timeout.Value > longest.Value:
		return yamlfile.Invalid(path, timeout.Line, `"command_timeout" is longer than "max_command_timeout" on line %d`, longest.Line).
			WithHint("lower the one or raise the other")
	}
	return f.Shared.Check(path)
}

// ToolsOf returns Tools for the user who has that home.
func (c Config) ToolsOf(home string) (dirs []string) {
	for _, dir := range c.Tools {
		if rest, personal := strings.CutPrefix(dir, "~/"); personal {
			dir = filepath.Join(home, rest)
		}
		dirs = append(dirs, filepath.Clean(dir))
	}
	return dirs
}
