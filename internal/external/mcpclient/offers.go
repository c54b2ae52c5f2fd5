package mcpclient

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/eventlog/event"
	"github.com/remit/remit/internal/base/fault"
	"github.com/remit/remit/internal/base/format"
	"github.com/remit/remit/internal/model"
)

const (
	// maxNameBytes is the lower of the two model APIs' limits.
	maxNameBytes = 64
	// maxTools leaves room for the built-in ones under OpenAI's limit of 128.
	maxTools            = 100
	maxDescriptionChars = 4000
	maxSchemaBytes      = 64 << 10
)

// offer is a server's tool as a model is told of it.
type offer struct {
	model.Tool
	remote    string // the server's own name for it
	arguments renames
}

// offers are in the order of their names, so that a prompt does not depend on a server's whim.
type offers []offer

var illegal = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// toolName is mcp__SERVER__TOOL. A name that had to be changed ends in a digest
// of the original, so that it is the same at each listing and no other's.
func toolName(server, tool string) string {
	name := "mcp__" + server + "__" + tool
	legal := illegal.ReplaceAllString(name, "_")
	if legal == name && len(name) <= maxNameBytes && !strings.Contains(server+"_", "__") {
		return name
	}
	return marked(legal, server, tool)
}

// MayName reports whether a pattern with "*" could fit the name of some tool of the server.
func MayName(pattern, server string) bool {
	fixed, _, _ := strings.Cut(pattern, "*")
	prefix := illegal.ReplaceAllString("mcp__"+server+"__", "_")
	return strings.HasPrefix(fixed, prefix) || (fixed != pattern && strings.HasPrefix(prefix, fixed))
}

func marked(legal string, original ...string) string {
	return legal[:min(len(legal), maxNameBytes-9)] + "_" + event.Digest(event.Marshal(original))[:8]
}

func (c *Client) offersOf(listed []*mcp.Tool) (all offers, err error) {
	unfit := func(format string, args ...any) error {
		return fault.New("mcp_tools_invalid", "the MCP server %q "+format, append([]any{c.server.Name}, args...)...).
			WithHint(`choose among its tools with "tools" in config.yaml`)
	}
	c.listed = nil
	for _, t := range listed {
		if t == nil {
			continue
		}
		if c.listed = append(c.listed, t.Name); len(c.server.Tools) > 0 && !slices.Contains(c.server.Tools, t.Name) {
			continue
		}
		schema, renamed := portable(t.InputSchema)
		o := offer{remote: t.Name, arguments: renamed, Tool: model.Tool{
			Name:        toolName(c.server.Name, c.secrets.Mask(t.Name)),
			Description: format.Shorten(c.secrets.Mask(t.Description), maxDescriptionChars),
			Parameters:  c.maskJSON(event.Marshal(schema)),
		}}
		switch {
		case len(o.Parameters) > maxSchemaBytes:
			return nil, unfit("has a schema of more than %d KiB for %s", maxSchemaBytes>>10, o.Name)
		case all.named(o.Name).remote != "":
			return nil, unfit("lists %s twice", o.Name)
		case len(all) == maxTools:
			return nil, unfit("has more than %d tools", maxTools)
		}
		all = append(all, o)
	}
	slices.SortFunc(all, func(a, b offer) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

func (c *Client) maskJSON(encoded []byte) []byte {
	return event.MapStrings(encoded, func(token []byte) []byte {
		var text string
		_ = json.Unmarshal(token, &text) // it has just been encoded
		return event.Marshal(c.secrets.Mask(text))
	})
}

func (all offers) schemas() (tools []model.Tool) {
	for _, o := range all {
		tools = append(tools, o.Tool)
	}
	return tools
}

func (all offers) named(name string) offer {
	if i := slices.IndexFunc(all, func(o offer) bool { return o.Name == name }); i >= 0 {
		return all[i]
	}
	return offer{}
}

// Changes are how a server's tools differ from the frozen ones, by the model's names.
type Changes struct{ Changed, Removed, Added []string }

func (all offers) since(frozen []model.Tool) (c Changes) {
	was := map[string]model.Tool{}
	for _, t := range frozen {
		was[t.Name] = t
	}
	for _, o := range all {
		switch t, known := was[o.Name]; {
		case !known:
			c.Added = append(c.Added, o.Name)
		case t.Description != o.Description || !bytes.Equal(t.Parameters, o.Parameters):
			c.Changed = append(c.Changed, o.Name)
		}
		delete(was, o.Name)
	}
	c.Removed = slices.Sorted(maps.Keys(was))
	return c
}

// refusal passes over added tools, of which the model is never told.
func (c Changes) refusal(server string) error {
	if len(c.Changed)+len(c.Removed) == 0 {
		return nil
	}
	return fault.New("mcp_tools_changed", "the call was not sent, because the MCP server %q has changed or dropped %s since this task began",
		server, brief(strings.Join(slices.Concat(c.Changed, c.Removed), ", "))).
		WithHint("go on without this server; a new delegation gets its tools as they are now")
}
