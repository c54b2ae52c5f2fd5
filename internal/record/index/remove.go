package index

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/manifest"
)

// Removal is what came of removing a run.
type Removal struct {
	Tombstone eventlog.Tombstone `json:"tombstone"`
	Erased    eventlog.Erasure   `json:"erased"`
	// Forks are the runs that remain with a copy of some of it.
	Forks []string `json:"forks,omitempty"`
}

// Remove gives a run the tombstone t and erases it. For a run that has one, it
// finishes the erasure or, with nothing left to do, fails with eventlog.ErrRemoved.
func Remove(ctx context.Context, log *eventlog.Log, t eventlog.Tombstone) (*Removal, error) {
	before := log.Removed(t.Run)
	finished := before != nil && log.Removals.Erased(t.Run)
	t, err := log.Removals.AddTombstone(ctx, t)
	if err != nil {
		return nil, err
	}
	erased, err := Erase(ctx, log)
	if err != nil {
		return nil, err
	} else if finished {
		return nil, before
	}
	out := &Removal{Tombstone: t, Erased: erased}
	forks, err := NewViews(log).Briefs(ctx, Filter{ForkOf: t.Run})
	for _, fork := range forks {
		out.Forks = append(out.Forks, fork.ID)
	}
	return out, err
}

// Erase takes whatever is left of removed runs out of the home's files.
func Erase(ctx context.Context, log *eventlog.Log) (eventlog.Erasure, error) {
	out, err := NewViews(log).put(ctx, question{Op: opErase, Once: rand.Text()})
	erased := out.Erased
	if err != nil && len(erased.Runs) > 0 {
		err = fault.From(fmt.Errorf("run %.8s is removed, but not yet wholly erased: %w", erased.Runs[0], err)).WithHint(`"remit check" finishes the erasure`)
	}
	return erased, err
}

// eraser is the part of an erasure that lies outside the log.
type eraser struct{ *index }

func (e eraser) Forget(ctx context.Context, runs []string) error { return e.forget(ctx, runs) }

// Needs gives the parts of a workspace's copy, and a snapshot's bundles, also from a manifest that would not mount.
func (e eraser) Needs(ctx context.Context, of event.Event) (revisions []string, err error) {
	if of.Type == (event.RunStarted{}).Type() || of.Type == (event.RunResumed{}).Type() {
		return e.copyOf(ctx, of)
	}
	if of.Type != (event.DelegationFrozen{}).Type() {
		return nil, nil
	}
	data, err := eventlog.Decode(of, e.log.Fetch(ctx))
	frozen, _ := data.(event.DelegationFrozen)
	if err != nil || frozen.Manifest == "" {
		return nil, err
	}
	content, err := e.log.Object(ctx, frozen.Manifest)
	var m manifest.Manifest
	_ = json.Unmarshal(content, &m) // what is no manifest names no bundle
	for _, entry := range m.Skills {
		revisions = append(revisions, entry.Revision)
	}
	return revisions, err
}

func (e eraser) copyOf(ctx context.Context, opening event.Event) ([]string, error) {
	var opened struct{ Workspace event.Workspace }
	if _ = json.Unmarshal(opening.Data, &opened); opened.Workspace.Copy == "" { // a malformed event is found elsewhere
		return nil, nil
	}
	content, err := e.log.Object(eventlog.AsIs(ctx), opened.Workspace.Copy)
	if errors.Is(err, eventlog.ErrCorrupt) {
		return nil, nil // an imported run comes without it
	}
	var listed struct{ Objects []string }
	_ = json.Unmarshal(content, &listed) // what is no listing names nothing
	return append(listed.Objects, opened.Workspace.Copy), err
}

// Prune also drops the library's listings, which may describe a skill that it no longer has.
func (e eraser) Prune(inUse func(string) bool) error {
	return errors.Join(manifest.PruneCache(e.home.Cache("bundles"), inUse), disk.RemoveAll(e.home.Cache("library")))
}

// forget deletes the runs' rows and folders.
func (x *index) forget(ctx context.Context, runs []string) error {
	_ = x.use(ctx, func() error { return nil }) // a store that is not open is deleted whole
	x.mu.Lock()
	var errs []error
	if x.store == nil || errors.Join(x.stepBack(ctx, runs), x.store.drop(ctx, runs)) != nil {
		errs = append(errs, disk.RemoveAll(x.home.Index()))
	}
	x.store = nil
	x.mu.Unlock()
	for _, run := range runs {
		if errors.Is(x.log.Removed(run), eventlog.ErrRemoved) {
			unlock := x.folders.lock(run)
			errs = append(errs, disk.RemoveAll(x.home.Run(run)), disk.RemoveAll(x.home.Scratch(run)), x.log.Removals.Unmark(run))
			unlock()
		}
	}
	return errors.Join(errs...)
}

// stepBack moves the cursor to the last commit that stays, by which the next start knows the log.
func (x *index) stepBack(ctx context.Context, removed []string) error {
	at := cursor{Version: indexVersion, Repair: x.at.Repair}
	err := x.store.rows("extent/", func(run string, value []byte) error {
		var e extent
		err := json.Unmarshal(value, &e)
		if !slices.Contains(removed, run) {
			at.Commit = max(at.Commit, e.Last.Commit)
		}
		return err
	})
	if err != nil || at.Commit == 0 {
		return cmp.Or(err, errOutdated)
	}
	commit, _, err := x.log.CommitAt(ctx, at.Commit)
	at.Digest = commit.Digest()
	return cmp.Or(err, x.store.save(map[string]any{"cursor": at}, nil))
}

// forgetRemoved does here what the erasure on another server of the cluster has done there.
func (x *index) forgetRemoved(ctx context.Context) error {
	if x.log.Cluster == nil {
		return nil
	}
	removed, err := x.removedIDs()
	var known []string
	for _, id := range slices.DeleteFunc(removed, func(id string) bool { return x.forgotten[id] }) {
		heads, _ := x.log.Acknowledged(id) // the folder tells too
		if _, absent := os.Lstat(x.home.Run(id)); absent == nil || len(heads) > 0 {
			known = append(known, id)
		} else {
			x.forgotten[id] = true
		}
	}
	if err = cmp.Or(err, x.log.Removals.EraseCopy(ctx, eraser{x})); err != nil || len(known) == 0 {
		return err
	}
	// What a live run needs is unpacked again.
	return errors.Join(disk.RemoveAll(x.home.Cache("bundles")), x.forget(ctx, known))
}

// removedIDs lists the runs that have a tombstone.
func (x *index) removedIDs() (ids []string, err error) {
	tombstones, err := x.log.Removals.Tombstones()
	for _, t := range tombstones {
		ids = append(ids, t.Run)
	}
	return ids, err
}
