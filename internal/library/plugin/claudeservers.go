package plugin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// ClaudeRoot stands for the plugin's folder in Claude Code's files.
const ClaudeRoot = "${CLAUDE_PLUGIN_ROOT}"

const claudeServers = ".mcp.json"

// readClaudesServers takes those of .mcp.json, and over them those that the manifest holds or names files of.
func (p *Plugin) readClaudesServers(root string, manifest object) {
	var files []string
	if has(root, claudeServers) {
		files = []string{claudeServers}
	}
	var inline object
	if json.Unmarshal(manifest["mcpServers"], &inline) == nil {
		delete(manifest, "mcpServers")
	}
	all := object{}
	for _, name := range append(files, p.paths(root, manifest, "mcpServers")...) {
		file, err := readJSON(root, name)
		servers := file // the key may be left out
		if _, wrapped := file["mcpServers"]; wrapped {
			servers = nil
			err = file.take("mcpServers", &servers)
		}
		if maps.Copy(all, servers); err != nil {
			p.warn("%s is passed over: %s", name, strings.ReplaceAll(err.Error(), root+"/", ""))
		}
	}
	maps.Copy(all, inline)
	for _, name := range all.keys() {
		s := Server{Name: name}
		var o object
		if err := cmp.Or(all.take(name, &o), s.readClaudes(o, root)); err != nil {
			p.warn("the MCP server %.60q is passed over: %v", name, err)
		} else {
			p.Servers = append(p.Servers, s)
		}
	}
}

// readClaudes puts a server in the terms of the other format, and holds it to the same rules.
func (s *Server) readClaudes(o object, root string) error {
	err := cmp.Or(
		o.take("type", &s.Type), o.take("command", &s.Command), o.take("args", &s.Args), o.take("env", &s.Env), o.take("cwd", &s.Dir),
		o.take("url", &s.URL), o.take("headers", &s.Headers), o.take("description", new("")), o.closed(),
	)
	if err = cmp.Or(err, s.fill()); err != nil {
		return err
	}
	switch {
	case s.URL == "" && cmp.Or(s.Type, "stdio") == "stdio":
		if rest, own := strings.CutPrefix(s.Command, "${PLUGIN_ROOT}/"); own {
			s.Command = "./" + rest
		}
		env := map[string]string{"CLAUDE_PLUGIN_ROOT": "${PLUGIN_ROOT}", "CLAUDE_PLUGIN_DATA": "${PLUGIN_DATA}"}
		maps.Copy(env, s.Env)
		delete(env, "PLUGIN_ROOT") // which is set for every server
		s.Type, s.Env = "stdio", env
		return s.checkProcess(root)
	case s.Type == "", s.Type == "http", s.Type == "streamable-http":
		s.Type = "streamable-http"
	case s.Type != "sse":
		return fmt.Errorf(`its "type" must be stdio with a command, or http or sse with a url, not %.40q`, s.Type)
	}
	return s.checkRemote()
}

var variable = regexp.MustCompile(`\$\{([\w.]+)(:-[^}]*)?\}`)

// fill gives each variable its default. A plugin gets nothing from the environment, so it fails for one that has none.
func (s *Server) fill() (err error) {
	filled := func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(match string) string {
			parts := variable.FindStringSubmatch(match)
			if name := parts[1]; name == "CLAUDE_PLUGIN_ROOT" || name == "CLAUDE_PLUGIN_DATA" {
				return "${" + strings.TrimPrefix(name, "CLAUDE_") + "}"
			} else if parts[2] == "" {
				err = fmt.Errorf("it needs ${%.60s}, and a plugin's server gets no secret or variable; declare it in config.yaml", name)
			}
			return strings.TrimPrefix(parts[2], ":-")
		})
	}
	s.Command, s.Dir, s.URL = filled(s.Command), filled(s.Dir), filled(s.URL)
	for i, arg := range s.Args {
		s.Args[i] = filled(arg)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = filled(values[name])
		}
	}
	return err
}
