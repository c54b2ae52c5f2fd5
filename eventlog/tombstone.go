package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// ErrRemoved matches the error of any read of, or write to, a run that has a tombstone.
var ErrRemoved = fault.New("run_removed", "the run was removed")

// Tombstone is all that stays of a removed run. It is a row of a table,
// and its presence alone is what removes: one that cannot be read still holds.
type Tombstone struct {
	Run  string    `json:"run"`
	Time time.Time `json:"time,omitzero"`
	// Actor is the token that asked, or else User the account on the home's own machine.
	Actor string `json:"actor,omitempty"`
	User  string `json:"user,omitempty"`
	// Head is the end of the control session, which in a sealed run covers every event.
	Head event.Head `json:"head"`
}

func (t Tombstone) err() error {
	how := ""
	if !t.Time.IsZero() {
		how = " at " + t.Time.UTC().Format(time.RFC3339)
	}
	if t.Actor != "" {
		how += fmt.Sprintf(" by the token %q", t.Actor)
	} else if t.User != "" {
		how += fmt.Sprintf(" by the user %q", t.User)
	}
	if t.Head.Hash != "" {
		how += "; its last hash was " + t.Head.Hash
	}
	return fault.New(ErrRemoved.Code, "run %s was removed%s", t.Run, how).
		WithHint("this home never takes it back; an export of it can be imported with another REMIT_HOME")
}

// removedTable has each tombstone under its run's id, and an empty RUN.erased once that is done.
const removedTable, erasedSuffix = "removed", ".erased"

// Removed returns ErrRemoved for a run that has a tombstone. It is cheap enough to ask at every step.
func (l *Log) Removed(run string) error {
	if !event.IsID(run) {
		return nil
	}
	if row, err := l.Table(removedTable).Get(run); row == nil {
		return err
	}
	return l.tombstone(run).err()
}

func (l *Log) tombstone(run string) (t Tombstone) {
	if content, err := l.Table(removedTable).Get(run); err != nil || json.Unmarshal(content, &t) != nil {
		t = Tombstone{}
	}
	t.Run = run
	return t
}

// Removals are the runs that have been removed, and their erasure.
type Removals struct{ log *Log }

// AddTombstone removes a run that no process works on, in one durable write, and leaves
// its erasure to Erase. It fills in a missing time and head, and returns the tombstone that holds.
func (r Removals) AddTombstone(ctx context.Context, t Tombstone) (Tombstone, error) {
	if !event.IsID(t.Run) {
		return t, fault.New("run_not_found", "%.80q is not a run's id", t.Run)
	}
	release, err := r.log.Leases.Take(ctx, t.Run)
	switch {
	case errors.Is(err, ErrRemoved):
		return r.log.tombstone(t.Run), nil
	case errors.Is(err, ErrBusy):
		return t, fault.From(err).WithHint(`wait for it, or end it with "remit stop %.8s"`, t.Run)
	case err != nil:
		return t, err
	}
	defer release()
	if t.Time.IsZero() {
		t.Time = r.log.opts.Now().UTC().Truncate(time.Second)
	}
	if t.Head.Seq == 0 {
		if t.Head, err = r.log.lastHead(ctx, t.Run); err != nil {
			return t, err
		}
	}
	err = r.log.opts.Intercept(func() error {
		_, err := SetOnce(ctx, r.log.Table(removedTable), t.Run, append(event.Marshal(t), '\n'))
		return err
	})
	return t, err
}

// lastHead takes the word of the marks for a control session that is damaged.
func (l *Log) lastHead(ctx context.Context, run string) (event.Head, error) {
	control := l.Session(run, run)
	_, err := control.Read(ctx)
	if errors.Is(err, ErrCorrupt) {
		return l.marks.of(run, run)
	}
	return control.Head(), err
}

func (l *Log) removedRuns() ([]string, error) {
	keys, err := l.Table(removedTable).Keys()
	return slices.DeleteFunc(keys, func(key string) bool { return !event.IsID(key) }), err
}

// Tombstones returns those of all removed runs, by id.
func (r Removals) Tombstones() ([]Tombstone, error) {
	runs, err := r.log.removedRuns()
	all := make([]Tombstone, len(runs))
	for i, run := range runs {
		all[i] = r.log.tombstone(run)
	}
	return all, err
}

// Erased reports whether the erasure of a removed run has been finished.
func (r Removals) Erased(run string) bool {
	mark, _ := r.log.Table(removedTable).Get(run + erasedSuffix) // if it cannot be read, the erasure is done again
	return mark != nil
}
