package terminal

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/record/compare"
	"github.com/remit/remit/internal/record/report"
)

// Comparison prints two runs side by side.
func (c *Screen) Comparison(of *compare.Comparison) {
	p := c.Out
	var rows [][]cell
	row := func(name string, value func(compare.Side) string) {
		rows = append(rows, []cell{{dim, name}, {plain, value(of.Sides[0])}, {plain, value(of.Sides[1])}})
	}
	row("status", func(s compare.Side) string { return string(s.Status) + map[bool]string{true: ", scripted"}[s.Scripted] })
	row("model", func(s compare.Side) string { return strings.Join(s.Models, ", ") })
	row("findings", func(s compare.Side) string { return strconv.Itoa(len(s.Findings)) })
	row("requests", func(s compare.Side) string {
		return strings.TrimSuffix(fmt.Sprintf("%d, and %d inherited", s.Usage.Requests, s.Inherited), ", and 0 inherited")
	})
	row("tokens", func(s compare.Side) string { return report.Tokens(s.Usage) })
	row("cost", func(s compare.Side) string { return report.Cost(s.Usage) })
	row("time", func(s compare.Side) string { return (time.Duration(s.WorkedMS) * time.Millisecond).String() })
	var names [2]string
	for i, s := range of.Sides {
		names[i] = strings.TrimSpace(s.Run[:8] + " " + s.Delegation)
	}
	p.table([]string{"", names[0], names[1]}, rows)
	for i, s := range of.Sides {
		p.Line("\n%s", p.paint(bold, "%s", names[i]))
		p.fact("skills", cmp.Or(strings.Join(s.Skills, ", "), "none loaded"))
		p.fact("coverage", s.Coverage)
		p.fact("alone read", Brief(strings.Join(s.OnlyRead, ", "), 300))
		for _, f := range s.Findings {
			p.Line("  %s %s %s", map[bool]string{true: "both found ", false: "alone found"}[f.Shared], f.ID, p.claim(f.Claim))
		}
		p.fact("result", Brief(s.Result, 300))
	}
	for _, pair := range of.Pairs {
		p.Line("\n%s", p.paint(bold, "%s: %s and %s", pair.Agent, cmp.Or(pair.Names[0], "none"), cmp.Or(pair.Names[1], "none")))
		if pair.Names[0] == "" || pair.Names[1] == "" {
			continue
		} else if len(pair.Snapshot) == 0 {
			p.Line("  The task and the snapshot are the same.")
		}
		for _, f := range pair.Snapshot {
			if p.Line("  %s %s", string(f.Change), f.Path); f.Change == "changed" {
				c.printDiff(f.Diff)
			}
		}
		if part := pair.Parting; part == nil {
			p.Line("  They never part.")
		} else {
			p.Line("  They part at the %s of request %d:", part.In, part.Request)
			for i, text := range part.Texts {
				p.Line("    %s %s", p.paint(dim, "%.8s", names[i]), Brief(cmp.Or(text, "(nothing)"), 300))
			}
		}
	}
}
