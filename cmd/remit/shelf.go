package main

import (
	"context"
	"slices"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/review"
)

// shelf is to the library's verbs what place is to the others: the home's library,
// or a server's. app.Library and app.Catalog document the methods.
type shelf interface {
	examiner
	Skills(ctx context.Context) ([]*app.Skill, error)
	TrustedSkills(ctx context.Context) ([]*app.Skill, error)
	// Untrusted is the project whose Skills are off for want of trust, if there is one.
	Untrusted() string
	Lookup(ctx context.Context, ref string) (*app.Skill, error)
	Detail(ctx context.Context, ref string) (app.SkillDetail, error)
	Search(ctx context.Context, query string, limit int) ([]app.SkillHit, error)
	SearchIn(ctx context.Context, ref, query string) ([]app.SkillMatch, error)
	Usage(ctx context.Context, name string) (*audit.SkillUsage, error)
	Reload(ctx context.Context) (app.LibraryNotice, error)
	Watch(ctx context.Context, each func(app.LibraryNotice) error) error
	Install(ctx context.Context, from string, opts app.InstallOptions) (app.Installed, error)
	InstallOutput(ctx context.Context, run, delegation, path string, opts app.InstallOptions) (app.Installed, error)
	NewSkill(ctx context.Context, name, description, dir string) (string, error)
	SetSkill(ctx context.Context, ref string, on, inProject bool) (app.LibraryChange, error)
	Remove(ctx context.Context, ref string) (app.LibraryChange, error)

	Agents(ctx context.Context) ([]app.AgentView, error)
	Agent(ctx context.Context, id string) (app.AgentView, error)
	Suggest(ctx context.Context, agent string, limit int) ([]app.SkillHit, error)
	NewAgent(ctx context.Context, id, description, extends string) (string, error)
	Grant(ctx context.Context, agent string, refs []app.GrantRef) (app.GrantChange, error)
	Revoke(ctx context.Context, agent string, refs []app.GrantRef) (app.GrantChange, error)

	Packs(ctx context.Context) ([]*app.Pack, error)
	InstallPack(ctx context.Context, from string, opts app.PackOptions) (app.PackResult, error)
	SetPack(ctx context.Context, name string, on bool) (app.LibraryChange, error)
	RemovePack(ctx context.Context, name string) (app.LibraryChange, error)

	Plugins(ctx context.Context) ([]app.Plugin, error)
	LinkPlugin(ctx context.Context, dir string, waive []string) (*app.Plugin, error)
	SetPlugin(ctx context.Context, name string, on bool) (app.LibraryChange, error)
	RemovePlugin(ctx context.Context, name string) (app.LibraryChange, error)

	Trusted(ctx context.Context) ([]string, error)
	SetTrust(ctx context.Context, dir string, trusted bool) (app.LibraryChange, error)
}

// examiner looks into the skills that it listed.
type examiner interface {
	Lint(ctx context.Context, s *app.Skill) ([]app.Diagnostic, error)
	Review(ctx context.Context, s *app.Skill) (review.Report, error)
	Read(s *app.Skill) (bundle.Bundle, error)
}

// onDisk examines skills of this machine.
type onDisk struct{}

func (onDisk) Lint(_ context.Context, s *app.Skill) ([]app.Diagnostic, error) { return s.Lint(), nil }
func (onDisk) Review(_ context.Context, s *app.Skill) (review.Report, error)  { return s.Review(), nil }
func (onDisk) Read(s *app.Skill) (bundle.Bundle, error)                       { return s.Read() }

// homeShelf is the home's library as a shelf. It reads the catalog once, when it is first needed.
type homeShelf struct {
	*app.Library
	onDisk
	c       *cli
	catalog *app.Catalog
}

func (h *homeShelf) keep(catalog *app.Catalog) {
	h.catalog = catalog
	warnOf(h.c, catalog.Warnings())
}

func inCatalog[Out any](ctx context.Context, h *homeShelf, look func(*app.Catalog) (Out, error)) (out Out, err error) {
	if h.catalog == nil {
		catalog, err := h.Load(ctx)
		if err != nil {
			return out, err
		}
		h.keep(catalog)
	}
	return look(h.catalog)
}

func listed[Out any](ctx context.Context, h *homeShelf, list func(*app.Catalog) Out) (Out, error) {
	return inCatalog(ctx, h, func(c *app.Catalog) (Out, error) { return list(c), nil })
}

func (h *homeShelf) Skills(ctx context.Context) ([]*app.Skill, error) {
	return listed(ctx, h, (*app.Catalog).Skills)
}

func (h *homeShelf) Agents(ctx context.Context) ([]app.AgentView, error) {
	return listed(ctx, h, (*app.Catalog).AgentViews)
}

func (h *homeShelf) Packs(ctx context.Context) ([]*app.Pack, error) {
	return listed(ctx, h, (*app.Catalog).Packs)
}

func (h *homeShelf) Plugins(ctx context.Context) ([]app.Plugin, error) {
	return listed(ctx, h, (*app.Catalog).Plugins)
}

func (h *homeShelf) TrustedSkills(ctx context.Context) ([]*app.Skill, error) {
	all, err := h.Skills(ctx)
	return slices.DeleteFunc(all, func(s *app.Skill) bool { return !s.Trusted() }), err
}

func (h *homeShelf) Untrusted() string { return h.catalog.Untrusted() }

func (h *homeShelf) Trusted(context.Context) ([]string, error) { return h.Library.Trusted() }

func (h *homeShelf) Lookup(ctx context.Context, ref string) (*app.Skill, error) {
	return inCatalog(ctx, h, func(c *app.Catalog) (*app.Skill, error) { return c.Lookup(ref) })
}

func (h *homeShelf) Detail(ctx context.Context, ref string) (app.SkillDetail, error) {
	return inCatalog(ctx, h, func(c *app.Catalog) (app.SkillDetail, error) { return c.Detail(ref) })
}

func (h *homeShelf) Agent(ctx context.Context, id string) (app.AgentView, error) {
	return inCatalog(ctx, h, func(c *app.Catalog) (app.AgentView, error) { return c.AgentView(id) })
}

func (h *homeShelf) Search(ctx context.Context, query string, limit int) ([]app.SkillHit, error) {
	return listed(ctx, h, func(c *app.Catalog) []app.SkillHit { return c.Search(query, limit) })
}

func (h *homeShelf) Suggest(ctx context.Context, agent string, limit int) ([]app.SkillHit, error) {
	return inCatalog(ctx, h, func(c *app.Catalog) ([]app.SkillHit, error) { return c.Suggest(agent, limit) })
}

func (h *homeShelf) SearchIn(ctx context.Context, ref, query string) ([]app.SkillMatch, error) {
	s, err := h.Lookup(ctx, ref)
	if err != nil {
		return nil, err
	}
	return s.Search(query)
}

func (h *homeShelf) Usage(ctx context.Context, name string) (*audit.SkillUsage, error) {
	return inCatalog(ctx, h, func(c *app.Catalog) (used *audit.SkillUsage, err error) {
		err = h.c.withHome(func(a *app.App) (err error) {
			used, err = a.SkillUsage(ctx, name, c.Holders())
			return err
		})
		return used, err
	})
}

func (h *homeShelf) Reload(ctx context.Context) (app.LibraryNotice, error) {
	catalog, notice, err := h.Library.Reload(ctx)
	if err == nil {
		h.keep(catalog)
	}
	return notice, err
}

func (h *homeShelf) Watch(ctx context.Context, each func(app.LibraryNotice) error) error {
	return h.Library.Watch(ctx, func(catalog *app.Catalog, n app.LibraryNotice) error {
		if n.Error == nil {
			h.keep(catalog)
		}
		return each(n)
	})
}

func (h *homeShelf) InstallOutput(ctx context.Context, run, delegation, path string, opts app.InstallOptions) (installed app.Installed, err error) {
	err = h.c.withHome(func(a *app.App) error {
		files, err := a.Output(ctx, run, delegation)
		if err == nil {
			installed, err = h.InstallFrom(ctx, files, path, opts)
		}
		return err
	})
	return installed, err
}
