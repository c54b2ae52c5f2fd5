// Package library finds the live skills and agents, resolves an agent to its
// grant, and makes every change to them.
//
// A Catalog is a view of one moment. It holds no skill's body, and hands out a
// bundle only if that still has the revision that was listed. A skill or an
// agent that is broken fails only what names it. An untrusted project changes
// nothing that a run can see. What a Catalog says of a grant holds no host path,
// since it is stored in the log and shown to models.
//
// Changes go through a store.Store, so they take turns and are atomic.
package library

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/store"
)

// Options say where a Library is. All but Home may be left out. Paths are absolute.
type Options struct {
	Home      string
	UserHome  string // the folder "~"
	Workspace string // where the search for a project starts
	Cache     string // a folder for listings, which may be deleted at any time
	// Sources are searched after the plugins, and before the built-in skills.
	Sources []Source
	// Store takes the writes that would go to Home.
	Store store.Store
	// Pull, if set, brings the home the changes that were made elsewhere, before each Load.
	Pull func(context.Context) error
}

// Library is the skills and agents as they change. It is safe for concurrent use.
type Library struct {
	layer
	opts Options
	now  func() time.Time
}

// Open reads nothing, and the home need not exist.
func Open(opts Options) *Library {
	l := &Library{opts: opts, now: time.Now}
	if opts.Store == nil {
		l.opts.Store = store.At(opts.Home, l.opts.Home)
	}
	return l
}

// Load lists the library as it is now. With a cache, it reads only the skills
// whose files have changed since any process last listed them.
func (l *Library) Load(ctx context.Context) (*Catalog, error) {
	if l.opts.Pull != nil {
		if err := l.opts.Pull(ctx); err != nil {
			return nil, err
		}
	}
	return l.load(ctx)
}

// load is Load from the disk as it stands, as a change that holds the store needs it.
func (l *Library) load(ctx context.Context) (*Catalog, error) {
	settings, err := config.Load(l.opts.Home)
	if err != nil {
		return nil, err
	}
	c := &Catalog{layer: l.layer, home: l.opts.Home, settings: settings.Library, models: settings.Models, skillUse: settings.SkillUse, generation: l.generation()}
	if c.project, err = l.findProject(c.settings.Trusted); err != nil {
		return nil, err
	}
	if c.userDisabled, err = l.userSettings(); err != nil {
		return nil, err
	}
	if err := c.index(ctx, l.sources(c)); err != nil {
		return nil, err
	}
	if c.files, err = readAgentFiles(l.inHome(store.Agents)); err != nil {
		return nil, err
	}
	if c.files.user, err = l.userAgents(); err != nil {
		return nil, err
	}
	c.files.plugins = c.pluginAgents()
	c.outside = l.outside(settings.Outside, c.plugins)
	c.agents = c.files.link(c.members, c.outside)
	return c, nil
}

// update makes a change, in the light of the library as it is once no other change is under way.
func (l *Library) update(ctx context.Context, change func(*Catalog, store.Files) error) error {
	return l.opts.Store.Update(ctx, func(files store.Files) error {
		c, err := l.load(ctx)
		if err != nil {
			return err
		}
		return change(c, files)
	})
}

func (l *Library) inHome(names ...string) string {
	return filepath.Join(l.opts.Home, filepath.Join(names...))
}

// expand makes a path from the settings absolute. It returns "" for "~" if there is no such folder.
func (l *Library) expand(path string) string {
	rest, personal := strings.CutPrefix(path, "~/")
	switch {
	case personal && l.opts.UserHome == "":
		return ""
	case personal:
		return filepath.Join(l.opts.UserHome, rest)
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return l.inHome(path)
}
