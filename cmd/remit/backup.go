package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/record/backup"
	"github.com/remit/remit/internal/service"
)

func (c *cli) backup() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     "backup -o FILE",
		Short:   "Copy the runs, the signing key and the library to one file",
		Long:    "It is safe while runs are going. The file holds the home's private key, so keep it as you would the home.",
		Example: "  remit backup -o remit-backup.zip",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, _ []string) error {
			summary, err := service.Backup(ctx, at, path)
			if err != nil {
				return err
			}
			if summary.File != path {
				c.Warn(fault.New("backup_incomplete", "%s stays as it was, since it may have what this backup lacks; this one is %s", path, summary.File))
			}
			return c.summarise("Backed up", summary)
		}),
	}
	archiveFlag(cmd, &path)
	return cmd
}

func (c *cli) summarise(done string, s *backup.Summary) error {
	if c.JSON {
		c.Report(s)
	} else {
		c.Out.Line("%s %s and %s of the library.", done, format.Count(s.Runs, "run"), format.Count(s.LibraryFiles, "file"))
	}
	if s.Open > 0 {
		c.Err.Line("%d of the runs had not finished, and will be restored as interrupted.", s.Open)
	}
	for _, run := range s.Removed {
		c.Warn(fault.New("run_removed", "run %.8s has a tombstone, so this home does not keep it", run))
	}
	if s.Unfinished != nil {
		c.Warn(s.Unfinished)
	}
	for _, why := range s.Skipped {
		c.Warn(fault.New("file_skipped", "left out: %s", why))
	}
	for _, failed := range s.Failed {
		c.Warn(fault.New(failed.Code, "left out: %s", failed.Message))
	}
	if len(s.Failed) > 0 {
		return fault.New(s.Failed[0].Code, "%s had to be left out", format.Count(len(s.Failed), "run")).WithHint("an earlier backup, or an export, may have what is missing")
	}
	return nil
}
