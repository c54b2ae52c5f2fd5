package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) trace() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     "trace RUN",
		Short:   "Show a run as a tree, with every skill that each agent asked for",
		Example: "  remit trace last\n  remit trace last --html review.html",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			if path == "" {
				return calling(c, service.ShowRun, theRun, c.Trace)(ctx, at, args)
			}
			page, err := service.TraceRun.Call(ctx, at, theRun(args))
			if err == nil {
				err = page.Save(path)
			}
			if err == nil {
				c.Created(path, "The page opens offline. It holds the transcripts, so share it as you would the workspace.")
			}
			return err
		}),
	}
	cmd.Flags().Var((*outputFile)(&path), "html", "write the run to `FILE`, as one page that opens offline")
	return cmd
}
