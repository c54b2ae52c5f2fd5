package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/skill"
)

func (c *cli) skillsShow() *cobra.Command {
	return &cobra.Command{
		Use:     "show NAME",
		Short:   "Show a skill, by its name or its id",
		Long:    "Show a skill, by its name or its id. Of an untrusted project's skill, only the metadata is shown.",
		Example: "  remit skills show injection-tracing",
		Args:    arguments,
		RunE: c.inLibrary(func(ctx context.Context, library shelf, args []string) error {
			detail, err := library.Detail(ctx, args[0])
			switch {
			case err != nil:
				return err
			case c.json:
				c.report(detail)
			default:
				c.printSkill(detail)
			}
			c.warnInLibrary(ctx, detail.Revision)
			return nil
		}),
	}
}

func (c *cli) printSkill(d app.SkillDetail) {
	p, status := c.out, standing(d.Status)
	p.line("%s  %s", p.paint(bold, "%s", cmp.Or(d.Name, "?")), p.paint(status.style, "%s", status.text))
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
		c.printDeclarations(d)
	}
	c.printDiagnostics(d.Diagnostics)
	if d.Content != nil {
		p.line("\n%s", strings.Trim(d.Body, "\n"))
	}
}

func (c *cli) printDeclarations(d app.SkillDetail) {
	p := c.out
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
	p.fact("files", brief(strings.Join(d.Files, ", "), 400))
}

func (c *cli) printDiagnostics(found []app.Diagnostic) {
	for _, d := range found {
		colour := yellow
		if d.Severity == skill.SeverityError {
			colour = red
		}
		c.out.line("  %s %s (%s)", c.out.paint(colour, "%s:", string(d.Severity)), d.Message, d.Code)
	}
}
