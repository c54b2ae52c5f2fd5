package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/service"
)

func (c *cli) requests() *cobra.Command {
	var in service.RequestsQuery
	var one, path string
	cmd := &cobra.Command{
		Use:     "requests RUN|FILE [REQUEST]",
		Short:   "List every HTTP request of a run, sent or refused, or show one with its response",
		Example: "  remit requests last --status refused\n  remit requests last D-001:17\n  remit requests review.zip --har review.har",
		Args:    arguments,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if one = cmp.Or(args[1:]...); sameFile(args[0], path) {
				return errors.New("the HAR would replace the export that it is made from: name another file")
			} else if one != "" && path != "" {
				return errors.New("--har takes the filters, and no REQUEST")
			}
			return nil
		},
	}
	save := func(file service.File, err error) error {
		if err == nil {
			err = file.Save(path)
		}
		if err == nil {
			terminal.Show(c.Screen, map[string]string{"har": path}, func(map[string]string) { c.Err.Line("Wrote %s.", path) })
		}
		return err
	}
	cmd.RunE = c.onRecord(func(ctx context.Context, at service.Service, args []string) error {
		if in.Run = args[0]; path != "" {
			return save(service.RequestsHAR.Call(ctx, at, in))
		} else if one != "" {
			return showing(c, c.Exchange)(service.ShowRequest.Call(ctx, at, service.RequestRef{TrafficRef: in.TrafficRef, Request: one}))
		}
		return showing(c, c.Requests)(service.ListRequests.Call(ctx, at, in))
	}, func(ctx context.Context, export *audit.Archive) error {
		if _, err := audit.Verify(ctx, export); err != nil {
			return err
		}
		t, err := service.ReadTraffic(ctx, export, in.WithCredentials)
		switch {
		case err != nil:
			return err
		case path != "":
			return save(service.HAROf(t, in))
		case one != "":
			return showing(c, c.Exchange)(service.RequestOf(t, service.RequestRef{Request: one}))
		}
		return showing(c, c.Requests)(service.RequestsOf(t, in))
	})
	flags := cmd.Flags()
	flags.Var((*outputFile)(&path), "har", "write them to `FILE`, as HAR 1.2")
	flags.StringVar(&in.URL, "url", "", "only those with `TEXT` in the URL")
	flags.StringVar(&in.Method, "method", "", "only those with this `METHOD`")
	flags.StringVar(&in.Status, "status", "", "only those with this `STATUS`: such as 403 or 5xx, or sent, refused, failed or unknown")
	flags.StringVar(&in.Delegation, "delegation", "", "only those of this `DELEGATION`")
	flags.StringVar(&in.Text, "text", "", "only those with `TEXT` in a header or a body")
	flags.BoolVar(&in.WithCredentials, "with-credentials", false, "show the cookies and tokens that targets sent")
	return cmd
}

// showing prints a result, unless there is an error.
func showing[T any](c *cli, text func(T)) func(T, error) error {
	return func(out T, err error) error {
		if err == nil {
			terminal.Show(c.Screen, out, text)
		}
		return err
	}
}
