package client

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/report"
)

// Record is a run that the server reads and judges.
type Record struct {
	c   *Client
	run string
}

// Record returns the record of a run.
func (c *Client) Record(run string) Record { return Record{c, run} }

// Verify is audit.Verify.
func (r Record) Verify(ctx context.Context) (*audit.Verification, error) {
	return ask[*audit.Verification](ctx, r.c, get(route("/runs/%s/verify", r.run)))
}

// Replay is audit.Replay.
func (r Record) Replay(ctx context.Context) (*audit.Replayed, error) {
	return ask[*audit.Replayed](ctx, r.c, get(route("/runs/%s/replay", r.run)))
}

// ReplayAt is audit.ReplayAt.
func (r Record) ReplayAt(ctx context.Context, at string) (*audit.Step, error) {
	return ask[*audit.Step](ctx, r.c, get(route("/runs/%s/replay", r.run)).with("at", at))
}

// Report is report.Make.
func (r Record) Report(ctx context.Context) (*report.Report, error) {
	return ask[*report.Report](ctx, r.c, get(route("/runs/%s/report", r.run)).with("format", "json"))
}

// WriteTrace writes a run as a page that opens offline.
func (c *Client) WriteTrace(ctx context.Context, w io.Writer, run string) error {
	return c.copy(ctx, get(route("/runs/%s/trace", run)), w)
}

// Export is App.Export. What it returns was verified here, from the file.
func (c *Client) Export(ctx context.Context, run, path string) (v *audit.Verification, err error) {
	if err := c.download(ctx, get(route("/runs/%s/export", run)), path); err != nil {
		return nil, err
	}
	err = audit.WithArchive(path, func(archive *audit.Archive) (err error) {
		if v, err = audit.Verify(ctx, archive); err != nil {
			return err
		}
		return v.Damage.Err()
	})
	return v, err
}

// Import is App.Import, for one file.
func (c *Client) Import(ctx context.Context, path string) (out app.ImportReport, err error) {
	imported, err := upload[struct {
		Runs     []*audit.Run
		Added    []string
		Warnings []*fault.Error
	}](ctx, c, post("/import", nil).with("name", filepath.Base(path)), path)
	for _, warning := range imported.Warnings {
		out.Warnings = append(out.Warnings, warning)
	}
	for _, run := range imported.Runs {
		out.Runs = append(out.Runs, app.ImportedRun{ID: run.ID, Source: path, Added: slices.Contains(imported.Added, run.ID)})
	}
	return out, err
}

// Check is App.Check.
func (c *Client) Check(ctx context.Context) (*audit.Checked, error) {
	return ask[*audit.Checked](ctx, c, post("/check", nil))
}

// Backup is App.Backup. What it returns was verified here, from the file.
func (c *Client) Backup(ctx context.Context, path string) (*app.BackupSummary, error) {
	if err := c.download(ctx, get("/backup"), path); err != nil {
		return nil, err
	}
	return app.DescribeBackup(ctx, path)
}

// Restore is App.Restore.
func (c *Client) Restore(ctx context.Context, path string) (*app.BackupSummary, error) {
	return upload[*app.BackupSummary](ctx, c, post("/restore", nil).with("name", filepath.Base(path)), path)
}

// Withdrawals is App.Withdrawals.
func (c *Client) Withdrawals(ctx context.Context) ([]app.Withdrawal, error) {
	return member[[]app.Withdrawal](ctx, c, get("/withdrawals"), "withdrawals")
}

// Withdraw is App.Withdraw, as the library is seen from the server's workspace.
func (c *Client) Withdraw(ctx context.Context, w app.Withdrawal, _ string) (app.WithdrawalChange, error) {
	return ask[app.WithdrawalChange](ctx, c, post(route("/skills/%s/withdraw", w.Name), map[string]string{"revision": w.Revision, "reason": w.Reason}))
}

// Reinstate is App.Reinstate.
func (c *Client) Reinstate(ctx context.Context, name, revision string) (app.WithdrawalChange, error) {
	return ask[app.WithdrawalChange](ctx, c, post(route("/skills/%s/reinstate", name), map[string]string{"revision": revision}))
}

// Nodes is App.Nodes.
func (c *Client) Nodes(ctx context.Context) (app.Nodes, error) {
	return ask[app.Nodes](ctx, c, get("/workers"))
}

// Models lists what the server knows of models.
func (c *Client) Models(ctx context.Context, only string) (app.KnownModels, error) {
	return ask[app.KnownModels](ctx, c, get("/models").with("only", only))
}

// Server is what a server says of itself and of the caller.
type Server struct {
	Name, Role       string
	Release          string
	Format           int
	Model, Workspace string
}

// Server asks who answers, and to whom.
func (c *Client) Server(ctx context.Context) (Server, error) {
	return ask[Server](ctx, c, get("/whoami"))
}
