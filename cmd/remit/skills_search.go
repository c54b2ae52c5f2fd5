package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
)

func (c *cli) skillsSearch() *cobra.Command {
	var in string
	var all bool
	cmd := &cobra.Command{
		Use:     "search QUERY...",
		Short:   "Find skills to grant, or lines in one skill",
		Example: "  remit skills search sql injection\n  remit skills search cookie --in session-lifecycle-checks",
		Args:    arguments,
	}
	var limit int
	limitFlag(cmd, &limit)
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		query := strings.TrimSpace(strings.Join(args, " "))
		switch {
		case query == "":
			return fault.New("usage", "the query is empty").WithHint("to see every skill: remit skills ls")
		case in != "":
			return c.searchSkill(ctx, at, in, query)
		case all:
			list, err := service.ListSkills.Call(ctx, at, service.SkillQuery{Words: query, Limit: min(cmp.Or(limit, 10_000), 10_000)})
			if err == nil && len(list.Skills) == 0 && !c.JSON {
				c.Err.Line("No skill fits that.")
			} else if err == nil {
				c.Skills(list.Skills, false)
			}
			return err
		}
		hits, err := service.SearchSkills.Call(ctx, at, service.SearchRequest{Query: service.Query{Words: query}, Ranking: service.Ranking{Limit: limit}})
		if err == nil {
			c.ranked(at, limit, hits, "No active skill fits that.")
		}
		return err
	})
	cmd.Flags().StringVar(&in, "in", "", "search the files of the skill `NAME` for lines with every word")
	cmd.Flags().BoolVar(&all, "all", false, "also find the skills that are shadowed, disabled or invalid")
	cmd.MarkFlagsMutuallyExclusive("in", "all")
	return cmd
}

func (c *cli) searchSkill(ctx context.Context, at service.Service, ref, query string) error {
	found, err := service.SearchInSkill.Call(ctx, at, service.LineQuery{SkillRef: service.SkillRef{Skill: ref}, Query: service.Query{Words: query}})
	if err != nil {
		return err
	} else if len(found.Matches) == library.MaxMatches {
		c.Warn(fault.New("search_cut", "these are the first %d lines, and there may be more", library.MaxMatches).WithHint("add a word to the query"))
	}
	terminal.Show(c.Screen, found, func(service.MatchList) { c.Matches(found.Matches, ref) })
	return nil
}

func (c *cli) ranked(at service.Service, limit int, hits service.HitList, none string) {
	if !isLocal(at) && limit != service.MaxHits && len(hits.Skills) == service.MaxHits {
		c.Warn(fault.New("search_cut", "a server gives the best %d skills, and there may be more", service.MaxHits).WithHint("narrow the search, or " + service.OnTheServer))
	}
	c.Hits(hits, none)
}
