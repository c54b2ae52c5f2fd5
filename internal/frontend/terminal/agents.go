package terminal

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

// Agents prints them as a table, and says which could not be given work.
func (c *Screen) Agents(list service.AgentList) {
	var rows [][]cell
	var problems []error
	for _, a := range list.Agents {
		rows = append(rows, []cell{{bold, a.ID}, standing(a.Status), {plain, strconv.Itoa(len(a.Grants))}, {plain, a.File}, {plain, Brief(a.Description, 60)}})
		if a.Error != nil {
			problems = append(problems, a.Error)
		}
	}
	c.Out.table([]string{"AGENT", "STATUS", "SKILLS", "FILE", "DESCRIPTION"}, rows)
	WarnOf(c, list.Warnings)
	WarnOf(c, problems)
}

// Agent prints one with its grant.
func (c *Screen) Agent(a library.AgentView) {
	p, status := c.Out, standing(a.Status)
	p.Line("%s  %s", p.paint(bold, "%s", a.ID), p.paint(status.style, "%s", status.text))
	p.fact("description", strings.Join(strings.Fields(a.Description), " "))
	p.fact("file", a.File)
	p.fact("extends", a.Extends)
	p.fact("model", cmp.Or(a.Model, "the run's"))
	if a.MaxOutputTokens > 0 {
		p.fact("max output", format.Count(a.MaxOutputTokens, "token"))
	}
	if a.Temperature != nil {
		p.fact("temperature", strconv.FormatFloat(*a.Temperature, 'g', -1, 64))
	}
	p.fact("reasoning", a.ReasoningEffort)
	if a.NamesOnly {
		p.fact("catalog", "names only")
	}
	p.fact("without", a.Withheld...)
	p.fact("packs", a.Packs...)
	p.fact("MCP servers", a.Servers...)
	p.fact("integrations", a.Integrations...)
	for _, note := range a.Notes {
		p.fact("note", note)
	}
	var rows [][]cell
	for _, g := range a.Grants {
		about := cell{plain, Brief(g.Description, 50)}
		if g.Error != nil {
			about = cell{red, g.Error.Code}
		}
		rows = append(rows, []cell{{bold, g.Name}, {plain, g.Source}, {dim, g.GrantedAt}, about})
	}
	if len(rows) > 0 {
		p.Line("")
		p.table([]string{"SKILL", "SOURCE", "GRANTED AT", "DESCRIPTION"}, rows)
	}
	if a.Prompt != "" {
		p.Line("\n%s", a.Prompt)
	}
}
