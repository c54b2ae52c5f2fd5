package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/report"
)

// record is the whole of one run: in the home, in an export, or on a server.
type record interface {
	Verify(ctx context.Context) (*audit.Verification, error)
	Replay(ctx context.Context) (*audit.Replayed, error)
	ReplayAt(ctx context.Context, at string) (*audit.Step, error)
	Report(ctx context.Context) (*report.Report, error)
}

// readable is a record that this process reads itself. An export has no home.
type readable struct {
	record audit.Record
	home   *app.App
}

func (r readable) Verify(ctx context.Context) (*audit.Verification, error) {
	return audit.Verify(ctx, r.record)
}

func (r readable) Replay(ctx context.Context) (*audit.Replayed, error) {
	return audit.Replay(ctx, r.record)
}

func (r readable) ReplayAt(ctx context.Context, at string) (*audit.Step, error) {
	return audit.ReplayAt(ctx, r.record, at)
}

func (r readable) Report(ctx context.Context) (*report.Report, error) {
	return report.Make(ctx, r.record)
}

// onRecord runs work on a run or, with neither a home nor a server, on an export.
func (c *cli) onRecord(work func(context.Context, record) error) func(*cobra.Command, []string) error {
	onRun := c.onRun(func(ctx context.Context, at place, args []string) error { return work(ctx, at.record(args[0])) })
	onExport := action(func(ctx context.Context, args []string) error {
		return audit.WithArchive(args[0], func(archive *audit.Archive) error { return work(ctx, readable{record: archive}) })
	})
	return func(cmd *cobra.Command, args []string) error {
		if info, err := os.Stat(args[0]); (err == nil && !info.IsDir()) || strings.ContainsAny(args[0], "./") {
			return onExport(cmd, args)
		}
		return onRun(cmd, args)
	}
}
