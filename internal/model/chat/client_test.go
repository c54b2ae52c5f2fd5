package chat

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

var look = model.Request{
	Settings: model.Settings{Provider: "openai", Name: "small", MaxOutputTokens: 50, Temperature: new(0.0)},
	Messages: []model.Message{{Role: model.RoleUser, Text: "look"}},
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, url string) *Client {
	address, err := wire.ParseAddress("URL", url)
	require.NoError(t, err)
	server, err := wire.NewServer(wire.Config{Address: address}, func(string) string { return "" })
	require.NoError(t, err)
	return &Client{Server: server}
}

func TestAClientLearnsWhatItsServerTakes(t *testing.T) {
	seen := make(chan string, 8)
	client := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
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
	_, err := client.Complete(t.Context(), look)
	require.NoError(t, err)
	assert.Equal(t, "/v1/chat/completions", <-seen)
	learning := len(seen)
	_, err = client.Complete(t.Context(), look)
	require.NoError(t, err)
	assert.Len(t, seen, learning+1)
}
