package provider

import (
	"strings"

	"charm.land/catwalk/pkg/catwalk"
)

// recent are the models that are newer than the catalogue, or whose prices have
// changed, as of December 2026. Later catalogues have them, but need Go 1.26.10:
// delete this file with that upgrade.
var recent = map[string][]catwalk.Model{
	"anthropic": append(claudes("", 0.1), entry("claude-mythos-5-1", 1_000_000, 128_000, upToMax, 10, 50, 12.5, 0.25)),
	"bedrock":   claudes("us.anthropic.", 0.2),
	"openai": {
		entry("gpt-6.1-sol", 1_050_000, 128_000, upToMax, 2, 10, 2.5, 0.1),
		entry("gpt-6.1-terra", 1_050_000, 128_000, upToMax, 1, 5, 1.25, 0.05),
		entry("gpt-6-astra", 1_050_000, 128_000, upToMax, 10, 50, 12.5, 1),
		entry("gpt-6-sol", 1_050_000, 128_000, "none "+upToMax, 2, 10, 2.5, 0.2),
		entry("gpt-6-luna", 1_050_000, 128_000, "none "+upToMax, 0.1, 0.5, 0.125, 0.01),
		entry("gpt-5.6-sol", 1_050_000, 128_000, "none "+upToMax, 4, 20, 5, 0.4),
		entry("gpt-5.6-terra", 1_050_000, 128_000, "none "+upToMax, 2, 12, 2.5, 0.2),
		entry("gpt-5.6-luna", 1_050_000, 128_000, "none "+upToMax, 0.2, 1.2, 0.25, 0.02),
	},
	"gemini": {
		entry("gemini-4-argon", 1_048_576, 65_536, "low medium high", 2, 10, 0, 0.1),
		entry("gemini-3.8-flash", 1_048_576, 65_536, "low medium high", 0.75, 3.75, 0, 0.075),
	},
}

const upToMax = "low medium high xhigh max"

func claudes(prefix string, sonnetCacheRead float64) []catwalk.Model {
	return []catwalk.Model{
		entry(prefix+"claude-fable-5-1", 1_000_000, 128_000, upToMax, 10, 50, 12.5, 0.25),
		entry(prefix+"claude-opus-5-5", 1_000_000, 128_000, upToMax, 4, 20, 5, 0.2),
		entry(prefix+"claude-sonnet-5-5", 1_000_000, 128_000, upToMax, 2, 10, 2.5, sonnetCacheRead),
	}
}

func entry(name string, window, output int64, efforts string, input, out, cacheWrite, cacheRead float64) catwalk.Model {
	return catwalk.Model{
		ID: name, ContextWindow: window, DefaultMaxTokens: output, ReasoningLevels: strings.Fields(efforts),
		CostPer1MIn: input, CostPer1MOut: out, CostPer1MInCached: cacheWrite, CostPer1MOutCached: cacheRead,
	}
}
