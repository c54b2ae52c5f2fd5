package app

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/library/store"
)

const (
	// libraryName is that of the library's table, and of the lease of whoever changes it.
	libraryName = "library"
	libraryWait = 2 * time.Minute
)

// share is called when a home that belongs to a cluster has been opened, as a server's or a command's.
func (a *App) share(ctx context.Context) error {
	if err := a.Tokens().Adopt(ctx, a.home, a.opts.Warn); err != nil || a.self.Role != eventlog.Server {
		return err
	}
	if err := a.replica().Join(ctx); err != nil { // runs can still be read, and ShareLibrary tries again
		a.opts.Warn(fmt.Errorf("the library is not in step with the cluster: %w", err))
	}
	return nil
}

// ShareLibrary gives a cluster the edits that are made by hand in this home, until ctx ends.
func (a *App) ShareLibrary(ctx context.Context) {
	if r := a.replica(); r != nil {
		r.Follow(ctx)
	}
}

// replica is nil for a home that has its own log.
func (a *App) replica() *library.Replica {
	if !a.log.Clustered() {
		return nil
	}
	return &library.Replica{Home: a.home, Cluster: sharedLibrary{a.log}, Warn: a.opts.Warn}
}

// visitingStore is the store of a command in a cluster's home. It joins the cluster only to make a change.
type visitingStore struct{ opts Options }

func (s visitingStore) Update(ctx context.Context, change func(store.Files) error) error {
	a, err := Open(Options{Getenv: s.opts.Getenv, Warn: s.opts.Warn})
	if err != nil {
		return err
	}
	return errors.Join(a.replica().Update(ctx, change), a.Close())
}

// sharedLibrary is a library.Cluster.
type sharedLibrary struct{ *eventlog.Log }

func (s sharedLibrary) ID() string { return s.ClusterID() }

func (s sharedLibrary) Rows(ctx context.Context) (map[string]string, error) {
	if err := s.Refresh(ctx); err != nil {
		return nil, err
	}
	table, rows := s.Table(libraryName), map[string]string{}
	keys, err := table.Keys()
	for _, key := range keys {
		if row, err := table.Get(key); err != nil {
			return nil, err
		} else if row != nil {
			rows[key] = string(row)
		}
	}
	return rows, err
}

func (s sharedLibrary) Swap(ctx context.Context, key, old, row string, content []byte) (swapped bool, err error) {
	hold := s.Hold()
	defer hold.Release()
	if content != nil {
		if _, err := hold.PutObject(ctx, content); err != nil {
			return false, err
		}
	}
	err = s.Table(libraryName).Update(ctx, key, func(has []byte) ([]byte, error) {
		if swapped = string(has) == old || string(has) == row; swapped {
			return []byte(row), nil
		}
		return has, nil
	})
	return swapped, err
}

func (s sharedLibrary) Lock(ctx context.Context) (release func(), err error) {
	for began := time.Now(); time.Since(began) < libraryWait; {
		if release, err = s.Lease(ctx, libraryName); !errors.Is(err, eventlog.ErrBusy) {
			return release, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(10*time.Millisecond + rand.N(40*time.Millisecond)):
		}
	}
	return nil, fault.New("library_busy", "another server has been changing the library for %v", libraryWait).WithHint("let it finish, then repeat the command")
}
