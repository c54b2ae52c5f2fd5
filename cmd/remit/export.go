package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/service"
)

func (c *cli) export() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     "export RUN -o FILE",
		Short:   "Write a run as one signed file that a client can verify",
		Long:    "The file holds every event, snapshot and stored output of the run, so it shows all that the agents read.",
		Example: "  remit export last -o review.zip",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			v, err := service.Export(ctx, at, args[0], path)
			if err != nil {
				return err
			}
			whose := "this home's key"
			if !isLocal(at) {
				whose = "the server's key"
			}
			c.Verification(v, whose)
			c.Err.Line("Wrote %s. Send the fingerprint by another way; the client checks with:\n  remit verify %s --key %s", path, path, v.Signer)
			return nil
		}),
	}
	archiveFlag(cmd, &path)
	return cmd
}
