package sharing

import (
	"context"
	"errors"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/record/importer"
)

// errIDTaken says no more than that the id is not free: not whose it is, nor whether its run was removed.
var errIDTaken = fault.New("import_conflict", "this record cannot be imported here under its id").WithHint("ask an admin, or import it with another REMIT_HOME")

// Import adds one file by way of add, and its runs become the caller's. It neither gives
// the caller a run that the home has, nor adds to one that is another's.
func (c Caller) Import(ctx context.Context, file string, add func() (importer.Report, error)) (report importer.Report, err error) {
	var exported string
	// What is no export is for the importer to read, or to refuse.
	_ = audit.WithArchive(file, func(archive *audit.Archive) error {
		exported = archive.ID()
		return nil
	})
	if event.IsID(exported) {
		if err := c.adopt(ctx, exported, !c.owners().Exists(ctx, exported)); err != nil {
			return report, err
		}
	}
	report, err = add()
	if err != nil && event.IsID(exported) && !errors.Is(err, eventlog.ErrBusy) {
		c.owners().Unclaim(ctx, exported)
	}
	// The id of another program's record follows from its content, and such a run is never added to.
	for _, run := range report.Runs {
		if taken := c.adopt(context.WithoutCancel(ctx), run.ID, run.Added && exported == ""); taken != nil {
			err = taken
		}
	}
	for _, why := range append(report.Refused, err) {
		if code := fault.Code(why); !c.Admin() && exported == "" && (code == eventlog.ErrRemoved.Code || code == errIDTaken.Code) {
			return importer.Report{}, errIDTaken
		}
	}
	return report, err
}

// adopt makes a fresh run the caller's, and fails for any other that is not.
func (c Caller) adopt(ctx context.Context, run string, fresh bool) error {
	if fresh {
		if err := c.owners().Claim(ctx, run, c.User); errors.Is(err, ErrTaken) {
			return errIDTaken
		} else if err != nil {
			return err
		}
	}
	if err := c.home.Log.Refresh(ctx); err != nil || c.right(run) == MayShare {
		return err
	}
	return errIDTaken
}
