package app

import "github.com/remit/remit/internal/access"

// OpenTokens returns the home's tokens. It does not open the log.
func OpenTokens(opts Options) (access.Tokens, error) {
	home, err := findHome(opts.getenv())
	return access.TokensOf(home), err
}

// Tokens returns the home's tokens.
func (a *App) Tokens() access.Tokens { return access.TokensOf(a.home) }
