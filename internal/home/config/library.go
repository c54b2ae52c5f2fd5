package config

import (
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/skill"
)

// Library says where skills are found, and which of them may be used.
type Library struct {
	Roots           []string // as written: absolute, below "~/", or relative to the home
	DisabledSkills  []string // names and ids
	Waivers         []string // revisions that may be installed despite a critical finding
	DisabledPacks   []string
	DisabledPlugins []string // installation ids
	Trusted         []string // projects: absolute, or below "~/"
}

// The keys of the lists that commands edit, from the top of the file down.
const (
	KeyDisabledSkills  = "skills.disabled"
	KeyWaivers         = "skills.waivers"
	KeyDisabledPacks   = "packs.disabled"
	KeyDisabledPlugins = "plugins.disabled"
	KeyTrusted         = "trusted"
)

type list []yamlfile.Located[string]

type libraryKeys struct {
	Skills  struct{ Roots, Disabled, Waivers list }
	Packs   struct{ Disabled list }
	Plugins struct{ Disabled list }
	Trusted list
}

// A misspelt entry would leave on what its author meant to turn off, so each is checked.
func (k libraryKeys) settings(path string) (Library, error) {
	c := checker{path: path}
	library := Library{
		Roots:           c.each(k.Skills.Roots, "a folder", func(s string) bool { return s != "" }),
		DisabledSkills:  c.skills(k.Skills.Disabled),
		Waivers:         c.each(k.Skills.Waivers, "a revision of 64 hex digits", skill.ValidRevision),
		DisabledPacks:   c.each(k.Packs.Disabled, "a pack's name", skill.ValidName),
		DisabledPlugins: c.each(k.Plugins.Disabled, `a plugin's id, which starts with "plg_"`, func(s string) bool { return strings.HasPrefix(s, "plg_") }),
		Trusted:         c.each(k.Trusted, `a path that starts with "/" or "~/"`, func(s string) bool { return filepath.IsAbs(s) || strings.HasPrefix(s, "~/") }),
	}
	return library, c.err
}

// ParseDisabled reads the settings of a project or of a user, which can only turn skills off, and returns those skills.
func ParseDisabled(path string, data []byte) (disabled []string, err error) {
	var f struct{ Skills struct{ Disabled list } }
	if err := yamlfile.Decode(path, data, &f); err != nil {
		return nil, err
	}
	c := checker{path: path}
	disabled = c.skills(f.Skills.Disabled)
	return disabled, c.err
}

// checker keeps the first fault in the lists of a file.
type checker struct {
	path string
	err  error
}

func (c *checker) each(items list, want string, valid func(string) bool) (values []string) {
	for _, item := range items {
		value := strings.TrimSpace(item.Value)
		if !valid(value) && c.err == nil {
			c.err = yamlfile.Invalid(c.path, item.Line, "%.80q is not %s", value, want).WithHint("correct it, or remove it from the list")
		}
		values = append(values, value)
	}
	return values
}

func (c *checker) skills(items list) []string {
	for i := range items {
		items[i].Value, _ = skill.Canonical(items[i].Value)
	}
	return c.each(items, "a skill's name or id", func(s string) bool { return skill.ValidName(s) || strings.HasPrefix(s, "sk_") })
}
