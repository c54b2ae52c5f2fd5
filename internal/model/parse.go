package model

import (
	"slices"
	"strings"
	"unicode"

	"github.com/remit/remit/internal/base/fault"
)

var providers = ProviderNames()

// Parse reads PROVIDER/NAME. NAME is all that follows the first slash, so it
// may hold more slashes, and colons.
func Parse(spec string) (Settings, error) {
	spec = strings.TrimSpace(spec)
	provider, name, _ := strings.Cut(spec, "/")
	provider, name = strings.ToLower(strings.TrimSpace(provider)), strings.TrimSpace(name)
	known := slices.Contains(providers, provider)
	switch {
	case spec == "":
		return Settings{}, fault.New(CodeInvalid, "no model is named").WithHint("%s", usage())
	case strings.ContainsFunc(spec, unicode.IsControl):
		return Settings{}, fault.New(CodeInvalid, "model %q holds a control character", spec).WithHint("%s", usage())
	case known && name == "":
		return Settings{}, fault.New(CodeInvalid, "model %q names only a provider", spec).WithHint("write %s/NAME", provider)
	case known:
		return Settings{Provider: provider, Name: name}, nil
	}
	err := fault.New(CodeInvalid, "model %q does not start with a known provider", spec)
	if meant := guess(spec); meant != "" {
		return Settings{}, err.WithHint("did you mean %q?", meant)
	}
	return Settings{}, err.WithHint("%s", usage())
}

func usage() string {
	return "write PROVIDER/NAME, where PROVIDER is one of " + strings.Join(providers, ", ") +
		"; for any other server with Chat Completions, use openai/NAME and set OPENAI_BASE_URL"
}

// guess returns the spec that was most likely meant, or "".
func guess(spec string) string {
	if at := strings.IndexAny(spec, `/:\ `); at > 0 && at < len(spec)-1 {
		provider := fault.Nearest(spec[:at], providers)
		// "llama3:8b" is a model with a tag, and not a misspelt "ollama".
		if provider != "" && (spec[at] == '/' || strings.EqualFold(provider, spec[:at])) {
			return provider + "/" + spec[at+1:]
		}
	}
	switch lower := strings.ToLower(spec); {
	case strings.HasSuffix(lower, ".yaml"), strings.HasSuffix(lower, ".yml"):
		return "script/" + spec
	case strings.Contains(lower, "/"):
		return ""
	case strings.Contains(lower, ":"):
		return "ollama/" + spec
	case strings.HasPrefix(lower, "claude-"):
		return "anthropic/" + spec
	case strings.HasPrefix(lower, "gpt-"):
		return "openai/" + spec
	case strings.HasPrefix(lower, "gemini-"):
		return "gemini/" + spec
	}
	return ""
}
