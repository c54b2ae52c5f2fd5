package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
)

func (c *cli) export() *cobra.Command {
	var path string
	var withCredentials bool
	cmd := &cobra.Command{
		Use:     "export RUN -o FILE",
		Short:   "Write a run as one signed file that a client can verify",
		Long:    "The file holds every event, snapshot and stored output of the run, so it shows all that the agents read.\nLocal paths and credentials are left out, and it verifies without them.",
		Example: "  remit export last -o review.zip",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			v, err := service.Export(ctx, at, service.ExportRequest{RunRef: theRun(args), WithCredentials: withCredentials}, path)
			if err != nil {
				return err
			}
			whose := "this home's key"
			if !isLocal(at) {
				whose = "the server's key"
			}
			if c.Verification(v, whose); v.PathsInClear {
				c.Warn(fault.New("export_has_paths", "the run was recorded in format 1, so its local paths and any credentials that it met cannot be left out"))
			}
			c.Err.Line("Wrote %s. Send the fingerprint by another way; the client checks with:\n  remit verify %s --key %s", path, path, v.Signer)
			return nil
		}),
	}
	archiveFlag(cmd, &path)
	cmd.Flags().BoolVar(&withCredentials, "with-credentials", false, "include the cookies and tokens that targets sent")
	return cmd
}
