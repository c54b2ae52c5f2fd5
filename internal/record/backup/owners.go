package backup

import (
	"context"
	"encoding/json"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/fault"
)

// OwnersTable has a row for each run that has an owner or is shared: a JSON object with the member "owner".
const OwnersTable = "owners"

// readOwners leaves out a row that is damaged, and says so: its run is then one that only admins see.
func readOwners(ctx context.Context, log *eventlog.Log, runs []string, summary *Summary) (map[string]json.RawMessage, error) {
	if err := log.Refresh(ctx); err != nil {
		return nil, err
	}
	rows := map[string]json.RawMessage{}
	for _, run := range runs {
		switch row, err := log.Table(OwnersTable).Get(run); {
		case err != nil:
			return nil, err
		case json.Valid(row):
			rows[run] = row
		case row != nil:
			summary.Skipped = append(summary.Skipped, "the record of who owns run "+run+" cannot be read")
		}
	}
	return rows, nil
}

// restoreOwner keeps the home's own row, so that no share that has ended comes back.
func restoreOwner(ctx context.Context, log *eventlog.Log, run string, row []byte) error {
	if err := log.Removed(run); err != nil {
		return err
	}
	return log.Table(OwnersTable).Update(ctx, run, func(has []byte) ([]byte, error) {
		switch {
		case has == nil:
			return row, nil
		case ownerIn(has) != ownerIn(row):
			return nil, fault.New("import_conflict", "this home has the run already, with another owner").WithHint("restore into a new home")
		}
		return has, nil
	})
}

func ownerIn(row []byte) string {
	var r struct{ Owner string }
	_ = json.Unmarshal(row, &r) // no row is no owner
	return r.Owner
}
