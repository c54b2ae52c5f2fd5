package main

import (
	"context"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/frontend/terminal"
	"github.com/remit/remit/internal/library"
	"github.com/remit/remit/internal/service"
	"github.com/remit/remit/internal/skill"
)

func (c *cli) skillsCat() *cobra.Command {
	return &cobra.Command{
		Use:     "cat NAME FILE",
		Short:   "Print one file of a skill",
		Example: "  remit skills cat injection-tracing SKILL.md",
		Args:    arguments,
		RunE: c.at(func(ctx context.Context, at service.Service, args []string) error {
			file, err := service.SkillFile.Call(ctx, at, service.SkillFileRef{SkillRef: service.SkillRef{Skill: args[0]}, Path: args[1]})
			if err != nil {
				return err
			}
			var text strings.Builder
			if err := file.Write(&text); err != nil {
				return err
			}
			terminal.Show(c.Screen, map[string]string{"path": args[1], "text": text.String()}, func(map[string]string) { c.Document(text.String()) })
			return nil
		}),
	}
}

func (c *cli) skillsWrite() *cobra.Command {
	var edit library.FileEdit
	cmd := &cobra.Command{
		Use:     "write NAME FILE",
		Short:   "Write one text file of a skill from standard input, or remove it",
		Long:    "The skill is scanned as for an install, and stays as it is if the result is invalid or blocked.",
		Example: "  remit skills write migration-review references/locks.md\n  remit skills write migration-review notes.md --remove",
		Args:    arguments,
	}
	cmd.RunE = c.at(func(ctx context.Context, at service.Service, args []string) error {
		if !edit.Remove {
			text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), skill.MaxBundleBytes+1))
			if err != nil {
				return err
			} else if len(text) == 0 || !utf8.Valid(text) { // as when the command before the pipe has failed
				return fault.New("usage", "standard input is empty, or is not UTF-8 text").WithHint("send the file's text there; to delete the file, pass --remove")
			}
			edit.Text = string(text)
		}
		ref := service.SkillRef{Skill: args[0]}
		old, err := service.ShowSkill.Call(ctx, at, ref)
		if err != nil {
			return err
		}
		edit.Path, edit.Revision = args[1], old.Revision
		installed, err := service.EditSkill.Call(ctx, at, service.EditSkillRequest{SkillRef: ref, FileEdit: edit})
		if err == nil {
			c.Installed(installed)
		}
		return err
	})
	cmd.Flags().BoolVar(&edit.Remove, "remove", false, "delete the file")
	waiveFlag(cmd, &edit.Waive)
	return cmd
}
