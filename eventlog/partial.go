package eventlog

import (
	"context"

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
