package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

func TestParse(t *testing.T) {
	for spec, want := range map[string]model.Settings{
		"openai/meta/llama-4:free": {Provider: "openai", Name: "meta/llama-4:free"},
		" Anthropic/Claude-X\n":    {Provider: "anthropic", Name: "Claude-X"},
		"ollama/qwen3:8b":          {Provider: "ollama", Name: "qwen3:8b"},
		"script//tmp/a b.yaml":     {Provider: "script", Name: "/tmp/a b.yaml"},
	} {
		got, err := model.Parse(spec)
		require.NoError(t, err, spec)
		assert.Equal(t, want, got)
	}
}

func TestParseNamesTheWayOut(t *testing.T) {
	for spec, hint := range map[string]string{
		"":                "PROVIDER/NAME",
		"openai":          "write openai/NAME",
		"ollama/":         "write ollama/NAME",
		"antropic/big":    `did you mean "anthropic/big"?`,
		"openai:small":    `did you mean "openai/small"?`,
		"llama3:8b":       `did you mean "ollama/llama3:8b"?`,
		"claude-x":        `did you mean "anthropic/claude-x"?`,
		"./demo/run.yaml": `did you mean "script/./demo/run.yaml"?`,
		"mistralai/chat":  "OPENAI_BASE_URL",
		"openai/a\x1bb":   "PROVIDER/NAME",
	} {
		_, err := model.Parse(spec)
		require.Equal(t, "model_invalid", fault.Code(err), spec)
		assert.Contains(t, fault.From(err).Hint, hint)
	}
}
