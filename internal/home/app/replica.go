package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/library/replica"
	"github.com/remit/remit/internal/library/store"
)

// share is called when a home that belongs to a cluster has been opened, as a server's or a command's.
func (a *App) share(ctx context.Context) error {
	if err := a.Tokens().Adopt(ctx, a.Dir, a.Warn); err != nil || a.Self.Role != eventlog.Server {
		return err
	}
	if err := a.Replica().Join(ctx); err != nil { // runs can still be read, and the server tries again
		a.Warn(fmt.Errorf("the library is not in step with the cluster: %w", err))
	}
	return nil
}

// Replica is nil for a home that has its own log.
func (a *App) Replica() *replica.Replica {
	if a.Log.Cluster == nil {
		return nil
	}
	return &replica.Replica{Home: a.Dir, Log: a.Log, Warn: a.Warn}
}

// visitingStore is the store of a command in a cluster's home. It joins the cluster only to make a change.
type visitingStore struct{ opts Options }

func (s visitingStore) Update(ctx context.Context, change func(store.Files) error) error {
	a, err := Open(Options{Getenv: s.opts.Getenv, Warn: s.opts.Warn})
	if err != nil {
		return err
	}
	return errors.Join(a.Replica().Update(ctx, change), a.Close())
}
