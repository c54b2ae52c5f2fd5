package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/skill"
)

const targetsHelp = "A TARGET is a folder of skills, one skill, an archive, or the name or id of a skill in the library.\n" +
	"With none, it is the whole library. Nothing of a skill is run, and a path needs no home."

// eachTarget calls do with the skills that the targets stand for. A path wins over a name.
func (c *cli) eachTarget(ctx context.Context, open libraryOpener, targets []string, do func(examiner, *app.Skill) error) error {
	each := func(by examiner, skills ...*app.Skill) (err error) {
		for i := 0; i < len(skills) && err == nil; i++ {
			err = cmp.Or(context.Cause(ctx), do(by, skills[i]))
		}
		return err
	}
	if len(targets) == 0 {
		library, err := open()
		if err != nil {
			return err
		}
		skills, err := library.TrustedSkills(ctx)
		if err != nil {
			return err
		}
		return each(library, skills...)
	}
	one := func(target string) error {
		if _, err := os.Lstat(target); err == nil || strings.ContainsAny(target, "./") {
			return app.ExamineSkills(ctx, target, func(found *app.Catalog) error {
				warnOf(c, found.Warnings())
				return cmp.Or(found.RequireSkills(target), each(onDisk{}, found.Skills()...))
			})
		}
		library, err := open()
		if err != nil {
			return err
		}
		s, err := library.Lookup(ctx, target)
		if err != nil {
			return err
		}
		return each(library, s)
	}
	for _, target := range targets {
		if err := one(target); err != nil {
			return err
		}
	}
	return nil
}

type linted struct {
	Name        string           `json:"name"`
	Path        string           `json:"path"`
	Valid       bool             `json:"valid"`
	Diagnostics []app.Diagnostic `json:"diagnostics"`
}

func (c *cli) skillsValidate() *cobra.Command {
	return &cobra.Command{
		Use:     "validate [TARGET...]",
		Short:   "Hold skills strictly to the Agent Skills specification",
		Long:    "Remit loads skills leniently. This reports what a stricter tool may refuse, and fails on any error.\n\n" + targetsHelp,
		Example: "  remit skills validate ./skills",
		Args:    arguments,
		RunE: c.mayUseLibrary(func(ctx context.Context, open libraryOpener, args []string) error {
			all := []linted{}
			failed := 0
			err := c.eachTarget(ctx, open, args, func(by examiner, s *app.Skill) error {
				found, err := by.Lint(ctx, s)
				valid := !slices.ContainsFunc(found, func(d app.Diagnostic) bool { return d.Severity == skill.SeverityError })
				if all = append(all, linted{s.Name, s.Where(), valid, found}); !valid {
					failed++
				}
				return err
			})
			if err != nil {
				return err
			}
			c.printLint(all, failed)
			if failed > 0 {
				return fault.New("skill_invalid", "%d of %s failed validation", failed, count(len(all), "skill")).WithHint("mend each error, as its message says")
			}
			return nil
		}),
	}
}

func (c *cli) printLint(all []linted, failed int) {
	if c.json {
		c.report(map[string]any{"valid": failed == 0, "skills": all})
		return
	}
	for _, s := range all {
		if len(s.Diagnostics) > 0 {
			c.out.line("%s", c.out.paint(bold, "%s", s.Path))
			c.printDiagnostics(s.Diagnostics)
		}
	}
	c.out.line("%s valid.", count(len(all)-failed, "skill"))
}
