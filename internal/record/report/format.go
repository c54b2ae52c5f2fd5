package report

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/run/finding"
)

// Format is a way to write a Report.
type Format struct {
	Name, Media string // the name is its files' extension too
	render      func(*Report) []byte
}

// FormatOf finds a format by its name.
func FormatOf(name string) (Format, error) {
	switch strings.ToLower(name) {
	case "md", "markdown":
		return Format{"md", "text/markdown; charset=utf-8", markdown}, nil
	case "html", "htm":
		return Format{"html", "text/html; charset=utf-8", page}, nil
	case "csv":
		return Format{"csv", "text/csv; charset=utf-8", spreadsheet}, nil
	case "sarif":
		return Format{"sarif", "application/sarif+json", func(r *Report) []byte { return indented(asSARIF(r)) }}, nil
	case "json":
		return Format{"json", "application/json", func(r *Report) []byte { return indented(r) }}, nil
	}
	return Format{}, fault.New("usage", "%q is not a format of a report", name).WithHint("use md, html, csv, sarif or json")
}

// Render writes the client's copy, unless the report is Internal. JSON always has all of it.
func (f Format) Render(r *Report) []byte {
	if f.Name != "json" {
		r = r.copy()
	}
	return f.render(r)
}

func indented(document any) []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, event.Marshal(document), "", "  ") // Marshal's output is valid
	return append(out.Bytes(), '\n')
}

// copy is what its reader is to get.
func (r *Report) copy() *Report {
	if r.Internal {
		return r
	}
	c := *r
	c.Usage, c.Rules.Budget, c.Agents, c.Runs, c.Dismissed = audit.Usage{}, event.Budget{}, slices.Clone(r.Agents), nil, titlesOf(r.Dismissed)
	if c.Findings = withoutNotes(r.Findings); c.SummaryBy != "reply" {
		c.Result = ""
	}
	for i := range c.Agents {
		c.Agents[i].Usage = audit.Usage{}
	}
	c.NotCovered = slices.Clone(r.NotCovered)
	for i, g := range c.NotCovered {
		if g.Kind == "out-of-budget" { // its message has the figures
			c.NotCovered[i].Why = "It reached a limit that was set for the work."
		}
	}
	for _, part := range r.Runs {
		c.Runs = append(c.Runs, part.copy())
	}
	return &c
}

func withoutNotes(all []audit.Finding) []audit.Finding {
	all = slices.Clone(all)
	for i := range all {
		f := &all[i]
		if f.Status != finding.Accepted { // the client's own reason
			f.Note = ""
		}
		if f.Original, f.Duplicates, f.Merged = nil, nil, withoutNotes(f.Merged); f.Status == finding.Dismissed {
			*f = titlesOf(all[i : i+1])[0]
		}
	}
	return all
}

func titlesOf(all []audit.Finding) []audit.Finding {
	titles := []audit.Finding{}
	for _, f := range all {
		one := audit.Finding{ID: f.ID, Fingerprint: f.Fingerprint, Status: f.Status, Into: f.Into, Evidence: []audit.Evidence{}, Merged: titlesOf(f.Merged)}
		one.Title, one.Severity, one.Place = f.Title, f.Severity, f.Place
		titles = append(titles, one)
	}
	return titles
}

// flat has each finding, and after it those that stand under it.
func flat(all []audit.Finding) (out []audit.Finding) {
	for _, f := range all {
		out = append(append(out, f), f.Merged...)
	}
	return out
}
