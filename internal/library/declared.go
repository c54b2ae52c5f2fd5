package library

import (
	"maps"
	"slices"
)

// Declared lists the MCP servers and the integrations that this machine has settings for.
func (c *Catalog) Declared() (servers, integrations []string) {
	return slices.Sorted(maps.Keys(c.outside.Servers)), slices.Sorted(maps.Keys(c.outside.Integrations))
}
