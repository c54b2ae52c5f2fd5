package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
)

func TestTheLibrarysSettings(t *testing.T) {
	got, err := load(t, "skills: {roots: [~/more], disabled: [security_reporter, sk_01]}\npacks: {disabled: [builtin]}\nplugins: {disabled: [plg_a]}\ntrusted: [/srv/shop]")
	require.NoError(t, err)
	assert.Equal(t, config.Library{
		Roots: []string{"~/more"}, DisabledSkills: []string{"security-reporter", "sk_01"},
		DisabledPacks: []string{"builtin"}, DisabledPlugins: []string{"plg_a"}, Trusted: []string{"/srv/shop"},
	}, got.Library)

	for text, why := range map[string]string{
		"skills:\n  root: [a]":             `:2: unknown key "root"; did you mean "roots"?`,
		"trustd: []":                       `did you mean "trusted"?`,
		"skills:\n  disabled: [PDF Tools]": `:2: "PDF Tools" is not a skill's name or id`,
		"skills: {waivers: [abc]}":         "64 hex digits",
		"plugins: {disabled: [tools]}":     "plg_",
		"trusted: [.]":                     "starts with",
	} {
		_, err := load(t, text)
		require.Error(t, err, text)
		assert.Contains(t, fault.From(err).Text(), why)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("workers: 2\nlimits: {output: 1MiB, command_timeout: 5s}\nskills: {roots: [~/more], disabled: [knots], waivers: []}\ntrusted: [/srv]")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := config.Parse("config.yaml", []byte(text))
		if err != nil {
			assert.Regexp(t, `^config\.yaml:\d+: `, fault.From(err).Message)
		}
		for _, dir := range got.Library.Trusted {
			assert.Regexp(t, "^~?/", dir)
		}
	})
}

func TestAProjectCanOnlyTurnSkillsOff(t *testing.T) {
	for _, text := range []string{"trusted: [/]", "skills: {roots: [/]}", "skills: {waivers: []}", "sandbox: none"} {
		_, err := config.ParseDisabled("remit.yaml", []byte(text))
		assert.ErrorContains(t, err, "unknown key", text)
	}
}
