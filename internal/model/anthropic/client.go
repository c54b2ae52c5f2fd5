// Package anthropic speaks the Messages API. It sends a valid request for any
// history, marks it for prompt caching, and returns thinking blocks in a form
// from which it sends them back unchanged and in their places.
package anthropic

import (
	"context"
	"net/http"

	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

const version, vertexVersion = "2023-06-01", "vertex-2023-10-16"

var versionHeader = http.Header{"Anthropic-Version": {version}}

// Client implements model.Client.
type Client struct {
	Server  *wire.Server
	Dialect model.Dialect
}

// Complete implements model.Client.
func (c *Client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	body := requestOf(req)
	call := wire.Call{Route: "messages", Header: versionHeader, Body: &body}
	if c.Dialect.ModelInPath {
		call.Route, call.Header = body.Model+":streamRawPredict", nil
		body.Model, body.Version = "", vertexVersion
	}
	return c.Server.Exchange(ctx, req, call, &assembler{})
}

// Describe asks the server what a model can do.
func Describe(ctx context.Context, server *wire.Server, name string) (info model.Info, settled bool) {
	var said struct {
		MaxInputTokens int `json:"max_input_tokens"`
		MaxTokens      int `json:"max_tokens"`
		Capabilities   struct{ Effort map[string]any }
	}
	settled = server.Query(ctx, wire.Call{Route: "models/" + name, Header: versionHeader}, &said)
	info.ContextWindow, info.OutputLimit = model.Count(said.MaxInputTokens, model.FromServer), model.Count(said.MaxTokens, model.FromServer)
	if levels := said.Capabilities.Effort; levels != nil {
		info.Efforts = model.Fact[[]string]{Value: []string{}, Source: model.FromServer}
		for _, name := range model.Efforts {
			if level, _ := levels[name].(map[string]any); level["supported"] == true {
				info.Efforts.Value = append(info.Efforts.Value, name)
			}
		}
	}
	return info, settled
}
