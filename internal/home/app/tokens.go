package app

import "github.com/remit/remit/internal/home/access"

// Tokens returns the home's tokens, or its cluster's.
func (a *App) Tokens() access.Tokens {
	if a.Log.Cluster != nil {
		return access.TokensIn(a.Log.Table("tokens"), a.Log.Refresh)
	}
	return access.TokensOf(a.Dir)
}
