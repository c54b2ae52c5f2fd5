package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
)

// move copies the home's own log into a cluster, and verifies each run there. The home's store is
// left as it was, and the home joins only afterwards, so a move that is cut short is simply made again.
func (a *App) move(c eventlog.ClusterOptions) (err error) {
	ctx := cmp.Or(c.Wait, context.Background())
	// The cluster's side has a home of its own, since one home has one holder.
	elsewhere := filepath.Join(a.Dir, "tmp", "move")
	if err := disk.RemoveAll(elsewhere); err != nil {
		return err
	}
	to, err := eventlog.Open(elsewhere, eventlog.Options{Cluster: &c})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close(), disk.RemoveAll(elsewhere)) }()
	from, err := Open(Options{Getenv: a.Getenv, Warn: a.Warn})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	select {
	case <-from.Log.Holder.Holding():
	default:
		return fault.New("home_in_use", "another remit command is using %s, so it cannot be moved to the cluster", a.Dir).WithHint("let it finish, or end it")
	}
	runs, err := from.IDs(ctx)
	if err != nil {
		return err
	}
	if err := from.Log.Holder.CopyTables(ctx, to); err != nil { // owners and withdrawals hold before a run can be seen
		return err
	}
	moved := 0
	for _, run := range slices.Backward(runs) {
		if err := moveRun(ctx, from.Record(run), to); err == nil {
			moved++
		} else if !errors.Is(err, eventlog.ErrRemoved) {
			return fault.From(fmt.Errorf("run %.8s cannot be moved to the cluster: %w", run, err)).
				WithHint(`the home is as it was; see "remit check", and mend or remove that run, or give the server a new REMIT_HOME`)
		}
	}
	if moved > 0 {
		a.Warn(fault.New("home_moved", "the home's %d runs are now in the cluster, and verify there", moved).
			WithHint("its own store is no longer used, and is deleted once the cluster has a removed run"))
	}
	return a.belongTo(&c) // while no command can start a run in the old store
}

func moveRun(ctx context.Context, record audit.Record, to *eventlog.Log) error {
	if _, err := audit.Import(ctx, to, record); err != nil {
		return err
	}
	v, err := audit.Verify(ctx, audit.InLog(to, record.ID()))
	if err != nil {
		return err
	}
	return v.Damage.Err()
}
