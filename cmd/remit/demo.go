package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/frontend/client"
	"github.com/remit/remit/internal/record/report"
	"github.com/remit/remit/internal/service"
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
		RunE: c.working(func(ctx context.Context, at service.Service, _ []string) error {
			if !isLocal(at) && s.listen != "" {
				return service.Unsupported("--listen", "leave it out: the server shows the trace")
			}
			c.Notice("This is a demo: the model's replies are scripted. The skills, the commands and the log are real.")
			w, err := service.StartDemo.Call(ctx, at, service.None{})
			if err != nil {
				return err
			}
			run, err := c.finish(ctx, at, w, "")
			if err != nil || c.JSON {
				return err
			}
			c.Out.Line("")
			c.Trace(run)
			c.Out.Line("")
			c.Out.Findings(run)
			if err := c.demoReport(ctx, at, run.ID); err != nil {
				return err
			}
			c.Err.Line("Try next: remit findings last F-001, remit verify last, remit replay last --at D-001:2, remit events last")
			if noUI {
				return nil
			}
			return c.demoTrace(ctx, at, s, "runs/"+run.ID)
		}),
	}
	cmd.Flags().BoolVar(&noUI, "no-ui", false, "exit when the run ends, rather than serve its trace; --json does so too")
	s.listen.flag(cmd)
	c.workFlags(cmd)
	return cmd
}

func (c *cli) demoReport(ctx context.Context, at service.Service, run string) error {
	folder := at.Folder(run)
	if folder == "" {
		c.Out.Line("For the report, with the evidence for each finding: remit report %.8s -o report.html\n", run)
		return nil
	}
	r, err := service.Report(ctx, at, run, false)
	if err != nil {
		return err
	}
	path := filepath.Join(folder, "report.html")
	format, err := report.FormatOf("html")
	if err == nil {
		err = errors.Join(os.MkdirAll(folder, 0o700), writeFile(path, format.Render(r)))
	}
	if err != nil {
		return err
	}
	c.Out.Line("The report, with the evidence for each finding: %s", path)
	c.Err.Line("\nThe files are in %s", folder)
	return nil
}

// demoTrace serves the page, unless a server already does.
func (c *cli) demoTrace(ctx context.Context, at service.Service, s serving, page string) error {
	if server, ok := at.(*client.Client); ok {
		c.Err.Line("\nThe trace is at this URL, once you have signed in to the server.")
		c.Out.Line("%s/%s", server.URL(), page)
		return nil
	}
	c.Err.Line("\nOpen this URL to see the trace. Ctrl-C stops the server.")
	s.page = page
	return c.serveHome(ctx, at.(*service.Local).App, s)
}
