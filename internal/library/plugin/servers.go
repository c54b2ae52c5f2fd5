package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const serversFile = "mcp.json"

// Server is an MCP server as it is declared, with no placeholder expanded.
// What may hold a secret is left out of its JSON.
type Server struct {
	Name    string            `json:"name"`
	Type    string            `json:"type"` // stdio, streamable-http or sse
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"-"`
	Env     map[string]string `json:"-"`
	Dir     string            `json:"-"`
	URL     string            `json:"-"`
	Headers map[string]string `json:"-"`
}

func (p *Plugin) readServers(root string) error {
	file, err := readObject(root, serversFile, "mcp.schema.json")
	if err != nil {
		return err
	}
	var servers object
	if err := cmp.Or(file.take("mcpServers", &servers), file.closed()); err != nil {
		return err
	}
	if servers == nil {
		return errors.New(`it has no "mcpServers"`)
	}
	for _, name := range servers.keys() {
		s := Server{Name: name}
		var o object
		if err := cmp.Or(servers.take(name, &o), s.read(o, root)); err != nil {
			p.warn("%s: the server %.60q is passed over: %v", serversFile, name, err)
		} else {
			p.Servers = append(p.Servers, s)
		}
	}
	return nil
}

func (s *Server) read(o object, root string) error {
	switch _ = o.take("type", &s.Type); s.Type { // one of the wrong kind stays empty
	case "stdio":
		return cmp.Or(o.take("command", &s.Command), o.take("args", &s.Args), o.take("env", &s.Env), o.take("cwd", &s.Dir), o.closed(), s.checkProcess(root))
	case "streamable-http", "sse":
		return cmp.Or(o.take("url", &s.URL), o.take("headers", &s.Headers), o.closed(), s.checkRemote())
	}
	return errors.New(`its "type" must be stdio, streamable-http or sse`)
}

func (s *Server) checkProcess(root string) error {
	local := func(rest string) bool { return inside(root, filepath.Join(root, rest)) }
	if rest, relative := strings.CutPrefix(s.Command, "./"); relative && !local(rest) || !relative && (rest == "" || strings.ContainsAny(rest, "/\\ \t\n")) {
		return errors.New(`its "command" must be a program's name, or a path in the plugin that starts with ./`)
	}
	for _, name := range []string{"PLUGIN_ROOT", "PLUGIN_DATA"} {
		if _, set := s.Env[name]; set {
			return fmt.Errorf(`its "env" may not set %s`, name)
		}
	}
	switch base, rest, _ := strings.Cut(s.Dir, "/"); {
	case s.Dir == "",
		(strings.HasPrefix(s.Dir, "./") || base == "${PLUGIN_ROOT}") && local(rest),
		base == "${PLUGIN_DATA}" && filepath.IsLocal("./"+rest):
		return nil
	}
	return errors.New(`its "cwd" must start with ./, ${PLUGIN_ROOT} or ${PLUGIN_DATA}, and stay there`)
}

func (s *Server) checkRemote() error {
	u, err := url.Parse(s.URL)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.Contains(s.URL, "#") {
		return errors.New(`its "url" must be absolute, with no user and no fragment`)
	}
	address, _ := netip.ParseAddr(u.Hostname()) // a name is no loopback address
	if loopback := u.Hostname() == "localhost" || address.IsLoopback(); u.Scheme != "https" && (u.Scheme != "http" || !loopback) {
		return errors.New(`its "url" must be https, or http on this machine`)
	}
	seen := map[string]bool{}
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) || seen[strings.ToLower(name)] {
			return errors.New(`one of its "headers" is malformed, or is set twice`)
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}
