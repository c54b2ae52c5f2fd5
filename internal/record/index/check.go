package index

import (
	"context"
	"errors"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
)

// Checked is what Check found.
type Checked struct {
	OK     bool             `json:"ok"`
	Runs   int              `json:"runs"`
	Open   int              `json:"open"`
	Events int              `json:"events"`
	Damage eventlog.Damages `json:"damage"`
	// Incomplete are the runs whose import has not finished.
	Incomplete []string `json:"incomplete,omitempty"`
	// SetAside are copies of blocks of the store in which a record was bad. With
	// no Damage, those records were never acknowledged or are not needed.
	SetAside []string `json:"setAside,omitempty"`
	// Erased is set if there was an erasure of removed runs to finish.
	Erased *eventlog.Erasure `json:"erased,omitempty"`
}

// Check verifies every run that the log holds or once acknowledged. It also puts
// back whatever differs from the log in the folder of each sound run.
func Check(ctx context.Context, log *eventlog.Log) (*Checked, error) {
	views := NewViews(log)
	ids, err := views.IDs(ctx)
	if err != nil {
		return nil, err
	}
	out := &Checked{Runs: len(ids), Damage: eventlog.Damages{}, SetAside: log.Holder.SetAside()}
	for _, id := range ids {
		v, err := audit.Verify(ctx, audit.InLog(log, id))
		switch {
		case fault.Code(err) == "import_incomplete":
			out.Incomplete = append(out.Incomplete, id)
			continue
		case errors.Is(err, eventlog.ErrRemoved):
			out.Runs--
			continue
		case err != nil:
			return nil, err
		}
		out.Events, out.Damage = out.Events+v.Events, append(out.Damage, v.Damage...)
		if v.Open {
			out.Open++
		}
		if err := views.repair(ctx, id); err != nil && !errors.Is(err, eventlog.ErrRemoved) && (v.OK || !errors.Is(err, eventlog.ErrCorrupt)) {
			return nil, err
		}
	}
	out.OK = out.Damage.Err() == nil && len(out.Incomplete) == 0
	return out, nil
}
