package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/frontend/client"
	"github.com/remit/remit/internal/home/app"
	"github.com/remit/remit/internal/home/doctor"
	"github.com/remit/remit/internal/home/runner"
	"github.com/remit/remit/internal/service"
)

type checkup struct {
	OK     bool               `json:"ok"`
	Checks []doctor.Diagnosis `json:"checks"`
}

func (c *cli) doctor() *cobra.Command {
	var s runner.Settings
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try all that a run needs, and say how to mend what fails",
		Long: "It tries the settings, the disk, the log or the cluster, the sandbox, the model, and the library with its MCP servers.\n" +
			"The model gets two short requests, which may cost a little. With --server, it checks the way to that server.",
		Example: "  remit doctor\n  remit doctor --model ollama/MODEL --workspace ./shop",
		Args:    arguments,
		RunE: action(func(ctx context.Context, _ []string) error {
			all, failed := checkup{}, 0
			err := c.diagnose(ctx, s, func(d doctor.Diagnosis) {
				if all.Checks = append(all.Checks, d); d.Error != nil {
					failed++
				}
				if !c.JSON {
					c.Diagnosis(d)
				}
			})
			if all.OK = failed == 0; err != nil {
				return err
			} else if !all.OK {
				return c.Damaged(all, fault.New("doctor_failed", "%d of %s failed", failed, format.Count(len(all.Checks), "check")), "each has its fix beside it")
			}
			if c.JSON {
				c.Report(all)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&s.Model, "model", "", "try this `PROVIDER/NAME` (default $REMIT_MODEL)")
	cmd.Flags().StringVar(&s.Sandbox, "sandbox", "", "try this `KIND` of sandbox (default $REMIT_SANDBOX, else auto)")
	cmd.Flags().StringVar(&s.Workspace, "workspace", "", "see the library as a run in `DIR` would (default the current folder)")
	return cmd
}

func (c *cli) diagnose(ctx context.Context, s runner.Settings, each func(doctor.Diagnosis)) error {
	if c.server.URL == "" {
		return doctor.Diagnose(ctx, c.home.Options, s, each)
	}
	if s.Model+s.Sandbox+s.Workspace != "" {
		return service.Unsupported("a check of a model, a sandbox or a workspace", service.OnTheServer)
	}
	d := doctor.Diagnosis{Part: "server"}
	if err := c.tryServer(ctx, &d); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		d.Error = fault.From(err)
	}
	each(d)
	return nil
}

func (c *cli) tryServer(ctx context.Context, d *doctor.Diagnosis) error {
	server, err := client.New(c.server)
	if err != nil {
		return err
	}
	defer server.Close()
	about, err := service.WhoAmI.Call(ctx, server, service.None{})
	if err != nil {
		return err
	}
	d.Found = fmt.Sprintf("%s runs release %s, and knows the token %s as %s", server.URL(), about.Release, about.Name, about.Role)
	if about.Release != app.Release() {
		d.Warnings = append(d.Warnings, fault.New("release_mismatch", "this command is of release %s", app.Release()).WithHint("install the server's release"))
	}
	if cmp.Or(c.server.Model, about.Model) == "" {
		d.Warnings = append(d.Warnings, fault.New("model_missing", "the server has no default model").WithHint("set REMIT_MODEL, or pass --model with each run"))
	}
	_, err = service.ListRuns.Call(ctx, server, service.RunQuery{Limit: 1})
	return err
}
