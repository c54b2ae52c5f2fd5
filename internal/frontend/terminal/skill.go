package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/skill"
)

// Skill prints one with its instructions.
func (c *Screen) Skill(d library.Detail) {
	p, status := c.Out, standing(d.Status)
	p.Line("%s  %s", p.paint(bold, "%s", cmp.Or(d.Name, "?")), p.paint(status.style, "%s", status.text))
	p.fact("description", strings.Join(strings.Fields(d.Description), " "))
	p.fact("id", d.ID)
	p.fact("source", d.Source)
	p.fact("path", d.Path)
	p.fact("revision", d.Revision)
	p.fact("granted to", cmp.Or(strings.Join(d.GrantedTo, ", "), "no agent"))
	for _, other := range d.Namesakes {
		p.fact("same name", other.ID, string(other.Status), other.Path)
	}
	if d.Content != nil {
		c.declarations(d)
	}
	c.diagnostics(d.Diagnostics)
	if d.Content != nil {
		p.Line("\n%s", strings.Trim(d.Body, "\n"))
	}
}

func (c *Screen) declarations(d library.Detail) {
	p := c.Out
	p.fact("title", d.Interface.DisplayName)
	p.fact("license", d.License)
	p.fact("requires", d.Extra["compatibility"])
	p.fact("arguments", d.ArgumentHint)
	if d.AllowedTools != nil {
		p.fact("tools", cmp.Or(strings.Join(d.AllowedTools, ", "), "none"))
	}
	for _, secret := range d.RequiredSecrets {
		if secret.Optional {
			secret.Name += " (optional)"
		}
		p.fact("secret", secret.Name)
	}
	if d.ExplicitOnly {
		p.fact("policy", "asks not to be chosen by a model")
	}
	p.fact("needs skills", d.Dependencies.Skills...)
	for _, tool := range d.Dependencies.Tools {
		p.fact("needs", tool.Type+" "+tool.Value)
	}
	p.fact("files", Brief(strings.Join(d.Files, ", "), 400))
}

func (c *Screen) diagnostics(found []library.Diagnostic) {
	for _, d := range found {
		colour := yellow
		if d.Severity == skill.SeverityError {
			colour = red
		}
		c.Out.Line("  %s %s (%s)", c.Out.paint(colour, "%s:", string(d.Severity)), d.Message, d.Code)
	}
}

// Installed prints a skill that has been installed.
func (c *Screen) Installed(s library.Installed) {
	defer WarnOf(c, s.Warnings)
	if c.JSON {
		c.Report(s)
		return
	}
	verb := "Installed"
	if s.Replaced {
		verb = "Replaced"
	}
	c.Out.Line("%s %s, revision %.12s, in %s", verb, c.Out.paint(bold, "%s", s.Name), s.Revision, s.Path)
	if s.Waived {
		c.Err.Line("Its critical findings are waived for this revision, in config.yaml.")
	}
	if len(s.Findings)+len(s.Incomplete) > 0 {
		c.Err.Line("The scan has %s, and left %s unassessed: remit skills review %s", format.Count(len(s.Findings), "finding"), format.Count(len(s.Incomplete), "part"), s.Name)
	}
	if o := s.Opinion; o != nil {
		c.Out.fact("opinion", o.Model+": "+o.Summary)
		for _, f := range o.Findings() {
			c.Out.fact(string(f.Severity), fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message))
		}
	}
	c.Err.Line("To use it: remit agents grant AGENT %s", s.Name)
}

// Linted is a skill that was held to the specification.
type Linted struct {
	Name        string               `json:"name"`
	Path        string               `json:"path"`
	Valid       bool                 `json:"valid"`
	Diagnostics []library.Diagnostic `json:"diagnostics"`
}

// Lint prints what was found in each skill.
func (c *Screen) Lint(all []Linted, failed int) {
	if c.JSON {
		c.Report(map[string]any{"valid": failed == 0, "skills": all})
		return
	}
	for _, s := range all {
		if len(s.Diagnostics) > 0 {
			c.Out.Line("%s", c.Out.paint(bold, "%s", s.Path))
			c.diagnostics(s.Diagnostics)
		}
	}
	c.Out.Line("%s valid.", format.Count(len(all)-failed, "skill"))
}
