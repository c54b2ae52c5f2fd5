package library

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/disk"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/library/store"
	"github.com/remit/remit/internal/skill"
)

// origin is the kind of place that a source is.
type origin string

const (
	fromProject origin = "project"
	fromOwn     origin = "own" // of the user whose library it is
	fromHome    origin = "home"
	fromUser    origin = "user"
	fromSetting origin = "root"
	fromPack    origin = "pack"
	fromPlugin  origin = "plugin"
	fromCaller  origin = "provider"
	fromProgram origin = "built-in"
)

// source is a provider in its place in the order of discovery.
type source struct {
	provider Provider
	origin   origin
	name     string // of the pack, the plugin or the caller's source
	plugin   string // the id, for a plugin's
	key      string // what its skills' ids depend on
	label    string // how messages name it: never an absolute path
	dir      string // where it is on disk, if it is
	// off says why none of its skills may be used. Its message goes on from "the skill …".
	off *fault.Error
}

// sources returns every source, nearest first, and records the packs and plugins in c.
func (l *Library) sources(c *Catalog) []*source {
	roots := l.projectRoots(c)
	if l.user != "" {
		roots = append(roots, l.root(c, fromOwn, l.own(store.Skills), l.inHome(l.own(store.Skills)), l.userRules()))
	}
	roots = append(roots, l.root(c, fromHome, store.Skills, l.inHome(store.Skills), folderRules{}))
	if l.opts.UserHome != "" {
		for _, label := range []string{"~/.agents/skills", "~/.deepcode/skills", "~/.claude/skills"} {
			roots = append(roots, l.root(c, fromUser, label, l.expand(label), folderRules{}))
		}
	}
	for i, written := range c.settings.Roots {
		label, dir := path.Clean(written), l.expand(written)
		if filepath.IsAbs(written) {
			label = fmt.Sprintf("(root %d)", i+1)
		}
		if dir != "" {
			roots = append(roots, l.root(c, fromSetting, label, dir, folderRules{required: true, topMayBeSkill: true}))
		}
	}
	all := slices.Concat(withoutRepeats(roots), l.packSources(c), l.pluginSources(c))
	for _, s := range l.opts.Sources {
		all = append(all, &source{provider: s.Provider, origin: fromCaller, name: s.Name, key: s.Name, label: "(" + s.Name + ")"})
	}
	return append(all, builtInSources(c)...)
}

func (l *Library) root(c *Catalog, from origin, label, dir string, rules folderRules) *source {
	s := &source{origin: from, key: dir, label: label, dir: dir}
	if from == fromHome || from == fromOwn || from == fromUser {
		s.key = label // so that ids survive a restore in another place
	}
	s.provider = l.folder(c, s, rules)
	return s
}

// withoutRepeats drops a root that is a link to a nearer one. An untrusted root hides none.
func withoutRepeats(roots []*source) []*source {
	seen := map[string]bool{}
	return slices.DeleteFunc(roots, func(s *source) bool {
		dir := disk.Resolved(s.dir)
		repeated := seen[dir] && s.origin != fromHome
		if f, isFolder := s.provider.(*folderProvider); s.off == nil && isFolder && f.admits(dir) {
			seen[dir] = true
		}
		return repeated
	})
}

// comingFrom matches the skills of one pack or plugin.
func comingFrom(from origin, name string) func(*Skill) bool {
	return func(s *Skill) bool { return s.source.origin == from && s.source.name == name }
}

func (s *source) untrusted() bool { return s.origin == fromProject && s.off != nil }

func (s *source) maxBytes() int64 {
	if s.origin == fromPack {
		return skill.MaxPackedBundleBytes
	}
	return skill.MaxBundleBytes
}

// sharesNames reports whether two skills with one name are a conflict, rather than one shadowing the other.
func (s *source) sharesNames(other *source) bool {
	return s == other || s.origin == fromHome && other.origin == fromPack || s.origin == fromPack && other.origin == fromHome
}

func (s *source) String() string {
	if s.origin == fromUser {
		return path.Dir(s.label)
	}
	return strings.TrimSpace(string(s.origin) + " " + s.name)
}
