package backup

import (
	"context"
	"fmt"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/index"
)

// restoreTombstones also erases those of the runs that the home has, so that
// the order in which backups are laid on each other does not matter.
func restoreTombstones(ctx context.Context, log *eventlog.Log, tombstones []eventlog.Tombstone, summary *Summary) error {
	for _, t := range tombstones {
		heads, _ := log.Acknowledged(t.Run) // only for the summary
		switch _, err := log.Removals.AddTombstone(ctx, t); fault.Code(err) {
		case "":
			if len(heads) > 0 {
				summary.Removed = append(summary.Removed, t.Run)
			}
		case "run_busy", "run_not_found":
			summary.Failed = append(summary.Failed, fault.From(fmt.Errorf("a tombstone: %w", err)))
		default:
			return err
		}
	}
	erased, err := index.Erase(ctx, log)
	summary.Unfinished = erased.Unfinished
	return err
}
