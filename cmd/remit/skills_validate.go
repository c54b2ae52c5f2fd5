package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/internal/skill"
)

const targetsHelp = "A TARGET is a folder of skills, one skill, an archive, or the name or id of a skill in the library.\n" +
	"With none, it is the whole library. Nothing of a skill is run, and a path needs no home."

// eachTarget calls do with the skills that the targets stand for. A path wins over a name.
// do gets no service with the skills of a path.
func (c *cli) eachTarget(ctx context.Context, at service.Service, targets []string, do func(service.Service, *library.Skill) error) error {
	each := func(at service.Service, skills ...*library.Skill) (err error) {
		for i := 0; i < len(skills) && err == nil; i++ {
			err = cmp.Or(context.Cause(ctx), do(at, skills[i]))
		}
		return err
	}
	if len(targets) == 0 {
		skills, err := trustedSkills(ctx, at)
		if err != nil {
			return err
		}
		return each(at, skills...)
	}
	one := func(target string) error {
		if _, err := os.Lstat(target); err == nil || strings.ContainsAny(target, "./") {
			return library.Examine(ctx, target, func(found *library.Catalog) error {
				terminal.WarnOf(c.Screen, found.Warnings())
				return cmp.Or(found.RequireSkills(target), each(nil, found.Skills()...))
			})
		}
		s, err := service.ShowSkill.Call(ctx, at, service.SkillRef{Skill: target})
		if err != nil {
			return err
		}
		return each(at, s.Skill)
	}
	for _, target := range targets {
		if err := one(target); err != nil {
			return err
		}
	}
	return nil
}

// trustedSkills leaves out those of an untrusted project.
func trustedSkills(ctx context.Context, at service.Service) ([]*library.Skill, error) {
	all, err := service.AllSkills(ctx, at)
	return slices.DeleteFunc(all.Skills, func(s *library.Skill) bool {
		return isLocal(at) && !s.Trusted() || slices.ContainsFunc(s.Diagnostics, func(d library.Diagnostic) bool { return d.Code == "skill_untrusted" })
	}), err
}

func lint(ctx context.Context, at service.Service, s *library.Skill) ([]library.Diagnostic, error) {
	if at == nil {
		return s.Lint(), nil
	}
	found, err := service.ValidateSkill.Call(ctx, at, service.SkillRef{Skill: s.ID})
	return found.Diagnostics, err
}

func (c *cli) skillsValidate() *cobra.Command {
	return &cobra.Command{
		Use:     "validate [TARGET...]",
		Short:   "Hold skills strictly to the Agent Skills specification",
		Long:    "Remit loads skills leniently. This reports what a stricter tool may refuse, and fails on any error.\n\n" + targetsHelp,
		Example: "  remit skills validate ./skills",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, args []string) error {
			all := []terminal.Linted{}
			failed := 0
			err := c.eachTarget(ctx, at, args, func(by service.Service, s *library.Skill) error {
				found, err := lint(ctx, by, s)
				valid := !slices.ContainsFunc(found, func(d library.Diagnostic) bool { return d.Severity == skill.SeverityError })
				if all = append(all, terminal.Linted{Name: s.Name, Path: s.Where(), Valid: valid, Diagnostics: found}); !valid {
					failed++
				}
				return err
			})
			if err != nil {
				return err
			}
			c.Lint(all, failed)
			if failed > 0 {
				return fault.New("skill_invalid", "%d of %s failed validation", failed, format.Count(len(all), "skill")).WithHint("mend each error, as its message says")
			}
			return nil
		}),
	}
}
