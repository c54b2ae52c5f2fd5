package library

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/home/config"
	"github.com/remit/remit/internal/library/plugin"
)

// serverData is the entry of a home with a folder for each MCP server of the settings, and for each plugin.
const serverData = "mcp-data"

// outside returns what the settings declare, with its paths made absolute, and
// then the servers of the plugins that are on, each as PLUGIN/SERVER.
func (l *Library) outside(declared config.Outside, plugins []*Plugin) config.Outside {
	all := config.Outside{Servers: map[string]config.Server{}, Integrations: map[string]config.Integration{}}
	program := func(command string) string {
		if strings.Contains(command, "/") {
			return l.expand(command)
		}
		return command
	}
	for name, s := range declared.Servers {
		if s.Dir == "" { // not the workspace, whose files could configure it
			s.Data = l.inHome(serverData, name)
		}
		s.Command, s.Dir = program(s.Command), cmp.Or(s.Data, l.expand(s.Dir))
		all.Servers[name] = s
	}
	for name, i := range declared.Integrations {
		i.Command = program(i.Command)
		for n, path := range i.Read {
			i.Read[n] = l.expand(path)
		}
		all.Integrations[name] = i
	}
	for _, p := range plugins {
		for _, s := range p.Servers {
			if p.Status == Active && s.Type != "sse" {
				all.Servers[p.Name+"/"+s.Name] = p.server(s, l.inHome(serverData, p.ID))
			}
		}
	}
	return all
}

// server fills in the two placeholders of the plugin format, where it allows them.
func (p *Plugin) server(s plugin.Server, data string) config.Server {
	out := config.Server{Name: s.Name, Plugin: p.Name, URL: s.URL, Headers: s.Headers}
	if s.URL != "" {
		return out
	}
	fill := strings.NewReplacer("${PLUGIN_ROOT}", p.Path, "${PLUGIN_DATA}", data).Replace
	out.Command, out.Dir, out.Data = s.Command, fill(s.Dir), data
	if strings.HasPrefix(s.Command, "./") {
		out.Command = filepath.Join(p.Path, s.Command)
	}
	if !filepath.IsAbs(out.Dir) {
		out.Dir = filepath.Join(p.Path, out.Dir)
	}
	for _, arg := range s.Args {
		out.Args = append(out.Args, fill(arg))
	}
	out.Env = map[string]string{"PLUGIN_ROOT": p.Path, "PLUGIN_DATA": data}
	for name, value := range s.Env {
		out.Env[name] = fill(value)
	}
	return out
}

// Server returns an MCP server by the name that an agent gives. A bare name is
// that of the settings, or else of the one plugin that has it.
func (c *Catalog) Server(name string) (config.Server, error) {
	s, err := c.outside.Server(name)
	if err == nil {
		return s, nil
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.outside.Servers)), func(full string) bool { return c.outside.Servers[full].Name != name })
	switch len(names) {
	case 0:
		return s, c.unusableServer(name, err)
	case 1:
		return c.outside.Server(names[0])
	}
	return s, fault.New("mcp_server_ambiguous", "several plugins have an MCP server %q", name).WithHint("write one of %s", strings.Join(names, ", "))
}

// unusableServer says why, if a plugin does declare the server.
func (c *Catalog) unusableServer(name string, otherwise error) error {
	for _, p := range c.plugins {
		for _, s := range p.Servers {
			switch {
			case s.Name != name && p.Name+"/"+s.Name != name:
			case p.Status != Active:
				return fault.New("mcp_server_not_found", "the MCP server %q is in the plugin %q, which is turned off", name, p.Name).
					WithHint("turn it on with: remit plugins enable %s", p.Name)
			default:
				return fault.New("mcp_unavailable", "the MCP server %q uses the older SSE transport", name).WithHint("Remit speaks stdio and streamable HTTP")
			}
		}
	}
	return otherwise
}

// Declared lists the MCP servers and the integrations that this machine has settings for.
func (c *Catalog) Declared() (servers, integrations []string) {
	return slices.Sorted(maps.Keys(c.outside.Servers)), slices.Sorted(maps.Keys(c.outside.Integrations))
}

// Integration returns an integration of the settings.
func (c *Catalog) Integration(name string) (config.Integration, error) {
	return c.outside.Integration(name)
}

// applyOutside adds a file's servers and integrations, and returns the packs that come with them.
func (p *profile) applyOutside(f *agentFile, declared config.Outside) (packs []yamlfile.Located[Ref]) {
	add := func(names *[]string, item yamlfile.Located[string]) {
		if name := strings.TrimSpace(item.Value); !slices.Contains(*names, name) {
			*names, p.named[name] = append(*names, name), fmt.Sprintf("%s:%d", f.path, item.Line)
		}
	}
	for _, item := range f.Servers {
		add(&p.Servers, item)
	}
	for _, item := range f.Integrations {
		add(&p.Integrations, item)
		if pack := declared.Integrations[strings.TrimSpace(item.Value)].Pack; pack != "" {
			packs = append(packs, yamlfile.Located[Ref]{Value: Ref{Name: pack, Pack: true}, Line: item.Line})
		}
	}
	return packs
}

// equip adds the agent's servers and integrations to its grant.
func (c *Catalog) equip(p profile, g *Grant) error {
	at := func(name string, err error) error {
		f := fault.From(err)
		return fault.New(f.Code, "%s: agent %q cannot be used: %s", p.named[name], p.ID, f.Message).WithHint("%s", f.Hint)
	}
	for _, name := range p.Servers {
		s, err := c.Server(name)
		if err == nil && slices.ContainsFunc(g.Servers, func(other config.Server) bool { return other.Name == s.Name }) {
			err = fault.New("mcp_server_ambiguous", "it has two MCP servers called %q", s.Name).WithHint("keep one, since their tools would share names")
		}
		if err != nil {
			return at(name, err)
		}
		g.Servers = append(g.Servers, s)
	}
	for _, name := range p.Integrations {
		i, err := c.Integration(name)
		if err != nil {
			return at(name, err)
		}
		g.Integrations = append(g.Integrations, i)
	}
	return nil
}
