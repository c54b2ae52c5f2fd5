package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/format"
)

// The sections that say what was examined, how, and how far.

func (r *Report) scopeSection() section {
	s := section{Title: "Scope"}
	objective, _, _ := strings.Cut(r.Objective, "\n\nReview only what has changed")
	s.fact("Objective", plain(clip(objective, 2000)))
	s.fact("Retest of run", code(r.Retests))
	if c := r.Coverage; c.Files > 0 || !c.Known {
		s.fact("Workspace", plain(r.Workspace.Path))
	}
	s.fact("Commit", code(fmt.Sprintf("%.12s", r.Workspace.Commit)))
	if r.Base != nil {
		s.fact("Changes since", cell{Text: fmt.Sprintf("%s, at %.12s", r.Base.Ref, r.Base.Commit), Note: clip(strings.Join(r.Base.Files, ", "), 2000)})
	}
	if scope := r.Rules.Scope; scope != nil {
		s.fact("Targets", plain(clip(strings.Join(scope.Allow, ", "), 2000)))
		s.fact("Excluded", plain(clip(strings.Join(scope.Deny, ", "), 2000)))
	} else if r.Sandbox != "" && r.Sandbox != "none" && !r.Unsandboxed {
		s.fact("Targets", plain("None: no running system was tested."))
	}
	return s
}

func (r *Report) methodSection() section {
	s := section{
		Title: "Method", Head: []string{"Agent", "Task", "Skills"},
		Lead: "AI agents did this work, and Remit recorded each step. A skill is a written method that an agent loaded; the digits begin the SHA-256 of its files.",
	}
	for _, a := range r.Agents {
		var skills []string
		for _, skill := range a.Skills {
			skills = append(skills, fmt.Sprintf("%s %.8s", skill.Name, skill.Revision))
		}
		s.add(code(a.name()), cell{Text: clip(cmp.Or(a.Task, "Divides the objective."), 400), Note: strings.TrimSuffix(a.Agent+", on "+a.Model, ", on ")}, plain(strings.Join(skills, ", ")))
	}
	return s
}

// maxListed bounds a list that the JSON report has whole.
const maxListed = 100

func (r *Report) coverageSection() section {
	c := r.Coverage
	s := section{Title: "Coverage", Head: []string{"Folder", "Read", "Read in part", "Only searched", "Untouched"}}
	if r.Retests != "" {
		s.After = prose("A retest looks only at the earlier findings.")
	} else if folders := c.Folders(""); len(folders) > 0 {
		s.Lead = c.Sum() + " A file that a command named counts as searched."
		for _, f := range folders[:min(len(folders), maxListed)] {
			s.add(code(f.Path), text("%d", f.Read), text("%d", f.Partly), text("%d", f.Searched), text("%d", f.Untouched))
		}
		s.list("Not read", c.Unread, true)
	} else {
		s.After = prose(cmp.Or(c.Sum(), "The workspace was empty, and no request was sent."))
	}
	for _, kind := range [][2]string{{"checked", "Checked and found sound"}, {"skipped", "Skipped"}, {"lead", "Leads that were not confirmed"}} {
		var notes []string
		for _, n := range c.Notes {
			if n.Status == kind[0] {
				notes = append(notes, n.What)
			}
		}
		s.list(kind[1]+", by the agents' own word", notes, false)
	}
	return s
}

func (s *section) list(title string, items []string, paths bool) {
	if len(items) == 0 {
		return
	}
	b := block{Kind: "ul", Items: slices.Clone(items[:min(len(items), maxListed)])}
	if paths {
		b = block{Kind: "pre", Text: strings.Join(b.Items, "\n")}
	}
	if s.After = append(s.After, block{Kind: "heading", Text: title}, b); len(items) > maxListed {
		s.After = append(s.After, block{Kind: "lead", Text: fmt.Sprintf("And %d more, which the JSON report lists.", len(items)-maxListed)})
	}
}

func (r *Report) endpointSection() section {
	s, all := section{Title: "Endpoints", Head: []string{"Operation", "Host", "Requests"}}, r.Coverage.Endpoints
	for _, e := range all[:min(len(all), 5*maxListed)] {
		s.add(code(e.Operation), plain(e.Host), plain(strings.Replace(fmt.Sprint(" ", e.Requests), " 0", " none", 1)[1:]))
	}
	if more := len(all) - len(s.Rows); more > 0 {
		s.After = []block{{Kind: "lead", Text: fmt.Sprintf("And %d more, which the JSON report lists.", more)}}
	}
	return s
}

// proof says what the record shows of the rules at work.
func (r *Report) proof() []block {
	t := r.Traffic
	if t.Sent+t.Refused == 0 {
		return nil
	}
	items := []string{fmt.Sprintf(`Remit judged each HTTP request by these rules, and stored it before it left. It sent %s, and refused %d. "remit requests" lists each from the run's export.`,
		format.Count(t.Sent, "HTTP request"), t.Refused)}
	if t.Sent > 0 {
		var methods []string
		for _, method := range slices.Sorted(maps.Keys(t.Methods)) {
			methods = append(methods, fmt.Sprint(t.Methods[method], " ", method))
		}
		items = append(items, "Sent: "+strings.Join(methods, ", ")+".", fmt.Sprintf("The first left at %s, and the last at %s. The busiest second had %d.", moment(t.First), moment(t.Last), t.Busiest))
	}
	return []block{{Kind: "heading", Text: "What the record shows"}, {Kind: "ul", Items: items}}
}
