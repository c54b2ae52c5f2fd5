// Package chat speaks Chat Completions, to any compatible server. It sends a
// valid request for any history, and reads a reply by what arrived rather than
// by how the server labelled it.
package chat

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/model/internal/wire"
)

const route = "chat/completions"

// Client implements model.Client.
type Client struct {
	Server  *wire.Server
	Dialect model.Dialect

	// What earlier requests have shown of the server.
	atRoot, noStreamOptions atomic.Bool
	noMaxTokens             atomic.Bool // OpenAI has retired it, while others know nothing else
}

// Complete implements model.Client.
func (c *Client) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	for {
		body := c.requestOf(req)
		reply, err := c.send(ctx, req, body)
		rejects := func(word string) bool {
			return fault.Code(err) == model.CodeRequestRejected && strings.Contains(err.Error(), word)
		}
		switch {
		case body.StreamOptions.IncludeUsage && rejects("stream_options"):
			c.noStreamOptions.Store(true)
		case body.MaxTokens > 0 && rejects("'max_completion_tokens' instead"):
			c.noMaxTokens.Store(true)
		default:
			return reply, err
		}
	}
}

// send looks for the API of an address with no path under /v1, and then at the root.
func (c *Client) send(ctx context.Context, req model.Request, body request) (model.Reply, error) {
	post := func(route string) (model.Reply, error) {
		return c.Server.Exchange(ctx, req, wire.Call{Route: route, Body: body}, &assembler{})
	}
	if c.Server.Address().Path != "" || c.atRoot.Load() {
		return post(route)
	}
	reply, err := post("v1/" + route)
	if errors.Is(err, wire.ErrNoRoute) {
		reply, err = post(route)
		c.atRoot.Store(err == nil)
	}
	return reply, err
}
