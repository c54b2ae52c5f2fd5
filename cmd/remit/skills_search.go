package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
)

func (c *cli) skillsSearch() *cobra.Command {
	var in string
	cmd := &cobra.Command{
		Use:     "search QUERY...",
		Short:   "Find skills to grant, or lines in one skill",
		Example: "  remit skills search sql injection\n  remit skills search cookie --in session-lifecycle-checks",
		Args:    arguments,
	}
	var limit int
	limitFlag(cmd, &limit)
	cmd.RunE = c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
		query := strings.TrimSpace(strings.Join(args, " "))
		switch {
		case query == "":
			return fault.New("usage", "the query is empty").WithHint("to see every skill: remit skills ls")
		case in != "":
			return c.searchSkill(ctx, library, in, query)
		}
		hits, err := library.Search(ctx, query, limit)
		if err == nil {
			c.printHits(hits, "No active skill fits that.")
		}
		return err
	})
	cmd.Flags().StringVar(&in, "in", "", "search the files of the skill `NAME` for lines with every word")
	return cmd
}

func (c *cli) printHits(hits []app.SkillHit, none string) {
	switch {
	case c.json:
		c.report(map[string]any{"skills": hits})
	case len(hits) == 0:
		c.err.line("%s", none)
	default:
		rows := make([][]cell, len(hits))
		for i, hit := range hits {
			rows[i] = []cell{{bold, hit.Name}, {plain, hit.Source}, {dim, brief(hit.Why, 40)}, {plain, brief(hit.Description, 60)}}
		}
		c.out.table([]string{"NAME", "SOURCE", "WHY", "DESCRIPTION"}, rows)
	}
}

func (c *cli) searchSkill(ctx context.Context, library shelf, ref, query string) error {
	matches, err := library.SearchIn(ctx, ref, query)
	if len(matches) == app.MaxSkillMatches {
		c.options.Warn(fault.New("search_cut", "these are the first %d lines, and there may be more", len(matches)).WithHint("add a word to the query"))
	}
	switch {
	case err != nil:
		return err
	case c.json:
		c.report(map[string]any{"matches": matches})
	case len(matches) == 0:
		c.err.line("No line of %s has every word.", ref)
	default:
		for _, m := range matches {
			c.out.line("%s %s", c.out.paint(dim, "%s:%d:", m.File, m.Line), m.Text)
		}
	}
	return nil
}
