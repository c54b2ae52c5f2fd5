package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
)

// streamed is the reply to one attempt, from a server that sends these events.
func streamed(t *testing.T, provider string, events ...string) (model.Reply, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, e := range events {
			if provider == "ollama" {
				fmt.Fprintln(w, e)
			} else {
				fmt.Fprintf(w, "data: %s\n\n", e)
			}
		}
	}))
	defer server.Close()
	client, req, err := open(t, provider+"/m", "OPENAI_BASE_URL="+server.URL, "OLLAMA_HOST="+server.URL, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=k")
	require.NoError(t, err)
	return client.Complete(t.Context(), req)
}

func TestOnlyAKnownGoodEndIsASuccess(t *testing.T) {
	for provider, c := range map[string]struct{ text, end, good string }{
		"openai": {`{"choices":[{"delta":{"content":"Half"}}]}`, `{"choices":[{"finish_reason":"WHY"}]}|[DONE]`, "stop"},
		"ollama": {`{"message":{"content":"Half"}}`, `{"done":true,"done_reason":"WHY"}`, "stop"},
		"anthropic": {
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Half"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"WHY"}}|{"type":"message_stop"}`, "end_turn",
		},
		"openai-responses": {
			`{"type":"response.output_item.done","item":{"type":"message","content":[{"type":"output_text","text":"Half"}]}}`,
			`{"type":"response.completed","response":{"status":"WHY"}}`, "completed",
		},
	} {
		ending := func(why string) (model.Reply, error) {
			return streamed(t, provider, strings.Split(c.text+"|"+strings.Replace(c.end, "WHY", why, 1), "|")...)
		}
		for _, why := range []string{c.good, ""} {
			reply, err := ending(why)
			require.NoError(t, err, provider)
			assert.Equal(t, []any{"Half", model.StopDone}, []any{reply.Text, reply.Stop}, provider)
		}
		reply, err := ending("network-error")
		assert.ErrorAs(t, err, new(*model.Transient), provider)
		assert.ErrorContains(t, err, "network-error", provider)
		assert.Empty(t, reply.Text, provider)

		_, err = streamed(t, provider, c.text)
		assert.ErrorAs(t, err, new(*model.Transient), "%s, with no end at all", provider)
	}
}

func TestTheCountsOfAResponseDoNotOverlap(t *testing.T) {
	reply, err := streamed(t, "openai-responses", `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},`+
		`"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}}}`)
	require.NoError(t, err)
	assert.Equal(t, model.Reply{Stop: model.StopLength, Usage: &model.Usage{Input: 10, Output: 7, CacheRead: 60, CacheWrite: 30}}, reply)
}

func TestAFullContextInsideAStreamIsKnownAsOne(t *testing.T) {
	for provider, said := range map[string]string{
		"openai-responses": `{"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"Too much."}}}`,
		"ollama":           `{"error":"the input length exceeds the context length"}`,
		"openai":           `{"error":{"message":"Invalid request: Your request exceeded model token limit: 262144"}}`,
	} {
		_, err := streamed(t, provider, said)
		assert.Equal(t, model.CodeContextFull, fault.Code(err), provider)
	}
}
