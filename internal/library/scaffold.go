package library

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill"
	"github.com/remit/remit/internal/skill/bundle"
)

const scaffold = `---
name: %s
description: %s
---
# %s

State what the worker should have in hand when it is done.

## Steps

1. Give the steps in the order that they are done.
2. Say how to check the result, and what to report if it cannot be checked.

Keep this file short. Put long material and scripts in other files of this folder, and name them here.
`

// NewSkill writes the start of a skill in the home, or below dir if that is
// given. It replaces nothing, and returns the path of the SKILL.md. Only with force may it shadow a granted skill.
func (l *Library) NewSkill(ctx context.Context, name, description, dir string, force bool) (path string, err error) {
	if !skill.ValidName(name) {
		return "", fault.New("skill_name_invalid", "%.60q cannot be a skill's name", name).WithHint("use lower-case letters and digits, joined by single hyphens")
	}
	words := strings.ReplaceAll(name, "-", " ")
	description = cmp.Or(strings.TrimSpace(description), "Guides work on "+words+". Use when a task calls for it.")
	b := bundle.Bundle{{Path: "SKILL.md", Content: fmt.Appendf(nil, scaffold, quoteYAML(name), quoteYAML(description), strings.ToUpper(words[:1])+words[1:])}}
	if dir != "" {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", fault.New("path_unreadable", "no skill can be written there: %w", err).WithHint("name a folder that you can write")
		}
		return filepath.Join(dir, name, b[0].Path), store.At(dir, l.opts.Home).Update(ctx, func(files store.Files) error {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return fault.New("skill_exists", "%s already exists", filepath.Join(dir, name)).WithHint("choose another name or folder")
			}
			return files.WriteTree(name, store.Tree(b))
		})
	}
	err = l.update(ctx, func(c *Catalog, files store.Files) error {
		folder, _, err := l.placeFor(c, name, b.Revision(), false)
		if fault.Code(err) == "skill_exists" {
			return fault.From(err).WithHint("choose another name")
		} else if err != nil {
			return err
		}
		if err := c.displaces(name, b.Revision()); err != nil && !force {
			return err
		}
		path = l.inHome(folder, b[0].Path)
		return files.WriteTree(folder, store.Tree(b))
	})
	return path, err
}

// quoteYAML writes text as a value on one line, in quotes if YAML needs them.
func quoteYAML(text string) string {
	if plain, err := yaml.Marshal(text); err == nil && string(plain) == text+"\n" {
		return text
	}
	return strconv.Quote(strings.ToValidUTF8(text, "\uFFFD"))
}
