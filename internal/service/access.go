package service

import (
	"context"
	"time"

	"github.com/remit/remit/internal/home/access"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/sharing"
)

// The verbs of shares and tokens.
var (
	ListShares = verb("listShares", "GET /runs/{id}/shares", viewer, "Say whose a run is, and whom it is shared with", (*Local).listShares)
	ShareRun   = verb("shareRun", "POST /runs/{id}/shares", operator, "Let another user read a run, or steer it too", (*Local).shareRun, ownerOnly)
	UnshareRun = verb("unshareRun", "DELETE /runs/{id}/shares/{user}", operator, "Take a run from a user. Their open streams of it end.", (*Local).unshareRun, ownerOnly)

	ListTokens  = verb("listTokens", "GET /tokens", admin, "List the named tokens", (*Local).listTokens, offline)
	NewToken    = verb("newToken", "POST /tokens", admin, "Make a token. Its secret is shown this once.", (*Local).newToken, offline)
	RevokeToken = verb("revokeToken", "DELETE /tokens/{name}", admin, "Revoke a token, by its name", (*Local).revokeToken, offline)
)

func (l *Local) listShares(ctx context.Context, in RunRef) (sharing.Access, error) {
	return l.Sharing().Access(ctx, in.Run)
}

// ShareRequest gives a user a run.
type ShareRequest struct {
	RunRef
	sharing.Share
}

func (l *Local) shareRun(ctx context.Context, in ShareRequest) (sharing.Access, error) {
	if in.User == "" {
		return sharing.Access{}, Invalid(`"user" is missing`).WithHint(`send {"user":"NAME"}`)
	}
	return l.reshare(ctx, in.Run, func() (sharing.Access, error) { return l.Sharing().Share(ctx, in.Run, in.Share) })
}

// ShareRef names a user's share of a run.
type ShareRef struct {
	Run  string `json:"-" path:"id"`
	User string `json:"-" path:"user"`
}

func (l *Local) unshareRun(ctx context.Context, in ShareRef) (sharing.Access, error) {
	return l.reshare(ctx, in.Run, func() (sharing.Access, error) { return l.Sharing().Unshare(ctx, in.Run, in.User) })
}

func (l *Local) reshare(ctx context.Context, run string, change func() (sharing.Access, error)) (sharing.Access, error) {
	was, err := l.Sharing().Access(ctx, run)
	if err != nil {
		return was, err
	}
	is, err := change()
	if err == nil {
		l.changed(run, was)
	}
	return is, err
}

// withTokens opens the log only if they are a cluster's.
func withTokens[Out any](l *Local, use func(access.Tokens) (Out, error)) (out Out, err error) {
	if l.Host == nil && !app.InCluster(l.home.Options) {
		home, err := l.home.Options.Home()
		if err != nil {
			return out, err
		}
		return use(access.TokensOf(home))
	}
	if err := l.Open(); err != nil {
		return out, err
	}
	return use(l.Tokens())
}

// TokenList has every token, oldest first.
type TokenList struct {
	Tokens []access.Token `json:"tokens"`
}

func (l *Local) listTokens(ctx context.Context, _ None) (TokenList, error) {
	all, err := withTokens(l, func(t access.Tokens) ([]access.Token, error) { return t.List(ctx) })
	return TokenList{all}, err
}

func (l *Local) newToken(ctx context.Context, in access.Identity) (access.Issued, error) {
	return withTokens(l, func(t access.Tokens) (access.Issued, error) { return t.Issue(ctx, in, time.Now()) })
}

// TokenRef names a token.
type TokenRef struct {
	Name string `json:"-" path:"name"`
}

func (l *Local) revokeToken(ctx context.Context, in TokenRef) (access.Token, error) {
	return withTokens(l, func(t access.Tokens) (access.Token, error) { return t.Revoke(ctx, in.Name, time.Now()) })
}
