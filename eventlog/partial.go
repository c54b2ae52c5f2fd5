package eventlog

import (
	"context"
	"errors"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
)

const partialTable = "partial"

// SetPartial records that a run is being copied in and is not yet all here, or
// that it now is. The mark outlives a crash.
func (l *Log) SetPartial(ctx context.Context, run string, partial bool) error {
	return SetFlag(ctx, l.Table(partialTable), run, partial)
}

// Partial returns import_incomplete for a run that SetPartial has marked.
func (l *Log) Partial(run string) error {
	if mark, err := l.Table(partialTable).Get(run); mark == nil {
		return err
	}
	return fault.New("import_incomplete", "the import of run %s has not finished", run).
		WithHint("run the same import again; it adds only what is missing")
}

// Suspects lists the runs that a repair has had to leave damaged, and those whose import has not finished.
func (l *Log) Suspects() ([]string, error) {
	damaged, err := l.Table(damageTable).Keys()
	partial, unlisted := l.Table(partialTable).Keys()
	return append(damaged, partial...), errors.Join(err, unlisted)
}

const copiedTable = "copied"

// SetCopied records that a run came here unfinished, with its control session at head, or with no head forgets it.
func (l *Log) SetCopied(ctx context.Context, run string, head event.Head) error {
	return l.Table(copiedTable).Update(ctx, run, func([]byte) ([]byte, error) {
		if head.Hash == "" {
			return nil, nil
		}
		return []byte(head.Hash), nil
	})
}

// Copied reports whether a run stands where it did when it came here unfinished.
func (l *Log) Copied(run string, head event.Head) bool {
	row, err := l.Table(copiedTable).Get(run)
	return err != nil || row != nil && string(row) == head.Hash
}
