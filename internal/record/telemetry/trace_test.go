package telemetry

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/model"
)

// attributesOf are those of the one span that a session's event ends.
func attributesOf(t *testing.T, data event.Data) map[string]*commonpb.AnyValue {
	spans := newTrace(false).apply(event.Event{Run: "00", Session: "01", Hash: strings.Repeat("0", 64)}, data)
	require.Len(t, spans, 1)
	all := map[string]*commonpb.AnyValue{}
	for _, a := range spans[0].Attributes {
		all[a.Key] = a.Value
	}
	return all
}

func TestProvidersHaveTheConventionsNames(t *testing.T) {
	for ours, theirs := range map[string]string{
		"openai": "openai", "openai-responses": "openai", "anthropic": "anthropic", "ollama": "ollama", "azure": "azure.ai.openai",
		"bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai", "gemini": "gcp.gemini", "openrouter": "openrouter", "deepseek": "deepseek",
	} {
		got := attributesOf(t, event.AssistantMessage{Model: ours + "/team/large", Usage: &event.Usage{Input: 1, CacheWrite: 2}})
		assert.Equal(t, theirs, got["gen_ai.provider.name"].GetStringValue())
		assert.Equal(t, "team/large", got["gen_ai.request.model"].GetStringValue())
		assert.EqualValues(t, 2, got["gen_ai.usage.cache_write.input_tokens"].GetIntValue())
	}
}

func TestFinishReasons(t *testing.T) {
	for want, data := range map[string]event.Data{
		"stop":           event.AssistantMessage{Stop: string(model.StopDone)},
		"tool_call":      event.AssistantMessage{Stop: string(model.StopDone), Calls: []event.Call{{}}},
		"length":         event.ModelRetry{Failure: event.Failure{Code: model.CodeReplyTruncated}},
		"content_filter": event.TurnEnded{Request: "digest", Error: &event.Failure{Code: model.CodeRefused}},
		"error":          event.Compacted{Outline: model.CodeUnavailable, Usage: &event.Usage{Output: 3}},
		"":               event.ModelRetry{Failure: event.Failure{Code: model.CodeRateLimited}},
	} {
		var got string
		for _, reason := range attributesOf(t, data)["gen_ai.response.finish_reasons"].GetArrayValue().GetValues() {
			got += reason.GetStringValue()
		}
		assert.Equal(t, want, got)
	}
}
