package replica

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
)

// A cluster keeps a row for each entry, and its content as an object.

const (
	// libraryName is that of the library's table, and of the lease of whoever changes it.
	libraryName = "library"
	libraryWait = 2 * time.Minute
)

// rows has every write that came before the call. It leaves out those that name no entry, which a later release may have written.
func (r *Replica) rows(ctx context.Context) (map[entry]string, error) {
	if err := r.Log.Refresh(ctx); err != nil {
		return nil, err
	}
	table, rows := r.Log.Table(libraryName), map[entry]string{}
	keys, err := table.Keys()
	for _, key := range keys {
		if row, err := table.Get(key); err != nil {
			return nil, err
		} else if row != nil && entry(key).kind() != noEntry {
			rows[entry(key)] = string(row)
		}
	}
	return rows, err
}

// swap stores content, unless it is nil, and then row in the place of old. It reports false if the key has another.
func (r *Replica) swap(ctx context.Context, key, old, row string, content []byte) (swapped bool, err error) {
	hold := r.Log.Hold()
	defer hold.Release()
	if content != nil {
		if _, err := hold.PutObject(ctx, content); err != nil {
			return false, err
		}
	}
	err = r.Log.Table(libraryName).Update(ctx, key, func(has []byte) ([]byte, error) {
		if swapped = string(has) == old || string(has) == row; swapped {
			return []byte(row), nil
		}
		return has, nil
	})
	return swapped, err
}

// lock waits until no other home is changing the library.
func (r *Replica) lock(ctx context.Context) (release func(), err error) {
	for began := time.Now(); time.Since(began) < libraryWait; {
		if release, err = r.Log.Leases.Take(ctx, libraryName); !errors.Is(err, eventlog.ErrBusy) {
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
