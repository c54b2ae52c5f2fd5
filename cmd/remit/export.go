package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/service"
)

func (c *cli) export() *cobra.Command {
	var path string
	var withhold []string
	var withCredentials bool
	cmd := &cobra.Command{
		Use:     "export RUN -o FILE",
		Short:   "Write a run as one signed file that a client can verify",
		Long:    "The file holds every event, snapshot and stored output of the run, so it shows all that the agents read.\nLocal paths and credentials are left out, and it verifies without them.",
		Example: "  remit export last -o review.zip\n  remit export last -o review.zip --withhold skills",
		Args:    arguments,
		RunE: c.onRun(func(ctx context.Context, at service.Service, args []string) error {
			v, err := service.Export(ctx, at, service.ExportRequest{RunRef: theRun(args), WithCredentials: withCredentials, Withhold: strings.Join(withhold, ",")}, path)
			if err != nil {
				return err
			}
			whose := "this home's key"
			if !isLocal(at) {
				whose = "the server's key"
			}
			c.Verification(v, whose)
			if c.Holds(v); v.PathsInClear {
				c.Warn(fault.New("export_has_paths", "the run was recorded in format 1, so its local paths, any credentials that it met, and any result that is no skill's instructions cannot be left out"))
			}
			c.Err.Line("Wrote %s. Send the fingerprint by another way; the client checks with:\n  remit verify %s --key %s", path, path, v.Signer)
			return nil
		}),
	}
	archiveFlag(cmd, &path)
	cmd.Flags().StringSliceVar(&withhold, "withhold", nil, "leave out these `KINDS`: any of skills,bodies,outputs")
	cmd.Flags().BoolVar(&withCredentials, "with-credentials", false, "include the cookies and tokens that targets sent")
	return cmd
}
