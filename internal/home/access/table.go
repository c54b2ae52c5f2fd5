package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Table is where a cluster keeps its tokens, with a row for each name.
type Table interface {
	Get(key string) ([]byte, error)
	Keys() ([]string, error)
	Update(ctx context.Context, key string, change func(old []byte) ([]byte, error)) error
}

// table is read only after refresh, so a revocation holds at once on every server.
type table struct {
	rows    Table
	refresh func(context.Context) error
}

// TokensIn returns a cluster's tokens. refresh brings rows up to date with every earlier write.
func TokensIn(rows Table, refresh func(context.Context) error) Tokens {
	return Tokens{table{rows, refresh}}
}

// parseRow takes a row that cannot be read for a token that no secret matches.
func parseRow(name string, row []byte) *stored {
	if row == nil {
		return nil
	}
	s := &stored{}
	if json.Unmarshal(row, s) != nil {
		s = &stored{}
	}
	s.Name = name
	return s
}

func (t table) read(ctx context.Context) (all []stored, err error) {
	if err := t.refresh(ctx); err != nil {
		return nil, err
	}
	names, err := t.rows.Keys()
	for _, name := range names {
		if row, err := t.rows.Get(name); err != nil {
			return nil, err
		} else if row != nil {
			all = append(all, *parseRow(name, row))
		}
	}
	slices.SortStableFunc(all, func(a, b stored) int { return a.Created.Compare(b.Created) })
	return all, err
}

func (t table) update(ctx context.Context, name string, change func(*stored) (stored, error)) error {
	return t.rows.Update(ctx, name, func(row []byte) ([]byte, error) {
		s, err := change(parseRow(name, row))
		return event.Marshal(s), err
	})
}

// Adopt adds a home's own tokens, and then renames their file, so that it can never bring back one
// that the cluster has revoked. A token whose name the cluster has given to another is left out, with a warning.
func (t Tokens) Adopt(ctx context.Context, home string, warn func(error)) error {
	f := fileOf(home)
	if _, err := os.Lstat(string(f)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return f.locked(ctx, func(all []stored) error {
		for _, own := range all {
			var taken bool
			err := t.store.update(ctx, own.Name, func(has *stored) (stored, error) {
				if taken = has != nil && has.Digest != own.Digest; has == nil {
					return own, nil
				} else if !taken {
					has.Revoked = cmp.Or(has.Revoked, own.Revoked)
				}
				return *has, nil
			})
			if err != nil {
				return err
			} else if taken && own.Revoked.IsZero() {
				warn(fault.New("token_exists", "this home's token %q no longer works, since the cluster has another of that name", own.Name).WithHint("make a new one with: remit tokens new"))
			}
		}
		if err := os.Rename(string(f), string(f)+".joined"); !errors.Is(err, fs.ErrNotExist) { // another process was first
			return err
		}
		return nil
	})
}
