package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/remit/remit/eventlog"
	"github.com/remit/remit/internal/home/app"
)

func (c *cli) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the release, and the stored format that it writes",
		Example: "  remit version --json",
		Args:    arguments,
		Run:     func(*cobra.Command, []string) { c.printVersion() },
	}
}

func (c *cli) printVersion() {
	v := struct {
		Version string `json:"version"`
		Format  int    `json:"format"`
		Go      string `json:"go"`
	}{app.Release(), eventlog.Format, runtime.Version()}
	if c.JSON {
		c.Report(v)
	} else {
		c.Out.Line("remit %s (format %d, %s)", v.Version, v.Format, v.Go)
	}
}
