package client

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/audit"
	"github.com/remit/remit/internal/app"
	"github.com/remit/remit/internal/fault"
	"github.com/remit/remit/internal/skill/bundle"
	"github.com/remit/remit/internal/skill/review"
)

// Library is the server's, as the token's user sees it from the server's workspace.
// Its methods mirror those of app.Library and app.Catalog.
type Library struct{ c *Client }

// Library returns the server's library.
func (c *Client) Library() Library { return Library{c} }

// Skills lists every skill, nearest first. They have only the fields of their JSON.
func (l Library) Skills(ctx context.Context) ([]*app.Skill, error) {
	all := []*app.Skill{}
	for after := ""; ; after = all[len(all)-1].ID {
		list, more, err := page[struct {
			Skills   []*app.Skill
			Warnings []*fault.Error
		}](ctx, l.c, get("/skills").with("limit", "10000", "after", after))
		if all = append(all, list.Skills...); err != nil || !more || len(list.Skills) == 0 {
			for _, warning := range list.Warnings {
				l.c.opts.Warn(warning)
			}
			return all, err
		}
	}
}

// TrustedSkills are the Skills but for those of an untrusted project.
func (l Library) TrustedSkills(ctx context.Context) ([]*app.Skill, error) {
	all, err := l.Skills(ctx)
	return slices.DeleteFunc(all, func(s *app.Skill) bool {
		return slices.ContainsFunc(s.Diagnostics, func(d app.Diagnostic) bool { return d.Code == "skill_untrusted" })
	}), err
}

// Untrusted is always empty: the server's project is not the caller's to trust.
func (Library) Untrusted() string { return "" }

// Detail shows a skill.
func (l Library) Detail(ctx context.Context, ref string) (app.SkillDetail, error) {
	return ask[app.SkillDetail](ctx, l.c, get(route("/skills/%s", ref)))
}

// Lookup finds a skill by its name or its id.
func (l Library) Lookup(ctx context.Context, ref string) (*app.Skill, error) {
	return ask[*app.Skill](ctx, l.c, get(route("/skills/%s", ref)))
}

// Lint holds a skill to the specification.
func (l Library) Lint(ctx context.Context, s *app.Skill) ([]app.Diagnostic, error) {
	return member[[]app.Diagnostic](ctx, l.c, get(route("/skills/%s/validate", s.ID)), "diagnostics")
}

// Review scans a skill.
func (l Library) Review(ctx context.Context, s *app.Skill) (review.Report, error) {
	return ask[review.Report](ctx, l.c, get(route("/skills/%s/review", s.ID)))
}

// Read fails: no route gives a skill's files.
func (Library) Read(*app.Skill) (bundle.Bundle, error) {
	return nil, Unsupported("a second opinion", "name the skill's folder here, or "+onTheServer)
}

// SearchIn finds the lines of a skill's files that have every word.
func (l Library) SearchIn(ctx context.Context, ref, query string) ([]app.SkillMatch, error) {
	return member[[]app.SkillMatch](ctx, l.c, get(route("/skills/%s/search", ref)).with("q", query), "matches")
}

// maxHits is the most that a server ranks.
const maxHits = 500

func (l Library) ranked(ctx context.Context, r request, limit int) ([]app.SkillHit, error) {
	asked := min(cmp.Or(limit, maxHits), maxHits)
	hits, err := member[[]app.SkillHit](ctx, l.c, r.with("limit", strconv.Itoa(asked)), "skills")
	if asked != limit && len(hits) == maxHits {
		l.c.opts.Warn(fault.New("search_cut", "a server gives the best %d skills, and there may be more", maxHits).WithHint("narrow the search, or " + onTheServer))
	}
	return hits, err
}

// Search ranks the skills.
func (l Library) Search(ctx context.Context, query string, limit int) ([]app.SkillHit, error) {
	return l.ranked(ctx, get("/library/search").with("q", query), limit)
}

// Suggest ranks the skills that an agent lacks.
func (l Library) Suggest(ctx context.Context, agent string, limit int) ([]app.SkillHit, error) {
	return l.ranked(ctx, get(route("/agents/%s/suggestions", agent)), limit)
}

// Usage counts the uses of one skill or, with "", of all.
func (l Library) Usage(ctx context.Context, name string) (*audit.SkillUsage, error) {
	if name == "" {
		return ask[*audit.SkillUsage](ctx, l.c, get("/library/usage"))
	}
	return ask[*audit.SkillUsage](ctx, l.c, get(route("/skills/%s/usage", name)))
}

// Agents lists the agents.
func (l Library) Agents(ctx context.Context) ([]app.AgentView, error) {
	return member[[]app.AgentView](ctx, l.c, get("/agents"), "agents")
}

// Agent shows an agent.
func (l Library) Agent(ctx context.Context, id string) (app.AgentView, error) {
	return ask[app.AgentView](ctx, l.c, get(route("/agents/%s", id)))
}

// Packs lists the packs.
func (l Library) Packs(ctx context.Context) ([]*app.Pack, error) {
	return member[[]*app.Pack](ctx, l.c, get("/packs"), "packs")
}

// Plugins lists the plugins.
func (l Library) Plugins(ctx context.Context) ([]app.Plugin, error) {
	return member[[]app.Plugin](ctx, l.c, get("/plugins"), "plugins")
}

// Trusted lists the trusted projects.
func (l Library) Trusted(ctx context.Context) ([]string, error) {
	return member[[]string](ctx, l.c, get("/trust"), "trusted")
}

// Reload reads every skill anew.
func (l Library) Reload(ctx context.Context) (app.LibraryNotice, error) {
	return ask[app.LibraryNotice](ctx, l.c, post("/library/reload", nil))
}

// Watch passes on each notice. The list is announced again after an outage, since notices may have been lost.
func (l Library) Watch(ctx context.Context, each func(app.LibraryNotice) error) error {
	if _, err := l.c.Server(ctx); err != nil { // a server that was never there is no outage
		return err
	}
	return l.c.outlast(ctx, l.c.outage, func(progressed func()) error {
		skills, err := l.Skills(ctx)
		if err != nil {
			return err
		}
		l.c.waiting.Store(false)
		active := slices.DeleteFunc(skills, func(s *app.Skill) bool { return s.Status != app.SkillActive })
		if err := each(app.LibraryNotice{Type: app.NoticeListed, Skills: len(active)}); err != nil {
			return err
		}
		return l.c.stream(ctx, get("/notices"), progressed, func(_ string, data []byte) error {
			var n app.LibraryNotice
			if err := json.Unmarshal(data, &n); err != nil {
				return l.c.foreign(err)
			} else if !strings.HasPrefix(n.Type, "skills.") {
				return nil
			}
			return each(n)
		})
	})
}

func (l Library) turn(ctx context.Context, kind, name string, on bool) (app.LibraryChange, error) {
	return ask[app.LibraryChange](ctx, l.c, post(route("/%s/%s/%s", kind, name, map[bool]string{true: "enable", false: "disable"}[on]), nil))
}

// SetSkill turns a skill on or off.
func (l Library) SetSkill(ctx context.Context, ref string, on, inProject bool) (app.LibraryChange, error) {
	if inProject {
		return app.LibraryChange{}, Unsupported("--project", onTheServer)
	}
	return l.turn(ctx, "skills", ref, on)
}

// SetPack turns a pack on or off.
func (l Library) SetPack(ctx context.Context, name string, on bool) (app.LibraryChange, error) {
	return l.turn(ctx, "packs", name, on)
}

// SetPlugin turns a plugin on or off.
func (l Library) SetPlugin(ctx context.Context, name string, on bool) (app.LibraryChange, error) {
	return l.turn(ctx, "plugins", name, on)
}

// Remove deletes a skill.
func (l Library) Remove(ctx context.Context, ref string) (app.LibraryChange, error) {
	return ask[app.LibraryChange](ctx, l.c, remove(route("/skills/%s", ref)))
}

// RemovePack deletes a pack.
func (l Library) RemovePack(ctx context.Context, name string) (app.LibraryChange, error) {
	return ask[app.LibraryChange](ctx, l.c, remove(route("/packs/%s", name)))
}

// RemovePlugin forgets a plugin.
func (l Library) RemovePlugin(ctx context.Context, name string) (app.LibraryChange, error) {
	return ask[app.LibraryChange](ctx, l.c, remove(route("/plugins/%s", name)))
}

// NewSkill starts a skill, and returns its path on the server.
func (l Library) NewSkill(ctx context.Context, name, description, dir string) (string, error) {
	if dir != "" {
		return "", Unsupported("--dir", "leave out --server to make the skill here")
	}
	return member[string](ctx, l.c, post("/skills/new", map[string]string{"name": name, "description": description}), "path")
}

// NewAgent starts an agent, and returns its path on the server.
func (l Library) NewAgent(ctx context.Context, id, description, extends string) (string, error) {
	return member[string](ctx, l.c, post("/agents", map[string]string{"id": id, "description": description, "extends": extends}), "path")
}

// Grant gives an agent skills or packs.
func (l Library) Grant(ctx context.Context, agent string, refs []app.GrantRef) (app.GrantChange, error) {
	return l.grant(ctx, agent, "grant", refs)
}

// Revoke takes skills or packs from an agent.
func (l Library) Revoke(ctx context.Context, agent string, refs []app.GrantRef) (app.GrantChange, error) {
	return l.grant(ctx, agent, "revoke", refs)
}

func (l Library) grant(ctx context.Context, agent, verb string, refs []app.GrantRef) (app.GrantChange, error) {
	body := map[string][]string{}
	for _, ref := range refs {
		kind := map[bool]string{true: "packs", false: "skills"}[ref.Pack]
		body[kind] = append(body[kind], ref.Name)
	}
	return ask[app.GrantChange](ctx, l.c, post(route("/agents/%s/%s", agent, verb), body))
}

// onServer refuses a relative path, by which the caller would mean one folder and the server another.
func onServer(dir string) error {
	if filepath.IsAbs(dir) {
		return nil
	}
	return Unsupported("the relative path "+dir, "give the absolute path of a folder on the server")
}

// LinkPlugin links a folder on the server.
func (l Library) LinkPlugin(ctx context.Context, dir string, waive []string) (*app.Plugin, error) {
	if err := onServer(dir); err != nil {
		return nil, err
	}
	return ask[*app.Plugin](ctx, l.c, post("/plugins", struct {
		Path  string   `json:"path"`
		Waive []string `json:"waive,omitempty"`
	}{dir, waive}))
}

// SetTrust trusts a project on the server, or withdraws that trust.
func (l Library) SetTrust(ctx context.Context, dir string, trusted bool) (app.LibraryChange, error) {
	if err := onServer(dir); err != nil {
		return app.LibraryChange{}, err
	}
	return ask[app.LibraryChange](ctx, l.c, post("/trust", struct {
		Path   string `json:"path"`
		Revoke bool   `json:"revoke"`
	}{dir, !trusted}))
}
