package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
)

func (c *cli) agents() *cobra.Command {
	return libraryFamily(&cobra.Command{
		Use:     "agents",
		Short:   "List agents, and change what they are granted",
		Example: "  remit agents show web\n  remit agents grant web migration-review",
	}, c.agentsLs(), c.agentsShow(), c.agentsNew(), c.agentsSuggest(), c.agentsGrant(), c.agentsRevoke())
}

func (c *cli) agentsLs() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Short:   "List the agents, and say which could not be given work",
		Example: "  remit agents ls --json",
		Args:    arguments,
		RunE: c.inLibrary(func(ctx context.Context, library shelf, _ []string) error {
			agents, err := library.Agents(ctx)
			if err != nil {
				return err
			}
			if c.json {
				c.report(map[string]any{"agents": agents})
				return nil
			}
			var rows [][]cell
			var problems []error
			for _, a := range agents {
				rows = append(rows, []cell{{bold, a.ID}, standing(a.Status), {plain, strconv.Itoa(len(a.Grants))}, {plain, a.File}, {plain, brief(a.Description, 60)}})
				if a.Error != nil {
					problems = append(problems, a.Error)
				}
			}
			c.out.table([]string{"AGENT", "STATUS", "SKILLS", "FILE", "DESCRIPTION"}, rows)
			warnOf(c, problems)
			return nil
		}),
	}
}

func (c *cli) agentsShow() *cobra.Command {
	return &cobra.Command{
		Use:     "show AGENT",
		Short:   "Show an agent with all that it inherits",
		Long:    "Show an agent with all that it inherits. It fails if a delegation to the agent would be refused.",
		Example: "  remit agents show web",
		Args:    arguments,
		RunE: c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
			agent, err := library.Agent(ctx, args[0])
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(agent)
			default:
				c.printAgent(agent)
			}
			revisions := make([]string, len(agent.Grants))
			for i, g := range agent.Grants {
				revisions[i] = g.Revision
			}
			c.warnInLibrary(ctx, revisions...)
			if agent.Error != nil {
				return agent.Error
			}
			return nil
		}),
	}
}

func (c *cli) printAgent(a app.AgentView) {
	p, status := c.out, standing(a.Status)
	p.line("%s  %s", p.paint(bold, "%s", a.ID), p.paint(status.style, "%s", status.text))
	p.fact("description", strings.Join(strings.Fields(a.Description), " "))
	p.fact("file", a.File)
	p.fact("extends", a.Extends)
	p.fact("model", cmp.Or(a.Model, "the run's"))
	if a.MaxOutputTokens > 0 {
		p.fact("max output", count(a.MaxOutputTokens, "token"))
	}
	if a.Temperature != nil {
		p.fact("temperature", strconv.FormatFloat(*a.Temperature, 'g', -1, 64))
	}
	p.fact("reasoning", a.ReasoningEffort)
	p.fact("packs", a.Packs...)
	p.fact("MCP servers", a.Servers...)
	p.fact("integrations", a.Integrations...)
	for _, note := range a.Notes {
		p.fact("note", note)
	}
	var rows [][]cell
	for _, g := range a.Grants {
		about := cell{plain, brief(g.Description, 50)}
		if g.Error != nil {
			about = cell{red, g.Error.Code}
		}
		rows = append(rows, []cell{{bold, g.Name}, {plain, g.Source}, {dim, g.GrantedAt}, about})
	}
	if len(rows) > 0 {
		p.line("")
		p.table([]string{"SKILL", "SOURCE", "GRANTED AT", "DESCRIPTION"}, rows)
	}
	if a.Prompt != "" {
		p.line("\n%s", a.Prompt)
	}
}
