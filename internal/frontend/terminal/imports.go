package terminal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/service"
)

// Import prints the runs that came of the file or folder at path.
func (c *Screen) Import(all service.Imported, path string) {
	for _, run := range all.Runs {
		switch source := cmp.Or(all.Sources[run.ID], path); {
		case !slices.Contains(all.Added, run.ID):
			c.Err.Line("%s is already imported, as run %.8s; nothing was added.", source, run.ID)
		case c.JSON:
			c.importNotes(c.Err, run)
		default:
			c.imported(run, source)
		}
	}
	switch {
	case len(all.Runs) == 0:
	case !c.JSON:
		c.afterImport(all.Runs)
	case len(all.Runs) == 1:
		c.Report(all.Runs[0])
	default:
		c.Report(all.Runs)
	}
}

func (c *Screen) imported(r *audit.Run, source string) {
	calls, failed, skills := 0, 0, map[string]bool{}
	for _, d := range r.Delegations {
		calls, failed = calls+d.ToolCalls, failed+d.FailedCalls
		for _, name := range d.LoadedSkills {
			skills[name] = true
		}
	}
	verb := c.Out.paint(green, "Imported")
	if r.Imported != nil && r.Imported.Partial {
		verb = c.Out.paint(yellow, "Partly imported")
	}
	c.Out.Line("%s run %.8s from %s", verb, r.ID, source)
	c.Out.Line("  %s; %s, %s (%d failed), %s loaded", c.Out.status(r.Status), format.Count(len(r.Delegations), "delegation"), format.Count(calls, "call"), failed, format.Count(len(skills), "skill"))
	c.importNotes(c.Out, r)
}

func (c *Screen) importNotes(p *Printer, r *audit.Run) {
	if r.Imported == nil {
		return
	}
	if r.Imported.Partial && p == c.Err {
		c.Warn(fault.New("import_partial", "run %.8s holds only a part of its source", r.ID))
	}
	for _, note := range r.Imported.Notes {
		p.Line("  note: %s", note)
	}
	for _, d := range r.Delegations {
		for _, note := range d.Notes {
			p.Line("  note: %s: %s", d.ID, note)
		}
	}
}

func (c *Screen) afterImport(runs []*audit.Run) {
	switch r := runs[0]; {
	case len(runs) > 1:
		c.Out.Line("\n%s. List them with: remit ls", format.Count(len(runs), "run"))
	case r.Imported != nil && strings.HasPrefix(r.Imported.Format, "legacy"):
		c.Out.Line("\nGo on with: remit resume %.8s D-001 --message TEXT --model PROVIDER/NAME", r.ID)
	default:
		c.Out.Line("\nLook at it with: remit trace %.8s", r.ID)
	}
}
