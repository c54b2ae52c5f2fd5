package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/client"
	"github.com/remit/remit/internal/fault"
)

type checkup struct {
	OK     bool            `json:"ok"`
	Checks []app.Diagnosis `json:"checks"`
}

func (c *cli) doctor() *cobra.Command {
	var s app.Settings
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try all that a run needs, and say how to mend what fails",
		Long: "It tries the settings, the disk, the log or the cluster, the sandbox, the model, and the library with its MCP servers.\n" +
			"The model gets two short requests, which may cost a little. With --server, it checks the way to that server.",
		Example: "  remit doctor\n  remit doctor --model ollama/MODEL --workspace ./shop",
		Args:    arguments,
		RunE: action(func(ctx context.Context, _ []string) error {
			all, failed := checkup{}, 0
			err := c.diagnose(ctx, s, func(d app.Diagnosis) {
				if all.Checks = append(all.Checks, d); d.Error != nil {
					failed++
				}
				if !c.json {
					c.printDiagnosis(d)
				}
			})
			if all.OK = failed == 0; err != nil {
				return err
			} else if !all.OK {
				return c.damaged(all, fault.New("doctor_failed", "%d of %s failed", failed, count(len(all.Checks), "check")), "each has its fix beside it")
			}
			if c.json {
				c.report(all)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&s.Model, "model", "", "try this `PROVIDER/NAME` (default $REMIT_MODEL)")
	cmd.Flags().StringVar(&s.Sandbox, "sandbox", "", "try this `KIND` of sandbox (default $REMIT_SANDBOX, else auto)")
	cmd.Flags().StringVar(&s.Workspace, "workspace", "", "see the library as a run in `DIR` would (default the current folder)")
	return cmd
}

func (c *cli) diagnose(ctx context.Context, s app.Settings, each func(app.Diagnosis)) error {
	if c.server.URL == "" {
		return app.Diagnose(ctx, c.options, s, each)
	}
	if s.Model+s.Sandbox+s.Workspace != "" {
		return client.Unsupported("a check of a model, a sandbox or a workspace", "run it on the server's machine, without --server")
	}
	d := app.Diagnosis{Part: "server"}
	if err := c.tryServer(ctx, &d); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		d.Error = fault.From(err)
	}
	each(d)
	return nil
}

func (c *cli) tryServer(ctx context.Context, d *app.Diagnosis) error {
	server, err := c.namedServer()
	if err != nil {
		return err
	}
	defer server.Close()
	about, err := server.Server(ctx)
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
	_, err = server.Latest(ctx, 1)
	return err
}

func (c *cli) printDiagnosis(d app.Diagnosis) {
	p, verdict := c.out, cell{green, "ok"}
	if d.Error != nil {
		verdict = cell{red, "failed"}
	} else if len(d.Warnings) > 0 {
		verdict = cell{yellow, "warning"}
	}
	var lines []styled
	if d.Found != "" {
		lines = append(lines, p.paint(plain, "%s", d.Found))
	}
	for _, f := range append(d.Warnings, d.Error) {
		if f == nil {
			continue
		}
		if lines = append(lines, p.paint(plain, "%s (%s)", f.Message, f.Code)); f.Hint != "" {
			lines = append(lines, p.paint(plain, "%s %s", p.paint(bold, "fix:"), f.Hint))
		}
	}
	for _, line := range lines {
		p.line("%s %s %s", p.paint(verdict.style, "%-7s", verdict.text), p.paint(bold, "%-8s", d.Part), line)
		verdict.text, d.Part = "", ""
	}
}
