package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (c *cli) skillsReload() *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Read every skill anew, and make every watcher do so",
		Long: "Changes are found without this. It is for a file system whose times cannot be relied on.\n" +
			"Delegations that have begun keep their snapshots.",
		Example: "  remit skills reload",
		Args:    arguments,
		RunE: c.inLibrary(func(ctx context.Context, library shelf, _ []string) error {
			notice, err := library.Reload(ctx)
			if err != nil {
				return err
			}
			if c.json {
				c.report(notice)
			} else {
				c.out.line("Reloaded: %s active.", count(notice.Skills, "skill"))
			}
			return nil
		}),
	}
}
