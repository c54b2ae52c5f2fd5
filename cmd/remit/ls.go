package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) ls() *cobra.Command {
	var project string
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List the runs, newest first",
		Example: "  remit ls --json",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, _ []string) error {
			if c.JSON {
				runs, err := service.AllRuns(ctx, at, project)
				if err == nil {
					c.Report(runs)
				}
				return err
			}
			runs, err := service.BriefRuns(ctx, at, project)
			switch {
			case err != nil:
				return err
			case len(runs) == 0 && project != "":
				c.Err.Line("No run is of the project %q.", project)
			case len(runs) == 0 && c.server.URL != "":
				c.Err.Line("The server has no run that is yours or shared with you.")
			case len(runs) == 0:
				c.Err.Line(`No runs yet. Start one with "remit run", or try "remit demo".`)
			default:
				c.Runs(runs)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&project, "project", "", "only the runs of the project with this `NAME`")
	return cmd
}
