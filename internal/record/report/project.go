package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/run/coverage"
	"github.com/remit/remit/internal/run/finding"
)

// Combine makes one report of a project's, the oldest first. A finding's id begins with that of the run that first
// had it. It stands once, as its last retest left it, with the evidence of both.
func Combine(parts []*Report) *Report {
	last := parts[len(parts)-1]
	r := &Report{
		SchemaVersion: 1, Run: last.Run, Status: audit.Completed, Started: parts[0].Started, Ended: last.Ended, Runs: parts,
		Notices: []string{}, NotCovered: []Gap{}, Agents: []Agent{}, Coverage: coverage.Coverage{Read: []string{}, Partly: []string{}, Unread: []string{}, Searched: []string{}},
	}
	var all []audit.Finding
	at := map[string]int{}
	for _, p := range parts {
		r.Project, r.Title, r.Client, r.Scripted = p.Project, cmp.Or(p.Title, r.Title), cmp.Or(p.Client, r.Client), r.Scripted || p.Scripted
		if p.SummaryBy == "operator" { // an agent's speaks of one run, and by that run's ids
			r.Summary, r.SummaryBy = p.Summary, p.SummaryBy
		}
		if p.Status != audit.Completed {
			r.Status = p.Status
		}
		for _, notice := range p.Notices {
			r.Notices = append(r.Notices, "Run "+p.Run[:8]+": "+notice)
		}
		for _, g := range p.NotCovered {
			g.Delegation = strings.TrimSpace(p.Run[:8] + " " + g.Delegation)
			r.NotCovered = append(r.NotCovered, g)
		}
		for _, a := range p.Agents {
			a.Delegation = p.Run[:8] + " " + a.name()
			r.Agents = append(r.Agents, a)
		}
		for _, f := range slices.Concat(p.Findings, p.Dismissed) {
			f = renamed(f, p.Run)
			if i, has := at[f.ID]; has {
				all[i] = retested(all[i], f)
			} else {
				all, at[f.ID] = append(all, f), len(all)
			}
		}
		p.file(nil)
	}
	// One that was merged, and then retested by itself, stands by itself.
	for i := range all {
		all[i].Merged = slices.DeleteFunc(all[i].Merged, func(m audit.Finding) bool { _, alone := at[m.ID]; return alone })
	}
	finding.Sort(all)
	r.Objective = "Project " + r.Project
	r.file(all)
	return r
}

func renamed(f audit.Finding, run string) audit.Finding {
	f.ID, f.Duplicates = cmp.Or(f.Origin, run)[:8]+"-"+f.ID, nil
	for i, m := range f.Merged {
		f.Merged[i] = renamed(m, run)
		f.Merged[i].Into = f.ID
	}
	return f
}

// retested keeps an earlier verdict or judgement where the retest came to none.
func retested(was, now audit.Finding) audit.Finding {
	if now.Retest == finding.NotChecked && was.Retest != "" {
		return was
	}
	now.Evidence, now.Earlier, now.Added, now.Editor = slices.Concat(was.Evidence, now.Evidence), was.Earlier, was.Added, cmp.Or(now.Editor, was.Editor)
	now.Assessments, now.Merged = slices.Concat(was.Assessments, now.Assessments), slices.Concat(was.Merged, now.Merged)
	return now
}

// parts are the runs that the report is of.
func (r *Report) parts() []*Report {
	if len(r.Runs) > 0 {
		return r.Runs
	}
	return []*Report{r}
}
