package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
)

func load(t *testing.T, text string) (config.Config, error) {
	t.Helper()
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, "config.yaml"), []byte(text), 0o600))
	return config.Load(home)
}

func TestAnAbsentFileSetsNothing(t *testing.T) {
	got, err := config.Load(filepath.Join(t.TempDir(), "not-yet"))
	require.NoError(t, err)
	assert.Zero(t, got)
}

func TestEverySetting(t *testing.T) {
	got, err := load(t, `
model: openai/team/large
sandbox: bwrap
workers: 3
limits:
  command_timeout: 90s
  max_command_timeout: 10 minutes
  command_memory: 2GiB
  command_output: 512 MB
  file_size: 1.5g
  output: 1_000_000
`)
	require.NoError(t, err)
	assert.Equal(t, config.Config{Model: "openai/team/large", Sandbox: "bubblewrap", Workers: 3, Limits: config.Limits{
		CommandTimeout: 90 * time.Second, MaxCommandTimeout: 10 * time.Minute,
		CommandMemory: 2 << 30, CommandOutput: 512e6, FileSize: 3 << 29, Output: 1e6,
	}}, got)
}

func TestBadValuesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nmodel: large":                      `2: "model" must be PROVIDER/NAME`,
		"sandbox: docker":                     `1: there is no sandbox "docker"; choose one of auto,`,
		"workers: 0":                          `1: "workers" must be at least 1`,
		"worker: 2":                           `1: unknown key "worker"; did you mean "workers"?`,
		"limits:\n  output: lots":             `2: "output" must be a size above zero, not "lots"; write a number and a unit`,
		"limits:\n  output: 3 parsecs":        `2: "output" must be a size`,
		"limits:\n  output: -1MB":             `2: "output" must be a size`,
		"limits:\n  output: 0":                `2: "output" must be a size`,
		"limits:\n  output: 99999999TiB":      `2: "output" must be a size`,
		"limits:\n  command_timeout: 90":      `2: "command_timeout" must be a length of time`,
		"limits:\n  command_timeout: 0s":      `2: "command_timeout" must be more than zero`,
		"limits:\n  max_command_timeout: 0 s": `2: "max_command_timeout" must be more than zero`,
		"limits:\n  max_command_timeout: 1m\n  command_timeout: 2m": `3: "command_timeout" is longer than "max_command_timeout" on line 2`,
	} {
		_, err := load(t, text)
		require.Equal(t, "yaml_invalid", fault.Code(err), text)
		assert.Contains(t, fault.From(err).Text(), "config.yaml:"+want)
	}
}
