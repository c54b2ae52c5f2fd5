package api

import (
	"context"
	"net/http"

	"github.com/remit/remit/internal/access"
	"github.com/remit/remit/internal/app"
)

// The routes of agents, and of the packs, plugins and projects that their skills come from.

type agentList struct {
	Agents []app.AgentView `json:"agents"`
}

type packList struct {
	Packs []*app.Pack `json:"packs"`
}

type pluginList struct {
	Plugins []app.Plugin `json:"plugins"`
}

type trustList struct {
	Trusted []string `json:"trusted"`
}

type newAgentRequest struct {
	ID          string `json:"id"`
	Description string `json:"description,omitempty"`
	Extends     string `json:"extends,omitempty"`
}

type grantRequest struct {
	Skills []string `json:"skills,omitempty"`
	Packs  []string `json:"packs,omitempty"`
}

type linkRequest struct {
	Path  string   `json:"path" jsonschema_description:"A folder on the server."`
	Waive []string `json:"waive,omitempty"`
}

type trustRequest struct {
	Path   string `json:"path" jsonschema_description:"A project's folder on the server."`
	Revoke bool   `json:"revoke,omitempty"`
}

func (s *server) agentRoutes() []route {
	return []route{
		get("/agents", "listAgents", "List the agents with their grants", onCatalog(s, func(_ *call, catalog *app.Catalog) (agentList, error) {
			return agentList{catalog.AgentViews()}, nil
		})),
		get("/agents/{agent}", "showAgent", "Show an agent", onCatalog(s, func(c *call, catalog *app.Catalog) (app.AgentView, error) {
			return catalog.AgentView(c.path("agent"))
		})),
		get("/agents/{agent}/suggestions", "suggestSkills", "Rank the skills that an agent lacks", onCatalog(s, func(c *call, catalog *app.Catalog) (out hitList, err error) {
			if limit := c.number("limit", 10, 1, 500); c.bad == nil {
				out.Skills, c.bad = catalog.Suggest(c.path("agent"), limit)
			}
			return out, c.bad
		})).with(number("limit", "The default is 10.")),
		post(access.Operator, "/agents", "newAgent", "Make an agent", func(c *call, in newAgentRequest) (out created, err error) {
			out.Path, err = c.library.NewAgent(c.ctx, in.ID, in.Description, in.Extends)
			return out, err
		}),
		granting("grant", "Grant an agent skills or packs, from its next delegation on", (*app.Library).Grant),
		granting("revoke", "Take skills or packs from an agent, from its next delegation on", (*app.Library).Revoke),
		get("/packs", "listPacks", "List the packs", onCatalog(s, func(_ *call, catalog *app.Catalog) (packList, error) {
			return packList{catalog.Packs()}, nil
		})),
		get("/plugins", "listPlugins", "List the plugins", onCatalog(s, func(_ *call, catalog *app.Catalog) (pluginList, error) {
			return pluginList{catalog.Plugins()}, nil
		})),
	}
}

// sourceRoutes are those of packs, plugins and projects, which all users share.
func (s *server) sourceRoutes() []route {
	library := s.host.LibraryOf("")
	all := []route{
		act(access.Admin, http.MethodPost, "/packs", "installPack", "Scan a pack's archive and install it", func(c *call) (app.PackResult, error) {
			opts := app.PackOptions{InstallOptions: c.installOptions(), Digest: c.query("digest"), Skip: c.flag("skip")}
			return withUpload(c, "upload.zip", func(file string) (app.PackResult, error) { return library.InstallPack(c.ctx, file, opts) })
		}).taking(maxUpload).with(installParams...).with(text("digest", "The digest that the pack must have."), flag("skip", "Leave out the skills that cannot be accepted.")),
		post(access.Admin, "/plugins", "linkPlugin", "Scan a plugin's folder and link it", func(c *call, in linkRequest) (*app.Plugin, error) {
			if in.Path == "" {
				return nil, errNoPath
			}
			return library.LinkPlugin(c.ctx, in.Path, in.Waive)
		}),

		get("/trust", "listTrusted", "List the trusted projects", func(*call) (trustList, error) {
			trusted, err := library.Trusted()
			return trustList{append([]string{}, trusted...)}, err
		}),
		post(access.Admin, "/trust", "setTrust", "Trust a project's skills, or withdraw that trust", func(c *call, in trustRequest) (app.LibraryChange, error) {
			if in.Path == "" {
				return app.LibraryChange{}, errNoPath
			}
			return library.SetTrust(c.ctx, in.Path, !in.Revoke)
		}),
	}
	all = append(all, switching("pack", "Pack", library.SetPack, library.RemovePack)...)
	return append(all, switching("plugin", "Plugin", library.SetPlugin, library.RemovePlugin)...)
}

var errNoPath = invalid(`"path" is missing`).WithHint("name a folder on the server")

func granting(verb, summary string, change func(*app.Library, context.Context, string, []app.GrantRef) (app.GrantChange, error)) route {
	return post(access.Operator, "/agents/{agent}/"+verb, verb+"Skills", summary, func(c *call, in grantRequest) (app.GrantChange, error) {
		var refs []app.GrantRef
		for _, name := range in.Skills {
			refs = append(refs, app.GrantRef{Name: name})
		}
		for _, name := range in.Packs {
			refs = append(refs, app.GrantRef{Name: name, Pack: true})
		}
		if len(refs) == 0 {
			return app.GrantChange{}, invalid("the body names nothing").WithHint(`send {"skills":["NAME"]} or {"packs":["NAME"]}`)
		}
		return change(c.library, c.ctx, c.path("agent"), refs)
	})
}

func switching(noun, title string, set func(context.Context, string, bool) (app.LibraryChange, error), remove func(context.Context, string) (app.LibraryChange, error)) []route {
	path := "/" + noun + "s/{" + noun + "}"
	turn := func(state string, on bool) route {
		return act(access.Admin, http.MethodPost, path+"/"+state, state+title, "Turn a "+noun+" "+onOrOff(on), func(c *call) (app.LibraryChange, error) {
			return set(c.ctx, c.path(noun), on)
		})
	}
	return []route{turn("enable", true), turn("disable", false),
		act(access.Admin, http.MethodDelete, path, "remove"+title, "Remove a "+noun, func(c *call) (app.LibraryChange, error) { return remove(c.ctx, c.path(noun)) })}
}

func onOrOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
