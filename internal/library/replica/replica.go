// Package replica keeps a home's skills, packs, agents and lists of what is off the same as a cluster's.
// The home's other settings, its plugins and its credentials stay its own.
//
// Each entry is compared in three places: the disk, the cluster, and what the two last agreed on.
// The side that has changed wins. If both have, the cluster does, and the home's version is set aside.
package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill/bundle"
)

// followInterval is how often a Replica looks for edits. One is shared when two looks in a row
// agree on it, so that a folder that is being copied or deleted is not taken half way.
const followInterval = 500 * time.Millisecond

// Replica is the store.Store of a home that belongs to a cluster.
type Replica struct {
	Home string
	Log  *eventlog.Log
	Warn func(error)
}

// pass calls use while no other process of the home changes its library.
func (r *Replica) pass(ctx context.Context, use func(*merge) error) error {
	return store.At(r.Home, r.Home).Update(ctx, func(files store.Files) (err error) {
		m := &merge{Replica: r, files: files, agreed: r.agreement()}
		if m.rows, err = r.rows(ctx); err != nil {
			return err
		}
		err = use(m)
		return cmp.Or(err, m.save())
	})
}

// exclusive is a pass during which no other home changes the library either.
func (r *Replica) exclusive(ctx context.Context, use func(*merge) error) error {
	release, err := r.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	return r.pass(ctx, use)
}

// Pull brings the home every change that the cluster had stored before the call.
func (r *Replica) Pull(ctx context.Context) error {
	rows, err := r.rows(ctx)
	if err != nil || len(r.agreement().behind(rows)) == 0 {
		return err
	}
	return r.pass(ctx, func(m *merge) error { return m.pull(ctx) })
}

// Update implements store.Store. It fails unless the cluster has stored what change wrote.
func (r *Replica) Update(ctx context.Context, change func(store.Files) error) error {
	return r.exclusive(ctx, func(m *merge) error {
		if err := m.pull(ctx); err != nil {
			return err
		}
		w := &written{Files: m.files}
		err := change(w)
		edits, problems := m.edits(w.touches)
		if unshared := cmp.Or(errors.Join(problems...), m.push(ctx, edits)); unshared != nil {
			f := fault.From(unshared)
			err = cmp.Or[error](err, fault.New(f.Code, "the change is in this server's home, but the cluster has not stored it: %w", unshared).WithHint("%s", f.Hint))
		}
		return err
	})
}

// Join shares what the home has, and takes what it lacks.
func (r *Replica) Join(ctx context.Context) error {
	_, _, err := r.exchange(ctx, func(edit) bool { return true })
	return err
}

// exchange shares the edits that are ready, and returns all that it found.
func (r *Replica) exchange(ctx context.Context, ready func(edit) bool) (found []edit, problems []error, err error) {
	look := func(m *merge) error {
		if err := m.pull(ctx); err != nil {
			return err
		}
		found, problems = m.edits(func(entry) bool { return true })
		return nil
	}
	if err := r.pass(ctx, look); err != nil || !slices.ContainsFunc(found, ready) {
		return found, problems, err
	}
	err = r.exclusive(ctx, func(m *merge) error {
		if err := look(m); err != nil {
			return err
		}
		return m.push(ctx, slices.DeleteFunc(slices.Clone(found), func(e edit) bool { return !ready(e) }))
	})
	return found, problems, err
}

// Follow shares edits made in the home, and takes those of others, until ctx ends. It tells of each trouble once.
func (r *Replica) Follow(ctx context.Context) {
	var seen []edit
	var told []string
	for rest := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		began := time.Now()
		found, problems, err := r.exchange(ctx, func(e edit) bool { return slices.Contains(seen, e) })
		if err != nil && ctx.Err() == nil && fault.Code(err) != "log_unavailable" { // the log tells of an outage
			problems = append(problems, fmt.Errorf("the library is not in step with the cluster: %w", err))
		}
		var standing []string
		for _, problem := range problems {
			if standing = append(standing, problem.Error()); !slices.Contains(told, problem.Error()) {
				r.Warn(problem)
			}
		}
		seen, told, rest = found, standing, min(max(followInterval, 4*time.Since(began)), 4*followInterval)
	}
}

// written notes the names that a change writes.
type written struct {
	store.Files
	names []string
}

func (w *written) WriteFile(name string, content []byte) error {
	w.names = append(w.names, name)
	return w.Files.WriteFile(name, content)
}

func (w *written) WriteTree(name string, files iter.Seq2[bundle.File, error]) error {
	w.names = append(w.names, name)
	return w.Files.WriteTree(name, files)
}

func (w *written) Remove(name string) error {
	w.names = append(w.names, name)
	return w.Files.Remove(name)
}

func (w *written) touches(e entry) bool {
	return slices.ContainsFunc(w.names, func(name string) bool {
		return disk.Within(name, string(e)) || name == config.File && e.kind() == itemEntry
	})
}
