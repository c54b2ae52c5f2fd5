package openai

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

var request = model.Request{
	Settings: model.Settings{Provider: "openai", Name: "small", MaxOutputTokens: 50, Temperature: new(0.0)},
	Messages: []model.Message{{Role: model.RoleUser, Text: "look"}},
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// open takes the environment as names and values in turn.
func open(t *testing.T, constructor func(func(string) string) (model.Client, error), env ...string) *client {
	opened, err := constructor(func(name string) string {
		for i := 0; i < len(env); i += 2 {
			if env[i] == name {
				return env[i+1]
			}
		}
		return ""
	})
	require.NoError(t, err)
	return opened.(*client)
}

func TestAddresses(t *testing.T) {
	for typed, want := range map[string]string{
		"": "https://api.openai.com/v1",
		"llm.example/openai/v1/chat/completions/": "https://llm.example/openai/v1",
	} {
		assert.Equal(t, want, open(t, New, "OPENAI_BASE_URL", typed, "OPENAI_API_KEY", "k").server.BaseURL())
	}
	for typed, want := range map[string]string{
		"":                        "http://127.0.0.1:11434/v1",
		"0.0.0.0":                 "http://127.0.0.1:11434/v1",
		"gpu.example":             "http://gpu.example:11434/v1",
		"::1":                     "http://[::1]:11434/v1",
		"box:9/api":               "http://box:9/v1",
		"https://gpu.example/v1/": "https://gpu.example/v1",
	} {
		assert.Equal(t, want, open(t, NewOllama, "OLLAMA_HOST", typed).server.BaseURL())
	}
}

func TestEachServerGetsTheTokenLimitThatItKnows(t *testing.T) {
	for url, limit := range map[string]string{"": "max_completion_tokens", "llm.example": "max_tokens"} {
		body, err := open(t, New, "OPENAI_BASE_URL", url, "OPENAI_API_KEY", "k").params(request, wire.NewNames(nil), true).MarshalJSON()
		require.NoError(t, err)
		assert.JSONEq(t, `{"model":"small","messages":[{"role":"user","content":"look"}],"temperature":0,
			"stream":true,"stream_options":{"include_usage":true},"`+limit+`":50}`, string(body))
	}
}

func TestOnlyTheServersOwnCredentialsAreSent(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, deltas(fmt.Sprintf(`{"content":"%s %s"}`, r.URL, r.Header["Authorization"])), done)
	})
	for want, client := range map[string]*client{
		"/v1/chat/completions []":                   open(t, NewOllama, "OLLAMA_HOST", url, "OPENAI_API_KEY", "k"),
		"/open/chat/completions []":                 open(t, New, "OPENAI_BASE_URL", url+"/open"),
		"/a/chat/completions?version=3 [Bearer k]":  open(t, New, "OPENAI_BASE_URL", url+"/a?version=3", "OPENAI_API_KEY", "k"),
		"/v1/chat/completions [Basic YW5uOnB3IDE=]": open(t, NewOllama, "OLLAMA_HOST", strings.Replace(url, "//", "//ann:pw%201@", 1)),
	} {
		reply, err := client.Complete(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, want, reply.Text)
	}
}

func TestAClientLearnsWhatItsServerTakes(t *testing.T) {
	seen := make(chan string, 8)
	client := open(t, New, "OPENAI_BASE_URL", serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- r.URL.Path
		switch {
		case r.URL.Path != "/chat/completions":
			http.NotFound(w, r)
		case strings.Contains(string(body), "stream_options"):
			http.Error(w, `{"detail":"stream_options is not permitted"}`, http.StatusUnprocessableEntity)
		case !strings.Contains(string(body), `"max_completion_tokens":50`):
			http.Error(w, `{"error":{"message":"Use 'max_completion_tokens' instead."}}`, http.StatusBadRequest)
		default:
			fmt.Fprint(w, deltas(`{"content":"hi"}`), done)
		}
	}))
	_, err := client.Complete(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, "/v1/chat/completions", <-seen)
	learning := len(seen)
	_, err = client.Complete(t.Context(), request)
	require.NoError(t, err)
	assert.Len(t, seen, learning+1)
}
