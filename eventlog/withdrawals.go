package eventlog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
)

// Withdrawal forbids one revision of a skill to every session of the home. It
// belongs to no run, so it is a row of a table, under the revision.
// The row's presence alone is what forbids: one that cannot be read still holds.
type Withdrawal struct {
	Name     string    `json:"name"`
	Revision string    `json:"revision"`
	Reason   string    `json:"reason,omitempty"`
	Actor    string    `json:"actor,omitempty"`
	Time     time.Time `json:"time,omitzero"`
}

const withdrawnTable = "withdrawn"

func checkRevision(revision string) error {
	if !event.IsDigest(revision) {
		return fault.New("revision_invalid", "%.80q is not a revision", revision).WithHint("give its 64 hex digits")
	}
	return nil
}

// Withdraw stores w, durably, unless its revision is withdrawn already. It returns the one that holds.
func (l *Log) Withdraw(w Withdrawal) (held Withdrawal, changed bool, err error) {
	if err := checkRevision(w.Revision); err != nil {
		return w, false, err
	}
	if w.Time.IsZero() {
		w.Time = l.opts.Now().UTC().Truncate(time.Second)
	}
	changed, err = setOnce(context.Background(), l.Table(withdrawnTable), w.Revision, append(event.Marshal(w), '\n'))
	return l.Withdrawal(w.Revision), changed, err
}

// Reinstate undoes a withdrawal, if there is one.
func (l *Log) Reinstate(revision string) error {
	if err := checkRevision(revision); err != nil {
		return err
	}
	return setFlag(context.Background(), l.Table(withdrawnTable), revision, false)
}

// Withdrawn lists the revisions that are withdrawn now, sorted. It is cheap enough to ask at every step.
func (l *Log) Withdrawn() ([]string, error) {
	keys, err := l.Table(withdrawnTable).Keys()
	if err != nil {
		return nil, fmt.Errorf("list the withdrawn skills: %w", err)
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !event.IsDigest(key) }), nil
}

// Withdrawal returns what is known of a revision that is withdrawn.
func (l *Log) Withdrawal(revision string) (w Withdrawal) {
	if content, err := l.Table(withdrawnTable).Get(revision); err != nil || json.Unmarshal(content, &w) != nil {
		w = Withdrawal{Reason: "the record of why cannot be read"}
	}
	w.Revision = revision
	return w
}

// Withdrawals returns all that hold, oldest first.
func (l *Log) Withdrawals() ([]Withdrawal, error) {
	revisions, err := l.Withdrawn()
	all := make([]Withdrawal, len(revisions))
	for i, revision := range revisions {
		all[i] = l.Withdrawal(revision)
	}
	slices.SortStableFunc(all, func(a, b Withdrawal) int { return a.Time.Compare(b.Time) })
	return all, err
}
