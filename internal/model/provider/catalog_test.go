package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/modeltest"
)

func listedAt(t *testing.T, spec, address string) model.Info {
	settings, err := model.Parse(spec)
	require.NoError(t, err)
	return Listed(settings, func(string) string { return address })
}

func TestCachedPricesAreReadWhicheverWayTheCatalogueHasThem(t *testing.T) {
	for spec, want := range map[string]model.Price{
		"anthropic/claude-opus-5":                  {Input: 5, Output: 25, CacheRead: 0.5, CacheWrite: 6.25},
		"anthropic/claude-haiku-4-5":               {Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25},
		"vertex/claude-haiku-4-5@20251001":         {Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25},
		"bedrock/global.anthropic.claude-opus-5-5": {Input: 4, Output: 20, CacheRead: 0.2, CacheWrite: 5},
		"bedrock/eu.anthropic.claude-opus-5":       {Input: 5.5, Output: 27.5, CacheRead: 0.55, CacheWrite: 6.875},
		"openai/gpt-5.5-2026-04-23":                {Input: 5, Output: 30, CacheRead: 0.5, CacheWrite: 5},
		"openai/gpt-4o":                            {Input: 2.5, Output: 10, CacheRead: 1.25, CacheWrite: 2.5},
		"openai/gpt-5.5-pro":                       {Input: 30, Output: 180, CacheRead: 30, CacheWrite: 30},
		"gemini/gemini-3.7-flash":                  {Input: 0.75, Output: 3.75, CacheRead: 0.075, CacheWrite: 0.75},
	} {
		assert.Equal(t, model.Fact[model.Price]{Value: want, Source: model.FromCatalog}, listedAt(t, spec, "").Price, spec)
	}
}

func TestAModelIsNotTakenForOneWithALikeName(t *testing.T) {
	for _, spec := range []string{"anthropic/claude-opus-5-9", "openai/gpt-5.5-nano", "openai/gpt", "ollama/gpt-5", "script/gpt-5"} {
		assert.False(t, listedAt(t, spec, "").Price.Known(), spec)
	}
}

func TestACompatibleServerHasItsOwnList(t *testing.T) {
	name := catalogs()["xai"][0].ID
	assert.True(t, listedAt(t, "openai/"+name, "https://api.x.ai/v1").ContextWindow.Known())
	assert.Zero(t, listedAt(t, "openai/"+name, "http://box/v1"))
	assert.Equal(t, 128, listedAt(t, "openai/"+name, "").MaxTools)
}

func TestTheServerIsTrustedOverTheCatalogue(t *testing.T) {
	for spec, want := range map[string]string{
		"anthropic/claude-sonnet-4-6":          "{1000000 server} {128000 server} {[low medium high max] server} catalog",
		"anthropic/claude-haiku-4-5":           "{200000 server} {64000 server} {[] server} catalog",
		"anthropic/claude-fable-5-2":           "{1000000 server} {128000 server} {[low medium high xhigh max] server} ",
		"openai-responses/gpt-6-astra":         "{1050000 catalog} {128000 catalog} {[low medium high xhigh max] catalog} catalog",
		"openrouter/anthropic/claude-opus-5.5": "{1000000 server} {128000 server} {[] } ",
		"ollama/llama3.2":                      "{32768 server} {131072 server} {[] server} ",
		"openai/unheard-of":                    "{0 } {0 } {[] } ",
	} {
		client, _, err := open(t, spec, start(t, spec, modeltest.Say(""), nil).Env()...)
		require.NoError(t, err)
		info := model.Describe(t.Context(), client)
		assert.Equal(t, want, fmt.Sprintf("%v %v %v %s", info.ContextWindow, info.OutputLimit, info.Efforts, info.Price.Source), spec)
	}
}

func TestWhatServersSayOfTheirModels(t *testing.T) {
	for _, c := range []struct {
		spec, said string
		window     int
		price      model.Price
	}{
		{spec: "openai/any", said: `{"data":[{"id":"a.gguf","meta":{"n_ctx":4096,"n_ctx_train":8192}}]}`, window: 4096},
		{spec: "openai/b", said: `{"data":[{"id":"a","max_model_len":1},{"id":"b","max_model_len":9000}]}`, window: 9000},
		{spec: "openai/b", said: `{"data":[{"id":"a","max_model_len":1}]}`},
		{spec: "openai/b", said: `<html>`},
		{spec: "openai/b", said: `{"data":[{"id":"b","context_length":"lots","pricing":{"prompt":"-1","completion":"-1"}}]}`},
		{
			spec: "openai/b", said: `{"data":[{"id":"b","context_length":5000,"pricing":{"prompt":"0.000002","completion":"0.000008","input_cache_read":"0.0000005"}}]}`,
			window: 5000, price: model.Price{Input: 2, Output: 8, CacheRead: 0.5, CacheWrite: 2},
		},
		{spec: "ollama/b", said: `{"model_info":{"general.architecture":"x","x.context_length":8192}}`, window: 8192},
		{spec: "ollama/b", said: `{"parameters":"stop  a\nnum_ctx   65536","model_info":{"general.architecture":"x","x.context_length":262144}}`, window: 65536},
	} {
		asked := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			asked++
			fmt.Fprint(w, c.said)
		}))
		client, _, err := open(t, c.spec, "OPENAI_BASE_URL="+server.URL, "OLLAMA_HOST="+server.URL)
		require.NoError(t, err)
		model.Describe(t.Context(), client)
		info := model.Describe(t.Context(), client)
		server.Close()
		assert.Equal(t, []any{c.window, c.price, 1}, []any{info.ContextWindow.Value, info.Price.Value, asked}, c.said)
	}
}
