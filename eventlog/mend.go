package eventlog

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/remit/remit/eventlog/event"
)

// damageTable has a row for each run and object that could not be repaired. That of a run holds its Damages.
const damageTable = "unrepaired"

// Its other rows.
const (
	doubtKey  = "unchecked" // present while it is not known which runs are damaged
	repairKey = "repair"    // changes with each repair
)

type asIs struct{}

// AsIs returns a context in which a read reports damage, and has nothing repaired.
func AsIs(ctx context.Context) context.Context { return context.WithValue(ctx, asIs{}, true) }

// Mending calls read, and if that meets damage, has the holder repair the log and calls it again.
// what is the run or the object that it reads.
func (l *Log) Mending(ctx context.Context, what string, read func() error) error {
	began := time.Now()
	err := read()
	if !errors.Is(err, ErrCorrupt) || ctx.Value(asIs{}) != nil || l.host == nil || l.Removed(what) != nil {
		return err
	}
	if known, _ := l.Table(damageTable).Get(what); known != nil { // what cannot be read is not known
		return err
	}
	if failed := l.Holder.order(ctx, order{Repair: &repairOrder{Of: what, Since: began}}); errors.Is(failed, ErrBusy) {
		return err
	} else if failed != nil {
		return errors.Join(err, failed)
	}
	if err = read(); errors.Is(err, ErrCorrupt) && l.Removed(what) == nil {
		_ = SetFlag(ctx, l.Table(damageTable), what, true) // else the next read tries again
		l.doubt(ctx)
	}
	return err
}

// Repairs is what is known of damage to the log.
type Repairs struct{ log *Log }

// All compares the whole log with its second copy, repairs either, and forgets what could not be repaired before.
func (r Repairs) All(ctx context.Context) error {
	table := r.log.Table(damageTable)
	keys, err := table.Keys()
	for _, key := range keys {
		if event.IsDigest(key) && err == nil {
			err = SetFlag(ctx, table, key, false)
		}
	}
	if err != nil {
		return err
	}
	return r.log.Holder.order(ctx, order{Repair: &repairOrder{Since: time.Now()}})
}

// Latest changes whenever a repair has put something back, so that what was derived from the damaged log can be dropped.
func (r Repairs) Latest() string {
	token, _ := r.log.Table(damageTable).Get(repairKey) // none is a token too
	return string(token)
}

func (l *Log) noteRepair(ctx context.Context) error {
	return l.Table(damageTable).Update(ctx, repairKey, func([]byte) ([]byte, error) { return []byte(rand.Text()), nil })
}

func (l *Log) doubt(ctx context.Context) {
	_ = SetFlag(ctx, l.Table(damageTable), doubtKey, true) // whoever reads a damaged run is still told
}

// Doubtful reports whether damage may have been left that no Judge has recorded. The caller verifies every run, and then calls Judged.
func (r Repairs) Doubtful() bool {
	row, _ := r.log.Table(damageTable).Get(doubtKey) // as in doubt
	return row != nil
}

// Judge records the damage that verifying a run has found, or that there is none.
func (r Repairs) Judge(ctx context.Context, run string, damage Damages) error {
	return r.log.Table(damageTable).Update(ctx, run, func([]byte) ([]byte, error) {
		if len(damage) == 0 {
			return nil, nil
		}
		return event.Marshal(damage[:min(len(damage), 100)]), nil
	})
}

// Judged ends the doubt.
func (r Repairs) Judged(ctx context.Context) error {
	return SetFlag(ctx, r.log.Table(damageTable), doubtKey, false)
}

// Left returns the damage that was recorded for a run.
func (r Repairs) Left(run string) (damage Damages) {
	if row, _ := r.log.Table(damageTable).Get(run); row != nil {
		_ = json.Unmarshal(row, &damage) // an empty row waits for Judge
	}
	return damage
}
