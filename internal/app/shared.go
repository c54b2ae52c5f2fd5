package app

import "context"

// share is called when a home that belongs to a cluster has been opened, as a server's or a command's.
func (a *App) share(ctx context.Context) error { return a.log.Refresh(ctx) }
