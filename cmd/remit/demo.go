package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/client"
	"github.com/remit/remit/internal/report"
)

func (c *cli) demo() *cobra.Command {
	s := serving{level: slog.LevelWarn}
	var noUI bool
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Review a sample project with a scripted model",
		Long:    "The model's replies come from a script, so the demo needs no key and no network.\nThe skills, the sandbox, the commands and the log are real.",
		Example: "  remit demo",
		Args:    arguments,
		RunE: c.working(func(ctx context.Context, at place, _ []string) error {
			if _, local := at.(here); !local && s.listen != "" {
				return client.Unsupported("--listen", "leave it out: the server shows the trace")
			}
			c.err.line("%s", c.err.paint(yellow, "This is a demo: the model's replies are scripted. The skills, the commands and the log are real."))
			job, err := at.demo(ctx, s.Settings)
			if err != nil {
				return err
			}
			run, err := at.carryOut(ctx, job)
			if err != nil {
				return err
			}
			if err := c.conclude(run, ""); err != nil || c.json {
				return err
			}
			c.out.line("")
			c.printTrace(run)
			c.out.line("")
			c.out.findings(run)
			if err := c.demoReport(ctx, at, run.ID); err != nil {
				return err
			}
			c.err.line("Try next: remit findings last F-001, remit verify last, remit replay last --at D-001:2, remit events last")
			if noUI {
				return nil
			}
			return c.demoTrace(ctx, at, s, "runs/"+run.ID)
		}),
	}
	cmd.Flags().BoolVar(&noUI, "no-ui", false, "exit when the run ends, rather than serve its trace; --json does so too")
	s.listen.flag(cmd)
	c.workFlags(cmd, &s.Settings)
	return cmd
}

func (c *cli) demoReport(ctx context.Context, at place, run string) error {
	folder := at.Folder(run)
	if folder == "" {
		c.out.line("For the report, with the command output behind each finding: remit report %.8s -o report.html\n", run)
		return nil
	}
	r, err := at.record(run).Report(ctx)
	if err != nil {
		return err
	}
	path := filepath.Join(folder, "report.html")
	format, err := report.FormatOf("html")
	if err == nil {
		err = errors.Join(os.MkdirAll(folder, 0o700), writeReport(r, format, path))
	}
	if err != nil {
		return err
	}
	c.out.line("The report, with the command output behind each finding: %s", path)
	c.err.line("\nThe files are in %s", folder)
	return nil
}

// demoTrace serves the page, unless a server already does.
func (c *cli) demoTrace(ctx context.Context, at place, s serving, page string) error {
	if server, ok := at.(served); ok {
		c.err.line("\nThe trace is at this URL, once you have signed in to the server.")
		c.out.line("%s/%s", server.URL(), page)
		return nil
	}
	c.err.line("\nOpen this URL to see the trace. Ctrl-C stops the server.")
	s.page = page
	return c.serveHome(ctx, at.(here).App, s)
}
