package main

import (
	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsReload() *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Read every skill anew, and make every watcher do so",
		Long: "Changes are found without this. It is for a file system whose times cannot be relied on.\n" +
			"Delegations that have begun keep their snapshots.",
		Example: "  remit skills reload",
		Args:    arguments,
		RunE:    c.at(calling(c, service.ReloadLibrary, nothing, func(n library.Notice) { c.Out.Line("Reloaded: %s active.", format.Count(n.Skills, "skill")) })),
	}
}
