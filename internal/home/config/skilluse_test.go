package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/skill"
)

func TestTheSettingsOfSkillsAtWork(t *testing.T) {
	got, err := load(t, `
context_window: 128k
context_windows:
  ollama/small:8b: 32,768
skill_use:
  activation: no
  narrow_tools: "true"
  web_search: mcp__web__find
  loads_per_turn: 1
  instruction_chars: 2_000
  catalog_entries: 3
  catalog_chars: 4
  skill_file_size: 5
  bundle_size: 6
  resource_size: 7KiB
  search_files: 8
  search_file_size: 9
  search_matches: 10
`)
	require.NoError(t, err)
	assert.Equal(t, []int{32_768, 128_000}, []int{got.Models.Of("ollama/small:8b").ContextWindow, got.Models.Of("openai/other").ContextWindow})
	want := skill.Rules{
		Activation: new(false), NarrowTools: new(true), WebSearch: "mcp__web__find", LoadsPerTurn: 1, InstructionChars: 2000, CatalogEntries: 3, CatalogChars: 4,
		SkillFileBytes: 5, BundleBytes: 6, ResourceBytes: 7 << 10, SearchFiles: 8, SearchFileBytes: 9, SearchMatches: 10,
	}
	assert.Equal(t, want, got.SkillUse.Complete(0))

	for text, cause := range map[string]string{
		"context_window: 128":                "at least 4000",
		"context_window: 128.000":            "whole number",
		"context_windows: {small: 8000}":     "PROVIDER/NAME",
		"skill_use: {loads_per_turn: 0}":     "from 1 up",
		"skill_use: {bundle_size: 1GiB}":     "above 32MiB",
		"skill_use: {skill_file_size: 2MiB}": "above 1MiB",
		"skill_use: {web_search: a b}":       "tool's name",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, "config.yaml:1: ", text)
		assert.ErrorContains(t, err, cause)
	}
}
