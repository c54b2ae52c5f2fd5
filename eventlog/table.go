package eventlog

import (
	"bytes"
	"context"
)

// Table holds small, durable facts that belong to no session, by key. In a home
// they are files under log/, and in a cluster every node sees the same ones.
//
// Reads are local, and cheap enough for every step. In a cluster they may be a
// moment behind another node's write, unless Log.Refresh came after it.
type Table interface {
	// Get returns nil for a key that has no value.
	Get(key string) ([]byte, error)
	// Keys lists the keys that have one, sorted.
	Keys() ([]string, error)
	// Update stores what change makes of the present value; nil deletes it. No
	// other write comes in between, so change may be called more than once. A value that is
	// a JSON object keeps, in a cluster, the objects that its member "objects" lists from erasure.
	Update(ctx context.Context, key string, change func(old []byte) ([]byte, error)) error
}

// Table returns the table with that name, which is one word in lower case.
func (l *Log) Table(name string) Table { return l.backend.table(name) }

// Refresh brings the tables up to date with every write that came before it.
func (l *Log) Refresh(ctx context.Context) error { return l.backend.refresh(ctx) }

func unchanged(old, value []byte) bool {
	return (old == nil) == (value == nil) && bytes.Equal(old, value)
}

// SetFlag gives a key an empty value, or none.
func SetFlag(ctx context.Context, t Table, key string, set bool) error {
	return t.Update(ctx, key, func([]byte) ([]byte, error) {
		if set {
			return []byte{}, nil
		}
		return nil, nil
	})
}

// SetOnce gives a key a value unless it has one, and reports whether it did.
func SetOnce(ctx context.Context, t Table, key string, value []byte) (set bool, err error) {
	err = t.Update(ctx, key, func(old []byte) ([]byte, error) {
		if set = old == nil; set {
			return value, nil
		}
		return old, nil
	})
	return set, err
}
