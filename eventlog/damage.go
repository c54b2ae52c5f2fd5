package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/base/fault"
)

// ErrCorrupt matches every error that reports damage to the log.
var ErrCorrupt = fault.New("log_corrupt", "the log is damaged").
	WithHint(`the second copy could not repair it: "remit check" lists all damage, and "remit restore" rebuilds a home from a backup`)

// Damage names the first event of a session that cannot be trusted.
type Damage struct {
	Run     string `json:"run"`
	Session string `json:"session"`
	Seq     uint64 `json:"seq"`
	Reason  string `json:"reason"`
}

func (d *Damage) Error() string {
	return fmt.Sprintf("event %d of session %s in run %s is damaged: %s", d.Seq, d.Session, d.Run, d.Reason)
}

func (d *Damage) Unwrap() error { return ErrCorrupt }

// Damages is all the damage that one read found.
type Damages []*Damage

// Err returns the damage as an error, in a fixed order, or nil if there is none.
func (all Damages) Err() error {
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b *Damage) int {
		return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Seq, b.Seq))
	})
	return all
}

func (all Damages) Error() string {
	if len(all) == 1 {
		return all[0].Error()
	}
	return fmt.Sprintf("%s (and %d more)", all[0], len(all)-1)
}

func (all Damages) Unwrap() error { return all[0] }

// DamageIn returns the damage that err reports, if any.
func DamageIn(err error) Damages {
	if all, ok := errors.AsType[Damages](err); ok {
		return all
	}
	if one, ok := errors.AsType[*Damage](err); ok {
		return Damages{one}
	}
	return nil
}
