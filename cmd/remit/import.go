package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) importVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "import PATH",
		Short: "Add an export, an older delegation folder or DeepSeek Harness logs",
		Long: "PATH is an export, a V2 or V3 delegation folder, a DeepSeek Harness session log, or a folder\n" +
			"of the last two. It is only read. A record is known by its content, so importing it again adds\n" +
			"nothing, and finishes an import that was cut short.",
		Example: "  remit import review.zip\n  remit import ~/.dsh/sessions\n  remit import old-run/D-003",
		Args:    arguments,
		RunE:    c.at(c.importPath),
	}
}

func (c *cli) importPath(ctx context.Context, at service.Service, args []string) error {
	path := args[0]
	report, stopped := service.ImportRun.Call(ctx, at, service.Upload{Path: path})
	terminal.WarnOf(c.Screen, report.Warnings)
	for _, refusal := range report.Refused {
		c.Error(refusal)
	}
	if stopped != nil {
		if len(report.Runs) > 0 {
			c.Err.Line("Stopped after %s. Repeat the command to import the rest.", format.Count(len(report.Runs), "run"))
		}
		return stopped
	}
	c.Import(report, path)
	if n := len(report.Refused); n > 0 {
		return fault.New("import_failed", "%s in %s could not be imported", format.Count(n, "source"), path).
			WithHint("mend or move what is named above, and repeat the command; it adds only what is missing")
	}
	return nil
}
