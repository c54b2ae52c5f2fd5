package app

import (
	"context"
	"errors"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/importer"
	"github.com/remit/remit/internal/signer"
)

// ImportReport says what an import added, and what it refused.
type ImportReport = importer.Report

// ImportedRun is one run of an ImportReport.
type ImportedRun = importer.Run

// Import adds an export, older delegation folders or DeepSeek Harness logs to the home.
func (a *App) Import(ctx context.Context, path string) (ImportReport, error) {
	key, err := signer.Load(a.home)
	if err != nil {
		return ImportReport{}, err
	}
	return importer.Import(ctx, a.log, key, a.trusts, path)
}

// errIDTaken says no more than that the id is not free: not whose it is, nor whether its run was removed.
var errIDTaken = fault.New("import_conflict", "this record cannot be imported here under its id").WithHint("ask an admin, or import it with another REMIT_HOME")

// Import is App.Import for one file, whose runs become the caller's. It neither gives
// the caller a run that the home has, nor adds to one that is another's.
func (c Caller) Import(ctx context.Context, file string) (report ImportReport, err error) {
	var exported string
	// What is no export is for the importer to read, or to refuse.
	_ = audit.WithArchive(file, func(archive *audit.Archive) error {
		exported = archive.ID()
		return nil
	})
	if event.IsID(exported) {
		if err := c.adopt(ctx, exported, !c.app.exists(ctx, exported)); err != nil {
			return report, err
		}
	}
	report, err = c.app.Import(ctx, file)
	if err != nil && event.IsID(exported) && !errors.Is(err, eventlog.ErrBusy) {
		c.app.unclaim(ctx, exported)
	}
	// The id of another program's record follows from its content, and such a run is never added to.
	for _, run := range report.Runs {
		if taken := c.adopt(context.WithoutCancel(ctx), run.ID, run.Added && exported == ""); taken != nil {
			err = taken
		}
	}
	for _, why := range append(report.Refused, err) {
		if code := fault.Code(why); !c.admin() && exported == "" && (code == eventlog.ErrRemoved.Code || code == errIDTaken.Code) {
			return ImportReport{}, errIDTaken
		}
	}
	return report, err
}

// adopt makes a fresh run the caller's, and fails for any other that is not.
func (c Caller) adopt(ctx context.Context, run string, fresh bool) error {
	if fresh {
		if err := c.app.claim(ctx, run, c.id.User); errors.Is(err, errTaken) {
			return errIDTaken
		} else if err != nil {
			return err
		}
	}
	if err := c.app.log.Refresh(ctx); err != nil || c.right(run) == MayShare {
		return err
	}
	return errIDTaken
}
