package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/home/doctor"
	"github.com/remit/remit/internal/home/host"
	"github.com/remit/remit/internal/home/sharing"
	"github.com/remit/remit/internal/model"
	"github.com/remit/remit/internal/service"
)

// Diagnosis prints the check of one part.
func (c *Screen) Diagnosis(d doctor.Diagnosis) {
	p, verdict := c.Out, cell{green, "ok"}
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
		p.Line("%s %s %s", p.paint(verdict.style, "%-7s", verdict.text), p.paint(bold, "%-8s", d.Part), line)
		verdict.text, d.Part = "", ""
	}
}

// Models prints them as a table.
func (c *Screen) Models(all []service.KnownModel) {
	rows := make([][]cell, len(all))
	for i, m := range all {
		name := cell{plain, m.Name}
		if m.Default {
			name = cell{bold, m.Name + " (default)"}
		}
		sources := slices.DeleteFunc([]string{string(m.ContextWindow.Source), string(m.OutputLimit.Source), string(m.Efforts.Source), string(m.Price.Source)},
			func(source string) bool { return source == "" })
		rows[i] = []cell{
			name, factCell(m.ContextWindow, strconv.Itoa), factCell(m.OutputLimit, strconv.Itoa),
			factCell(m.Price, func(p model.Price) string { return fmt.Sprintf("%.4g / %.4g", p.Input, p.Output) }),
			{dim, cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(sources))), ", "), "-")},
			factCell(m.Efforts, func(levels []string) string { return cmp.Or(strings.Join(levels, " "), "-") }),
		}
	}
	c.Out.table([]string{"MODEL", "WINDOW", "OUTPUT", "PRICE IN / OUT", "FROM", "EFFORTS"}, rows)
	if m := all[0]; m.Silent {
		c.Err.Line("The server of %s did not answer. See: remit doctor --model %[1]s", m.Name)
	}
}

func factCell[T any](f model.Fact[T], text func(T) string) cell {
	if !f.Known() {
		return cell{dim, "unknown"}
	}
	return cell{plain, text(f.Value)}
}

// Nodes prints a cluster's as a table.
func (c *Screen) Nodes(all host.Nodes) {
	WarnOf(c, all.Warnings)
	if !all.Clustered {
		c.Err.Line("This home is no part of a cluster: each run has workers of its own. See: remit serve --help")
		return
	} else if len(all.Nodes) == 0 {
		c.Err.Line("No server and no worker is running.")
		return
	}
	rows := make([][]cell, len(all.Nodes))
	for i, n := range all.Nodes {
		load := cell{green, fmt.Sprintf("%d of %d", n.Busy, n.Slots)}
		if n.Draining {
			load = cell{yellow, load.text + ", draining"}
		} else if n.Slots == 0 {
			load = cell{dim, "-"}
		}
		rows[i] = []cell{
			{bold, n.Name}, {plain, n.Role}, load, {plain, cmp.Or(strings.Join(n.Labels, ","), "-")},
			{plain, cmp.Or(n.Sandbox, "-")}, {plain, moment(n.Started)}, {dim, strings.Join(n.Can, " ")},
		}
	}
	c.Out.table([]string{"NAME", "ROLE", "BUSY", "LABELS", "SANDBOX", "SINCE", "CAN"}, rows)
}

// Access prints who has a run.
func (c *Screen) Access(who sharing.Access) {
	if who.Warning != nil {
		c.Warn(who.Warning)
	}
	if c.JSON {
		c.Report(who)
		return
	}
	rows := [][]cell{{{bold, cmp.Or(who.Owner, "(admins)")}, {plain, "read, steer, share"}}}
	for _, share := range who.Shares {
		may := "read"
		if share.Steer {
			may += ", steer"
		}
		rows = append(rows, []cell{{bold, share.User}, {plain, may}})
	}
	c.Out.table([]string{"USER", "MAY"}, rows)
}

// Tokens prints them as a table.
func (c *Screen) Tokens(list service.TokenList) {
	all := list.Tokens
	if len(all) == 0 {
		c.Err.Line("No tokens yet. Make one with: remit tokens new NAME --role ROLE")
		return
	}
	rows := make([][]cell, len(all))
	for i, t := range all {
		state := cell{green, "in force"}
		if !t.Revoked.IsZero() {
			state = cell{dim, "revoked " + moment(t.Revoked)}
		}
		rows[i] = []cell{{bold, t.Name}, {plain, t.User}, {plain, string(t.Role)}, {plain, moment(t.Created)}, state}
	}
	c.Out.table([]string{"NAME", "USER", "ROLE", "MADE", "STATE"}, rows)
}
