package terminal

import (
	"cmp"
	"strconv"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

// Packs prints them as a table.
func (c *Screen) Packs(list service.PackList) {
	WarnOf(c, list.Warnings)
	var rows [][]cell
	for _, p := range list.Packs {
		rows = append(rows, []cell{
			{bold, p.Name}, {plain, p.Version}, standing(p.Status), {plain, strconv.Itoa(len(p.Skills))},
			{dim, p.Digest[:min(len(p.Digest), 12)]}, {plain, Brief(cmp.Or(p.Problem, p.Description), 60)},
		})
	}
	c.Out.table([]string{"PACK", "VERSION", "STATUS", "SKILLS", "DIGEST", "DESCRIPTION"}, rows)
}

// Pack prints one that has been built or installed.
func (c *Screen) Pack(p library.PackResult, file, done string) {
	defer WarnOf(c, p.Warnings)
	if WarnOf(c, p.Skipped); c.JSON {
		c.Report(struct {
			library.PackResult
			Path string `json:"path,omitempty"`
		}{p, file})
		return
	}
	c.Out.Line("%s %s %s, with %s", done, c.Out.paint(bold, "%s", p.Name), p.Version, format.Count(len(p.Skills), "skill"))
	c.Out.fact("digest", p.Digest)
	c.Out.fact("replaces", p.Replaced)
	if len(p.Skipped) > 0 {
		c.Out.fact("left out", strconv.Itoa(len(p.Skipped)))
	}
	if p.Status != library.Active {
		c.Out.fact("status", string(p.Status))
	}
}

// Plugins prints them as a table.
func (c *Screen) Plugins(list service.PluginList) {
	if WarnOf(c, list.Warnings); len(list.Plugins) == 0 {
		c.Err.Line("No plugins yet. Add one with: remit plugins link DIR")
		return
	}
	var rows [][]cell
	for _, p := range list.Plugins {
		c.warnOfPlugin(p.Name, p.Warnings)
		rows = append(rows, []cell{
			{bold, p.Name}, {plain, Brief(p.Version, 20)}, standing(p.Status), {plain, strconv.Itoa(len(p.Skills))},
			{plain, strconv.Itoa(len(p.Agents))}, {plain, strconv.Itoa(len(p.Servers))}, {dim, p.ID}, {plain, p.Path},
		})
	}
	c.Out.table([]string{"PLUGIN", "VERSION", "STATUS", "SKILLS", "AGENTS", "SERVERS", "ID", "PATH"}, rows)
	for _, p := range list.Plugins {
		for _, note := range p.Notes {
			c.Err.Line("note: %s: %s", p.Name, note)
		}
	}
}

// Linked prints a plugin that has been linked.
func (c *Screen) Linked(p *library.Plugin) {
	if c.warnOfPlugin(p.Name, p.Warnings); c.JSON {
		c.Report(p)
	} else {
		c.Out.Line("Linked %s as %s, with %s and %s.", c.Out.paint(bold, "%s", p.Name), p.ID, format.Count(len(p.Skills), "skill"), format.Count(len(p.Servers), "MCP server"))
		c.Out.fact("agents", p.Agents...)
		for _, note := range p.Notes {
			c.Out.fact("note", note)
		}
	}
}

func (c *Screen) warnOfPlugin(name string, warnings []string) {
	for _, warning := range warnings {
		c.Warn(fault.New("plugin_part_skipped", "%s: %s", name, warning))
	}
}
