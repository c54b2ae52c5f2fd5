package access

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
)

// file is the path of a home's own tokens.
type file string

func fileOf(home string) file { return file(filepath.Join(home, "keys", "tokens.json")) }

// TokensOf reads nothing, and the home need not exist.
func TokensOf(home string) Tokens { return Tokens{fileOf(home)} }

func (f file) read(context.Context) (all []stored, err error) {
	content, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(content, &all); err != nil {
		return nil, fault.New("tokens_unreadable", "%s cannot be read: %v", f, err).WithHint("restore it, or delete it and make the tokens anew")
	}
	return all, nil
}

func (f file) update(ctx context.Context, name string, change func(*stored) (stored, error)) error {
	return f.locked(ctx, func(all []stored) (err error) {
		if i := slices.IndexFunc(all, func(s stored) bool { return s.Name == name }); i >= 0 {
			all[i], err = change(&all[i])
		} else {
			all = append(all, stored{})
			all[len(all)-1], err = change(nil)
		}
		if err != nil {
			return err
		}
		return disk.Write(string(f), func(w io.Writer) error { return format.WriteJSON(w, all, "  ") })
	})
}

// locked calls use with the tokens, while no other process changes them.
func (f file) locked(ctx context.Context, use func([]stored) error) error {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	all, err := f.read(ctx)
	if err != nil {
		return err
	}
	return use(all)
}
