// Package review owns the report on one skill that an operator reads before
// trusting it, and the strict lint.
//
// A review runs nothing of the skill and, unless a second opinion is asked for,
// does no I/O. A Report says what it did not assess. The skill's text in it is
// redacted and free of control characters, and no format lets that text pass
// for the report's own.
package review

import (
	"cmp"
	"slices"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/scan"
)

// Report is the review of one skill.
type Report struct {
	// Path is where the skill lies. The caller sets it, and it prefixes the locations that Render writes.
	Path        string             `json:"path"`
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Revision    string             `json:"revision"` // "" if the bundle could not be read
	Bytes       int                `json:"bytes"`
	Files       []File             `json:"files"`
	Declared    Declared           `json:"declared"`
	Evals       Evals              `json:"evals,omitzero"`
	Diagnostics []skill.Diagnostic `json:"diagnostics"` // the loader's
	Findings    []scan.Finding     `json:"findings"`    // of the scan, the resources and the evals
	NotAssessed []string           `json:"notAssessed"`
	Opinion     *Opinion           `json:"opinion,omitempty"`
}

// File is one file of the bundle.
type File struct {
	Path       string `json:"path"`
	Bytes      int    `json:"bytes"`
	Script     bool   `json:"script"`
	Executable bool   `json:"executable"`
}

// Declared is what the frontmatter asks for.
type Declared struct {
	Tools             []string       `json:"tools"` // null when the skill sets no limit
	InactiveTools     []string       `json:"inactiveTools,omitempty"`
	Secrets           []skill.Secret `json:"secrets"`
	SecretsAutonomous bool           `json:"secretsAutonomous"`
}

// Review reports on the bundle b, whose folder has the given name.
func Review(b bundle.Bundle, folder string) Report {
	// The diagnostics hold the error, and an invalid skill is still scanned.
	doc, _ := skill.Load(b, folder)
	scanned := scan.Bundle(b)
	r := emptyReport(cmp.Or(doc.Name, folder))
	r.Description, r.Revision = shown(doc.Description), b.Revision()
	r.Declared = declared(doc)
	r.Diagnostics = append(r.Diagnostics, fitToShow(doc.Diagnostics)...)
	found := &findings{list: scanned.Findings, counts: map[string]int{}}
	checkResources(b, found)
	evals, unread := checkEvals(b, found)
	r.Evals, r.Findings = evals, found.list
	r.NotAssessed = append(append(r.NotAssessed, scanned.Incomplete...), unread...)
	slices.SortStableFunc(r.Findings, graverFirst)
	for _, f := range b {
		r.Bytes += len(f.Content)
		r.Files = append(r.Files, File{Path: scan.Path(f.Path), Bytes: len(f.Content), Script: scan.IsScript(f), Executable: f.Executable})
	}
	return r
}

// Unreadable is the report on a folder or an archive that could not be read as
// a bundle. It fails at every severity, and is incomplete.
func Unreadable(folder string, err error) Report {
	cause := fault.From(err)
	if cause.Code == "internal_error" {
		cause.Code = "skill_unreadable"
	}
	r := emptyReport(folder)
	r.Diagnostics = append(r.Diagnostics, skill.Diagnostic{Code: cause.Code, Severity: skill.SeverityError, Message: scan.Path(cause.Text())})
	r.NotAssessed = append(r.NotAssessed, "all of it: it could not be read as a bundle")
	return r
}

func emptyReport(name string) Report {
	return Report{
		Name: scan.Path(name), Files: []File{}, Declared: Declared{Secrets: []skill.Secret{}},
		Diagnostics: []skill.Diagnostic{}, Findings: []scan.Finding{}, NotAssessed: []string{},
	}
}

// Fails reports whether anything in r is as grave as floor. An error of the
// loader counts as critical, since it too stops an install, and a warning as low.
func (r Report) Fails(floor scan.Severity) bool {
	return slices.ContainsFunc(r.entries(), func(f scan.Finding) bool { return f.Severity.AtLeast(floor) })
}

// Incomplete reports whether some part of the skill was not assessed.
func (r Report) Incomplete() bool { return len(r.NotAssessed) > 0 }

// entries are the diagnostics, the findings and a model's concerns, in one form.
func (r Report) entries() []scan.Finding {
	var all []scan.Finding
	for _, d := range r.Diagnostics {
		severity := scan.Low
		if d.Severity == skill.SeverityError {
			severity = scan.Critical
		}
		all = append(all, scan.Finding{Rule: d.Code, Severity: severity, File: d.File, Line: d.Line, Message: d.Message})
	}
	all = append(all, r.Findings...)
	if r.Opinion != nil {
		all = append(all, r.Opinion.Findings()...)
	}
	slices.SortStableFunc(all, graverFirst)
	return all
}

func graverFirst(a, b scan.Finding) int { return scan.GraverFirst(a.Severity, b.Severity) }

func declared(doc skill.Document) Declared {
	d := Declared{Tools: eachShown(doc.AllowedTools), InactiveTools: eachShown(doc.InactiveTools), Secrets: []skill.Secret{}, SecretsAutonomous: doc.SecretsAutonomous}
	for _, s := range doc.RequiredSecrets {
		d.Secrets = append(d.Secrets, skill.Secret{Name: shown(s.Name), Optional: s.Optional})
	}
	return d
}
