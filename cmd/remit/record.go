package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
)

// onRecord does the one on a run or, with neither a home nor a server, the other on an export.
func (c *cli) onRecord(ofRun work, ofExport func(context.Context, *audit.Archive) error) runE {
	return func(cmd *cobra.Command, args []string) error {
		if !isFile(args[0]) {
			return c.onRun(ofRun)(cmd, args)
		}
		return action(func(ctx context.Context, args []string) error {
			return audit.WithArchive(args[0], func(archive *audit.Archive) error { return ofExport(ctx, archive) })
		})(cmd, args)
	}
}
