package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) restore() *cobra.Command {
	return &cobra.Command{
		Use:     "restore FILE",
		Short:   "Add a backup to a new home",
		Long:    "A restore only adds, so it can be repeated, and several backups of one home can be laid on each other.\nIt adds tombstones too: a run that the backup has as removed is erased here.\nA backup has no tokens: make them again, for the same users.",
		Example: "  REMIT_HOME=~/remit-restored remit restore remit-backup.zip",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, args []string) error {
			summary, err := service.RestoreHome.Call(ctx, at, service.Upload{Path: args[0]})
			if err != nil {
				return err
			}
			return c.summarise("Restored", summary)
		}),
	}
}
