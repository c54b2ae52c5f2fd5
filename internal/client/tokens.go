package client

import (
	"context"
	"time"

	"github.com/remit/remit/internal/access"
)

// Tokens are the server's. Its methods mirror those of access.Tokens, by the server's clock.
type Tokens struct{ c *Client }

// Tokens returns the server's tokens.
func (c *Client) Tokens() Tokens { return Tokens{c} }

// List lists the named tokens.
func (t Tokens) List(ctx context.Context) ([]access.Token, error) {
	return member[[]access.Token](ctx, t.c, get("/tokens"), "tokens")
}

// Issue makes a token.
func (t Tokens) Issue(ctx context.Context, id access.Identity, _ time.Time) (access.Issued, error) {
	return ask[access.Issued](ctx, t.c, post("/tokens", id))
}

// Revoke ends a token.
func (t Tokens) Revoke(ctx context.Context, name string, _ time.Time) (access.Token, error) {
	return ask[access.Token](ctx, t.c, remove(route("/tokens/%s", name)))
}
