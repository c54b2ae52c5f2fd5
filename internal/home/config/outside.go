package config

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/skill"
)

// Outside is what an agent may be given that works outside its sandbox, by name.
// Paths are as written: absolute, below "~/", or relative to the home.
type Outside struct {
	Servers      map[string]Server
	Integrations map[string]Integration
}

// Server is an MCP server: a Command that speaks over its standard streams, or a
// URL. In Env and Headers, ${NAME} stands for a secret of the request.
type Server struct {
	Name    string
	Command string // a name on the PATH, or a path
	Args    []string
	Env     map[string]string
	Dir     string
	URL     string
	Headers map[string]string
	Tools   []string // the only ones to offer, unless empty
	Timeout time.Duration
	// Plugin is set when a plugin declares the server. Its ${NAME} is only text.
	Plugin string
	// Data, if set, is a folder of its own, which is made before it starts.
	Data string
	// Unconfined keeps it out of the sandbox in a run with a scope too.
	Unconfined bool
}

// Confinable reports whether a run with a scope has it in the sandbox.
func (s Server) Confinable() bool { return s.Command != "" && !s.Unconfined }

// Integration is a command-line tool that holds credentials.
type Integration struct {
	Name        string // also that of its command in the sandbox
	Description string
	Command     string
	Env         map[string]string // ${NAME} is as for a Server
	Pack        string            // granted with it
	Allow, Deny []string
	Read        []string // what it needs to run, besides the system's programs
	Mask        []string // files in its home that hold credentials
	// Status and Login are the arguments with which it says who it is logged in as, and logs in.
	Status, Login []string
	Timeout       time.Duration
}

type (
	text    = yamlfile.Located[string]
	textMap = map[string]text
)

type outsideKeys struct {
	Servers      map[string]yamlfile.Located[serverKeys] `yaml:"mcp_servers"`
	Integrations map[string]yamlfile.Located[integrationKeys]
}

type serverKeys struct {
	Type, Command, Cwd, URL text
	Args, Tools             list
	Env, Headers            textMap
	Sandbox                 yamlfile.Located[bool]
	Timeout                 yamlfile.Located[time.Duration]
}

type integrationKeys struct {
	Description, Command, Pack text
	Env                        textMap
	Allow                      yamlfile.Located[list]
	Deny, Read, Mask           list
	Status, Login              list
	Timeout                    yamlfile.Located[time.Duration]
}

// UnmarshalYAML counts an "allow" with no value as set. Otherwise to comment out
// its last entry would be to allow everything.
func (k *integrationKeys) UnmarshalYAML(node *yaml.Node) error {
	type plain integrationKeys
	if node.Kind != yaml.MappingNode {
		return fault.New("yaml_invalid", "must be keys and values").WithHint(`write its program as "command: PATH"`)
	}
	for entry := range slices.Chunk(node.Content, 2) {
		if entry[0].Value == "allow" {
			k.Allow.Line = entry[0].Line
		}
	}
	return yamlfile.DecodeNode(node, (*plain)(k))
}

var (
	// outsideName has no "__", which parts a server's name from its tool's.
	outsideName = regexp.MustCompile(`^[A-Za-z0-9]+([-_][A-Za-z0-9]+)*$`)
	envName     = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	headerName  = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	placeholder = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)
	// bareVariable is $NAME as a shell would read it.
	bareVariable = regexp.MustCompile(`(^|\s)\$[A-Z_][A-Z0-9_]*$`)
)

func (k outsideKeys) settings(path string) (Outside, error) {
	c := checker{path: path}
	var o Outside
	for _, name := range slices.Sorted(maps.Keys(k.Servers)) {
		if o.Servers == nil {
			o.Servers = map[string]Server{}
		}
		o.Servers[name] = c.server(name, k.Servers[name].Line, k.Servers[name].Value)
	}
	for _, name := range slices.Sorted(maps.Keys(k.Integrations)) {
		if o.Integrations == nil {
			o.Integrations = map[string]Integration{}
		}
		o.Integrations[name] = c.integration(name, k.Integrations[name].Line, k.Integrations[name].Value)
	}
	return o, c.err
}

// require never quotes a value, which may be a credential.
func (c *checker) require(ok bool, line int, hint, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = yamlfile.Invalid(c.path, max(line, 1), format, args...).WithHint("%s", hint)
	}
}

func (c *checker) common(name string, line int, timeout yamlfile.Located[time.Duration]) {
	c.require(outsideName.MatchString(name) && len(name) <= 32, line,
		"use up to 32 letters and digits, with single - or _ between them", "%.60q cannot be a name", name)
	c.require(timeout.Line == 0 || timeout.Value > 0, timeout.Line, "raise it, or remove the line", `"timeout" must be more than zero`)
}

func (c *checker) server(name string, line int, k serverKeys) Server {
	c.common(name, line, k.Timeout)
	s := Server{
		Name: name, Command: strings.TrimSpace(k.Command.Value), Dir: k.Cwd.Value, URL: strings.TrimSpace(k.URL.Value), Timeout: k.Timeout.Value,
		Env: c.templates(k.Env, envName), Headers: c.templates(k.Headers, headerName),
		Tools: c.each(k.Tools, "a tool's name", func(s string) bool { return s != "" }),
	}
	remote := s.URL != ""
	s.Unconfined = k.Sandbox.Line > 0 && !k.Sandbox.Value
	c.require(!remote || !k.Sandbox.Value, k.Sandbox.Line, "remove the line", `the MCP server %q has a "url", so it cannot be in the sandbox`, name)
	c.require(remote != (s.Command != ""), line, `give "command" for a program, or "url" for streamable HTTP`, `the MCP server %q needs one of "command" and "url"`, name)
	c.require(remote || k.Headers == nil, line, `pass a program its secrets in "env"`, `the MCP server %q has "headers" but no "url"`, name)
	c.require(!remote || k.Env == nil && k.Args == nil && s.Dir == "", line, `send a remote server its secrets in "headers"`,
		`the MCP server %q has a "url", so it takes no "args", "env" or "cwd"`, name)
	types := map[bool][]string{false: {"", "stdio"}, true: {"", "http", "streamable-http"}}
	c.require(slices.Contains(types[remote], strings.ToLower(k.Type.Value)), k.Type.Line, "Remit speaks stdio and streamable HTTP, and needs no type; remove the line",
		"the MCP server %q cannot have the type %.40q", name, k.Type.Value)
	c.require(!remote || private(s.URL), k.URL.Line, `put credentials in "headers"`, `"url" must be https, or http on this machine, with no user in it`)
	for _, word := range append(k.Args, k.Command, k.URL, k.Cwd) {
		c.require(!placeholder.MatchString(word.Value), word.Line, `arguments and addresses are seen by others, so use "env" or "headers"`, "a ${NAME} is not filled in here")
	}
	for _, arg := range k.Args {
		s.Args = append(s.Args, arg.Value)
	}
	return s
}

// private reports whether headers that are sent to an address stay between its two ends.
func private(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || ip.IsLoopback())
}

func (c *checker) templates(entries textMap, name *regexp.Regexp) (values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[key]
		if name == headerName { // as copied from a web page
			entry.Value = strings.ReplaceAll(entry.Value, "\u00a0", " ")
		}
		c.require(name.MatchString(key), entry.Line, "write each as NAME: value", "the name of a variable or a header is malformed")
		c.require(!strings.Contains(placeholder.ReplaceAllString(entry.Value, ""), "${") && !bareVariable.MatchString(entry.Value), entry.Line,
			"name a secret as ${NAME}", "the value of %s has a $ that would be sent as it stands", key)
		c.require(!strings.ContainsFunc(entry.Value, func(r rune) bool { return r == 0 || name == headerName && unicode.IsControl(r) }), entry.Line,
			"write it on one line", "the value of %s holds a control character", key)
		if values == nil {
			values = map[string]string{}
		}
		values[key] = entry.Value
	}
	return values
}

// ruleWord leaves out commas, quotes and wildcards. A rule that had them would match nothing, in silence.
var ruleWord = regexp.MustCompile(`^-{0,2}[\pL\pN+_./@][\pL\pN+_./@:-]*$`)

func (c *checker) integration(name string, line int, k integrationKeys) Integration {
	c.common(name, line, k.Timeout)
	const wantRule = `the words of a subcommand, such as "auth token", without the command's own name`
	rule := func(s string) bool {
		words := strings.Fields(s)
		return len(words) > 0 && words[0] != name && !slices.ContainsFunc(words, func(w string) bool { return !ruleWord.MatchString(w) })
	}
	i := Integration{
		Name: name, Description: strings.TrimSpace(k.Description.Value), Command: cmp.Or(strings.TrimSpace(k.Command.Value), name),
		Pack: k.Pack.Value, Env: c.templates(k.Env, envName), Timeout: k.Timeout.Value,
		Allow: c.each(k.Allow.Value, wantRule, rule), Deny: c.each(k.Deny, wantRule, rule),
		Read: c.each(k.Read, "a path", func(s string) bool { return s != "" }),
		Mask: c.each(k.Mask, "a file's path within the integration's home", func(s string) bool {
			return s != "" && !strings.HasPrefix(s, "/") && !strings.HasPrefix(s, "~") && !slices.Contains(strings.Split(s, "/"), "..")
		}),
	}
	i.Status, i.Login = c.arguments(name, k.Status), c.arguments(name, k.Login)
	c.require(i.Pack == "" || skill.ValidName(i.Pack), k.Pack.Line, "see: remit packs ls", "%.60q is not a pack's name", i.Pack)
	c.require(k.Allow.Line == 0 || len(i.Allow) > 0, k.Allow.Line, "list what it may run, or remove the key", `the integration %q has an empty "allow"`, name)
	return i
}

// arguments are those of a tool. A single item is cut at its spaces, as its author would type it.
func (c *checker) arguments(tool string, items list) (args []string) {
	for _, item := range items {
		c.require(!placeholder.MatchString(item.Value), item.Line, `arguments are seen by others, so use "env"`, "a ${NAME} is not filled in here")
		args = append(args, item.Value)
	}
	if len(args) == 1 {
		args = strings.Fields(args[0])
	}
	if len(args) > 0 {
		c.require(args[0] != tool, items[0].Line, "leave it out", "the arguments start with the command's own name")
	}
	return args
}

// Server returns the named MCP server.
func (o Outside) Server(name string) (Server, error) {
	return find(o.Servers, name, "mcp_server_not_found", "MCP server", "declare it under mcp_servers in config.yaml, or link its plugin")
}

// Integration returns the named integration.
func (o Outside) Integration(name string) (Integration, error) {
	return find(o.Integrations, name, "integration_not_found", "integration", "declare it under integrations in config.yaml")
}

func find[T any](all map[string]T, name, code, kind, hint string) (T, error) {
	found, ok := all[name]
	if ok {
		return found, nil
	}
	if near := fault.Nearest(name, slices.Sorted(maps.Keys(all))); near != "" {
		hint = `did you mean "` + near + `"?`
	}
	return found, fault.New(code, "there is no %s %q", kind, name).WithHint("%s", hint)
}
