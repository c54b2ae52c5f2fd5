package client

import (
	"context"

	"github.com/remit/remit/internal/app"
)

// Access says who has a run.
func (c *Client) Access(ctx context.Context, run string) (app.Access, error) {
	return ask[app.Access](ctx, c, get(route("/runs/%s/shares", run)))
}

// Share gives a user a run, or changes what they may do to it.
func (c *Client) Share(ctx context.Context, run string, share app.Share) (app.Access, error) {
	return ask[app.Access](ctx, c, post(route("/runs/%s/shares", run), share))
}

// Unshare takes a run from a user.
func (c *Client) Unshare(ctx context.Context, run, user string) (app.Access, error) {
	return ask[app.Access](ctx, c, remove(route("/runs/%s/shares/%s", run, user)))
}
