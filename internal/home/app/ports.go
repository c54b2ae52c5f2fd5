package app

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/remit/remit/eventlog"
)

// Listening keeps every run of the home away from a port of this machine, until release is called.
func (a *App) Listening(ctx context.Context, port uint16) (release func(), err error) {
	release, err = a.Log.Holder.Lock(ctx, portLease(port))
	if errors.Is(err, eventlog.ErrBusy) { // a server on another address has it
		return func() {}, nil
	}
	return release, err
}

func (a *App) ownPort(port uint16) bool {
	leased, err := a.Log.Holder.Locked(portLease(port))
	return leased || err != nil || (a.Log.Cluster != nil && slices.Contains(a.Log.Cluster.Ports(), port))
}

func portLease(port uint16) string { return "port-" + strconv.Itoa(int(port)) }
