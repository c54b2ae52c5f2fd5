package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/fault"
)

func (c *cli) importVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "import PATH",
		Short: "Add an export, an older delegation folder or DeepSeek Harness logs",
		Long: "PATH is an export, a V2 or V3 delegation folder, a DeepSeek Harness session log, or a folder\n" +
			"of the last two. It is only read. A record is known by its content, so importing it again adds\n" +
			"nothing, and finishes an import that was cut short.",
		Example: "  remit import review.zip\n  remit import ~/.dsh/sessions\n  remit import old-run/D-003",
		Args:    arguments,
		RunE:    c.inPlace(func(ctx context.Context, at place, args []string) error { return c.importPath(ctx, at, args[0]) }),
	}
}

func (c *cli) importPath(ctx context.Context, at place, path string) error {
	report, stopped := at.Import(ctx, path)
	for _, warning := range report.Warnings {
		c.options.Warn(warning)
	}
	for _, refusal := range report.Refused {
		c.err.problem(red, "error", refusal)
	}
	if stopped != nil {
		if len(report.Runs) > 0 {
			c.err.line("Stopped after %s. Repeat the command to import the rest.", count(len(report.Runs), "run"))
		}
		return stopped
	}
	runs := make([]*audit.Run, len(report.Runs))
	for i, imported := range report.Runs {
		run, err := at.Run(ctx, imported.ID)
		if err != nil {
			return err
		}
		runs[i] = run
		if !imported.Added {
			c.err.line("%s is already imported, as run %.8s; nothing was added.", imported.Source, run.ID)
		} else if !c.json {
			c.printImported(run, imported.Source)
		}
		if c.json && imported.Added {
			c.printImportNotes(c.err, run)
		}
	}
	switch {
	case len(runs) == 0:
	case !c.json:
		c.printAfterImport(runs)
	case len(runs) == 1:
		c.report(runs[0])
	default:
		c.report(runs)
	}
	if n := len(report.Refused); n > 0 {
		return fault.New("import_failed", "%s in %s could not be imported", count(n, "source"), path).
			WithHint("mend or move what is named above, and repeat the command; it adds only what is missing")
	}
	return nil
}

func (c *cli) printImported(r *audit.Run, source string) {
	calls, failed, skills := 0, 0, map[string]bool{}
	for _, d := range r.Delegations {
		calls, failed = calls+d.ToolCalls, failed+d.FailedCalls
		for _, name := range d.LoadedSkills {
			skills[name] = true
		}
	}
	verb := c.out.paint(green, "Imported")
	if r.Imported != nil && r.Imported.Partial {
		verb = c.out.paint(yellow, "Partly imported")
	}
	c.out.line("%s run %.8s from %s", verb, r.ID, source)
	c.out.line("  %s; %s, %s (%d failed), %s loaded", c.out.status(r.Status), count(len(r.Delegations), "delegation"), count(calls, "call"), failed, count(len(skills), "skill"))
	c.printImportNotes(c.out, r)
}

func (c *cli) printImportNotes(p *printer, r *audit.Run) {
	if r.Imported == nil {
		return
	}
	if r.Imported.Partial && p == c.err {
		c.options.Warn(fault.New("import_partial", "run %.8s holds only a part of its source", r.ID))
	}
	for _, note := range r.Imported.Notes {
		p.line("  note: %s", note)
	}
	for _, d := range r.Delegations {
		for _, note := range d.Notes {
			p.line("  note: %s: %s", d.ID, note)
		}
	}
}

func (c *cli) printAfterImport(runs []*audit.Run) {
	switch r := runs[0]; {
	case len(runs) > 1:
		c.out.line("\n%s. List them with: remit ls", count(len(runs), "run"))
	case r.Imported != nil && strings.HasPrefix(r.Imported.Format, "legacy"):
		c.out.line("\nGo on with: remit resume %.8s D-001 --message TEXT --model PROVIDER/NAME", r.ID)
	default:
		c.out.line("\nLook at it with: remit trace %.8s", r.ID)
	}
}
