package config

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/skill"
)

// Shared are the keys that config.yaml and an agent's file both have.
type Shared struct {
	ContextWindow   window `yaml:"context_window"`
	MaxOutputTokens count  `yaml:"max_output_tokens"`
	ReasoningEffort effort `yaml:"reasoning_effort"`
	SkillUse        struct {
		Activation       *bool
		NarrowTools      *bool                  `yaml:"narrow_tools"`
		NamesOnly        *bool                  `yaml:"names_only"`
		WebSearch        toolName               `yaml:"web_search"`
		LoadsPerTurn     count                  `yaml:"loads_per_turn"`
		InstructionChars count                  `yaml:"instruction_chars"`
		CatalogEntries   count                  `yaml:"catalog_entries"`
		CatalogChars     count                  `yaml:"catalog_chars"`
		SkillFileSize    yamlfile.Located[size] `yaml:"skill_file_size"`
		BundleSize       yamlfile.Located[size] `yaml:"bundle_size"`
		ResourceSize     size                   `yaml:"resource_size"`
		SearchFiles      count                  `yaml:"search_files"`
		SearchFileSize   size                   `yaml:"search_file_size"`
		SearchMatches    count                  `yaml:"search_matches"`
	} `yaml:"skill_use"`
}

// Options are those for the model that the file sets.
func (s Shared) Options() event.ModelOptions {
	return event.ModelOptions{ContextWindow: int(s.ContextWindow), MaxOutputTokens: int(s.MaxOutputTokens), ReasoningEffort: string(s.ReasoningEffort)}
}

// Rules are those that the file sets.
func (s Shared) Rules() skill.Rules {
	u := s.SkillUse
	return skill.Rules{
		Activation: u.Activation, NarrowTools: u.NarrowTools, NamesOnly: u.NamesOnly, WebSearch: string(u.WebSearch),
		LoadsPerTurn: int(u.LoadsPerTurn), InstructionChars: int(u.InstructionChars),
		CatalogEntries: int(u.CatalogEntries), CatalogChars: int(u.CatalogChars),
		SkillFileBytes: int(u.SkillFileSize.Value), BundleBytes: int(u.BundleSize.Value), ResourceBytes: int(u.ResourceSize),
		SearchFiles: int(u.SearchFiles), SearchFileBytes: int(u.SearchFileSize), SearchMatches: int(u.SearchMatches),
	}
}

// Check refuses a limit that no skill of a library could reach.
func (s Shared) Check(path string) error {
	switch u := s.SkillUse; {
	case u.SkillFileSize.Value > skill.MaxFileBytes:
		return yamlfile.Invalid(path, u.SkillFileSize.Line, `"skill_file_size" cannot be above 1MiB, the most that the library reads`).WithHint("lower it, or remove the line")
	case u.BundleSize.Value > skill.MaxPackedBundleBytes:
		return yamlfile.Invalid(path, u.BundleSize.Line, `"bundle_size" cannot be above 32MiB, the most that the library reads`).WithHint("lower it, or remove the line")
	}
	return nil
}

// count is a positive whole number, as people write one: 48000, 48,000 or 48k.
type count int

func (c *count) UnmarshalText(text []byte) error {
	parts := regexp.MustCompile(`^(\d+|\d{1,3}(?:[,_ ]\d{3})+) ?([km]?)$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(string(text))))
	if parts != nil {
		n, err := strconv.ParseInt(strings.NewReplacer(",", "", "_", "", " ", "").Replace(parts[1]), 10, 32)
		if n *= map[string]int64{"": 1, "k": 1e3, "m": 1e6}[parts[2]]; err == nil && n > 0 && n <= 1e9 {
			*c = count(n)
			return nil
		}
	}
	return fault.New("yaml_invalid", "must be a whole number from 1 up, not %.60q", text).WithHint("write it like 8, 48000 or 128k")
}

type toolName string

func (t *toolName) UnmarshalText(text []byte) error {
	if *t = toolName(strings.TrimSpace(string(text))); !regexp.MustCompile(`^[\w.-]+$`).MatchString(string(*t)) {
		return fault.New("yaml_invalid", "must be a tool's name, not %.60q", text).WithHint("write it like mcp__search__query")
	}
	return nil
}
