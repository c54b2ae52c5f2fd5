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
	// SetAside are copies of the files of the log that were found damaged.
	SetAside []string `json:"setAside,omitempty"`
	// Edited are the files in an output folder that differ from the log. They are kept as they are.
	Edited []string `json:"edited,omitempty"`
	// Erased is set if there was an erasure of removed runs to finish.
	Erased *eventlog.Erasure `json:"erased,omitempty"`
}

// Check repairs the log, and verifies every run that it holds or once acknowledged.
// It also puts back what the folder of each sound run lacks.
func Check(ctx context.Context, log *eventlog.Log) (*Checked, error) {
	if err := log.Repairs.All(ctx); err != nil {
		return nil, err
	}
	views := NewViews(log)
	ids, err := views.IDs(ctx)
	if err != nil {
		return nil, err
	}
	out, reading := &Checked{Damage: eventlog.Damages{}}, ctx
	if log.Cluster == nil { // a cluster's objects are put back as they are missed
		reading = eventlog.AsIs(ctx)
	}
	var sound []string
	err = judge(reading, log, ids, out, func(run string) { sound = append(sound, run) })
	for i := 0; i < len(sound) && err == nil; i++ {
		var edited []string
		if edited, err = views.repair(ctx, sound[i]); errors.Is(err, eventlog.ErrRemoved) {
			err = nil
		}
		out.Edited = append(out.Edited, edited...)
	}
	if err != nil {
		return nil, err
	}
	out.OK, out.SetAside = out.Damage.Err() == nil && len(out.Incomplete) == 0, log.Holder.SetAside()
	return out, nil
}

// judge verifies the runs, and records the damage of each for every view to show.
func judge(ctx context.Context, log *eventlog.Log, ids []string, out *Checked, sound func(run string)) error {
	for _, id := range ids {
		v, err := audit.Verify(ctx, audit.InLog(log, id))
		switch {
		case fault.Code(err) == "import_incomplete":
			out.Runs, out.Incomplete = out.Runs+1, append(out.Incomplete, id)
			continue
		case errors.Is(err, eventlog.ErrRemoved):
			continue
		case err != nil:
			return err
		}
		if err := log.Repairs.Judge(ctx, id, v.Damage); err != nil {
			return err
		}
		out.Runs, out.Events, out.Damage = out.Runs+1, out.Events+v.Events, append(out.Damage, v.Damage...)
		if v.Open {
			out.Open++
		}
		if v.OK {
			sound(id)
		}
	}
	return log.Repairs.Judged(ctx)
}
