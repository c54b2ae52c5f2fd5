// Package withdrawal keeps the revisions of skills that no session of a home may use.
//
// A withdrawal belongs to no run, so it is a row of a table, under the revision.
// The row's presence alone is what forbids: one that cannot be read still holds.
package withdrawal

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

// Table is the name of the table.
const Table = "withdrawn"

// Withdrawal forbids one revision of a skill.
type Withdrawal struct {
	Name     string    `json:"name"`
	Revision string    `json:"revision"`
	Reason   string    `json:"reason,omitempty"`
	Actor    string    `json:"actor,omitempty"`
	Time     time.Time `json:"time,omitzero"`
}

// List is the withdrawals of one log.
type List struct{ rows eventlog.Table }

// In returns those of a log.
func In(log *eventlog.Log) List { return List{log.Table(Table)} }

// Add stores w, durably, unless its revision is withdrawn already.
func (l List) Add(ctx context.Context, w Withdrawal) (added bool, err error) {
	if !event.IsDigest(w.Revision) {
		return false, fault.New("revision_invalid", "%.80q is not a revision", w.Revision).WithHint("give its 64 hex digits")
	}
	return eventlog.SetOnce(ctx, l.rows, w.Revision, append(event.Marshal(w), '\n'))
}

// Remove undoes a withdrawal, if there is one.
func (l List) Remove(ctx context.Context, revision string) error {
	return eventlog.SetFlag(ctx, l.rows, revision, false)
}

// Revisions lists those that are withdrawn now, sorted. It is cheap enough to ask at every step.
func (l List) Revisions() ([]string, error) {
	keys, err := l.rows.Keys()
	if err != nil {
		return nil, fmt.Errorf("list the withdrawn skills: %w", err)
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !event.IsDigest(key) }), nil
}

// Of returns what is known of a revision that is withdrawn.
func (l List) Of(revision string) (w Withdrawal) {
	if content, err := l.rows.Get(revision); err != nil || json.Unmarshal(content, &w) != nil {
		w = Withdrawal{Reason: "the record of why cannot be read"}
	}
	w.Revision = revision
	return w
}

// All returns all that hold, oldest first.
func (l List) All() ([]Withdrawal, error) {
	revisions, err := l.Revisions()
	all := make([]Withdrawal, len(revisions))
	for i, revision := range revisions {
		all[i] = l.Of(revision)
	}
	slices.SortStableFunc(all, func(a, b Withdrawal) int { return a.Time.Compare(b.Time) })
	return all, err
}
