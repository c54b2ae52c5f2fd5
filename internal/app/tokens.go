package app

import (
	"errors"

	"github.com/remit/remit/internal/access"
)

// WithTokens lends use the home's tokens. It opens the log only if they are a cluster's.
func WithTokens(opts Options, use func(access.Tokens) error) error {
	if InCluster(opts) {
		a, err := Open(opts)
		if err != nil {
			return err
		}
		return errors.Join(use(a.Tokens()), a.Close())
	}
	home, err := opts.Home()
	if err != nil {
		return err
	}
	return use(access.TokensOf(home))
}

// Tokens returns the home's tokens, or its cluster's.
func (a *App) Tokens() access.Tokens {
	if a.log.Clustered() {
		return access.TokensIn(a.log.Table("tokens"), a.log.Refresh)
	}
	return access.TokensOf(a.home)
}
